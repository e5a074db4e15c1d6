package model

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// longestGap is in days. A 29th of February that is a Sunday can be forty years in coming.
	longestGap       = 40 * 366
	maxInterval      = 3650 * day
	maxCalendarBytes = 200
)

// A Calendar says when something recurs, as in "6h", "02:30" or "tue 14:00". The zero one never does.
type Calendar struct {
	Text string `json:"text"`
	// Zone is the name of the time zone that its times of day are in.
	Zone string `json:"zone,omitempty"`
}

// ParseCalendar reads the value of --every.
func ParseCalendar(text, zone string) (Calendar, error) {
	c := Calendar{strings.Join(strings.Fields(text), " "), zone}
	if err := c.check(); err != nil {
		return Calendar{}, err
	}
	return c, nil
}

// Validate reports what is wrong with the calendar. The zero one is none.
func (c Calendar) Validate() error {
	if c == (Calendar{}) {
		return nil
	}
	return c.check()
}

func (c Calendar) check() error {
	r, err := c.rule()
	if err == nil && r.interval == 0 && r.after(time.Unix(0, 0)).IsZero() {
		return fmt.Errorf("%q never comes; give a day that the month has", c.Text)
	}
	return err
}

// Next gives the first occurrence after now, or the zero time if there is none. A plain interval
// counts from the occurrence last. A time of day that the clocks skip falls when they do so,
// and one that they repeat falls only the first time.
func (c Calendar) Next(last, now time.Time) time.Time {
	r, err := c.rule()
	switch {
	case err != nil:
		return time.Time{}
	case last.After(now):
		now = last
	case last.IsZero():
		last = now
	}
	if r.interval > 0 {
		return now.Add(r.interval - now.Sub(last)%r.interval)
	}
	return r.after(now)
}

// First gives the first occurrence from a time on. A plain interval begins then.
func (c Calendar) First(from time.Time) time.Time {
	if c.Interval() > 0 {
		return from
	}
	return c.Next(time.Time{}, from.Add(-1))
}

// Interval is the time between occurrences, or 0 if they go by the clock.
func (c Calendar) Interval() time.Duration {
	r, _ := c.rule()
	return r.interval
}

// A rule is a plain interval, or else times of day on some dates.
type rule struct {
	interval time.Duration
	// times ascend.
	times                  []time.Duration
	weekdays, days, months numberSet
	// eitherDay takes a date that is among days or weekdays, and not only one that is among both.
	eitherDay bool
	zone      *time.Location
}

func everyDay(zone *time.Location) rule {
	return rule{weekdays: anyNumber, days: anyNumber, months: anyNumber, zone: zone}
}

func (c Calendar) rule() (r rule, err error) {
	text := strings.ToLower(c.Text)
	if len(text) > maxCalendarBytes {
		return r, fmt.Errorf("the times are over %d bytes; write them like 6h, 02:30 or 'tue 14:00'", maxCalendarBytes)
	}
	if len(c.Zone) > maxCalendarBytes {
		return r, fmt.Errorf("the time zone's name is over %d bytes; set TZ to one such as Europe/Oslo", maxCalendarBytes)
	}
	if interval, err := parseLength(text); err == nil {
		switch {
		case strings.Contains(text, ":"):
			return r, fmt.Errorf("%q could be a length of time or a time of day; write it like 2h30m or like 02:30", c.Text)
		case interval < time.Second || interval > maxInterval:
			return r, fmt.Errorf("%q is out of range; give an interval from 1s to %dd", c.Text, maxInterval/day)
		}
		return rule{interval: interval}, nil
	}
	zone, err := time.LoadLocation(c.Zone)
	if err != nil {
		return r, fmt.Errorf("there is no time zone %q; set TZ to a name such as Europe/Oslo", c.Zone)
	}
	r = everyDay(zone)
	if !r.readCron(text) && !r.readDaysAndTimes(text) {
		return rule{}, fmt.Errorf("%q does not say when; write it like 6h, 02:30, 'tue 14:00', 'mon-fri 18:00' or '30 2 1 * *'", c.Text)
	}
	return r, nil
}

// readDaysAndTimes reads days, times of day or both, as in "mon,thu 9:00".
func (r *rule) readDaysAndTimes(text string) bool {
	var weekdays numberSet
	var times []time.Duration
	for _, word := range timeWords(text) {
		if clock, ok := parseClock(word); ok {
			times = append(times, clock)
		} else if more, ok := parseWeekdays(word); ok {
			weekdays |= more
		} else {
			return false
		}
	}
	if weekdays != 0 {
		r.weekdays = weekdays
		if times == nil {
			times = []time.Duration{0}
		}
	}
	slices.Sort(times)
	r.times = times
	return times != nil
}

func (r rule) after(now time.Time) time.Time {
	wall := wallClock(now.In(r.zone))
	date := wall.Truncate(day)
	for range longestGap {
		if r.fallsOn(date) {
			first, _ := slices.BinarySearch(r.times, wall.Sub(date))
			for _, clock := range r.times[first:] {
				if moment := firstShowing(date.Add(clock), r.zone); moment.After(now) {
					return moment
				}
			}
		}
		date = date.Add(day)
	}
	return time.Time{}
}

func (r rule) fallsOn(date time.Time) bool {
	byDay, byWeekday := r.days.has(date.Day()), r.weekdays.has(int(date.Weekday()))
	return r.months.has(int(date.Month())) && (byDay && byWeekday || r.eitherDay && (byDay || byWeekday))
}

// wallClock gives what the clocks of t's zone show, as a time in UTC, where every day has 24 hours.
func wallClock(t time.Time) time.Time { return t.UTC().Add(offsetAt(t)) }

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// firstShowing gives the first moment at which a zone's clocks show wall, or have jumped past it.
// time.Date leaves open which of two such moments it gives.
func firstShowing(wall time.Time, zone *time.Location) time.Time {
	early := wall.Add(-offsetAt(wall.Add(-day).In(zone))).In(zone)
	late := wall.Add(-offsetAt(early)).In(zone)
	if wallClock(late).Equal(wall) {
		return late
	}
	jump, _ := early.ZoneBounds()
	return jump
}
