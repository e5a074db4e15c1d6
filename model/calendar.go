package model

import "time"

// A Calendar says when something recurs, as in "6h", "02:30" or "tue 14:00". The zero one never does.
type Calendar struct {
	Text string `json:"text"`
	// Zone is the name of the time zone that its times of day are in.
	Zone string `json:"zone,omitempty"`
}

// ParseCalendar reads the value of --every.
func ParseCalendar(text, zone string) (Calendar, error) {
	_, err := ParseTime(text)
	return Calendar{text, zone}, err
}

// Next gives the first occurrence after now, or the zero time if there is none. A plain interval
// counts from the occurrence last.
func (c Calendar) Next(last, now time.Time) time.Time {
	every, err := ParseTime(c.Text)
	if err != nil || every == 0 {
		return time.Time{}
	}
	return last.Add((max(now.Sub(last), 0)/every + 1) * every)
}

// First gives the first occurrence from a time on. A plain interval begins then.
func (c Calendar) First(from time.Time) time.Time {
	if _, err := ParseTime(c.Text); err == nil {
		return from
	}
	return c.Next(time.Time{}, from.Add(-1))
}

// ParseMoment reads the value of --begin: a date, a time of day or a length of time from now.
func ParseMoment(text string, now time.Time) (time.Time, error) {
	length, err := ParseTime(text)
	return now.Add(length), err
}
