package model

import (
	"fmt"
	"strings"
	"time"
)

// A Period is a length of the calendar by which a report is divided.
type Period string

// The periods. A week begins on Monday.
const (
	Day   Period = "day"
	Week  Period = "week"
	Month Period = "month"
)

// ParsePeriod reads the name of a period, or an empty text as none.
func ParsePeriod(text string) (Period, error) {
	switch period := Period(strings.ToLower(strings.TrimSpace(text))); period {
	case "", Day, Week, Month:
		return period, nil
	}
	return "", fmt.Errorf("%.20q is not a period; give day, week or month", text)
}

// Start gives the first moment, in t's zone, of the period that is so many after the one that has t.
func (p Period) Start(t time.Time, after int) time.Time {
	date := wallClock(t).Truncate(day)
	switch p {
	case Week:
		date = date.AddDate(0, 0, 7*after-(int(date.Weekday())+6)%7)
	case Month:
		date = date.AddDate(0, after, 1-date.Day())
	default:
		date = date.AddDate(0, 0, after)
	}
	return firstShowing(date, t.Location())
}

// ParsePast reads the value of --since or --until: a length of time ago, or a day, a time of day or
// both, in the zone of now. A day alone stands for its start.
func ParsePast(text string, now time.Time) (time.Time, error) {
	words := plainWords(text)
	if words == "now" {
		return now, nil
	}
	if length, err := parseLength(strings.TrimSuffix(words, " ago")); err == nil && !strings.Contains(words, ":") {
		return now.Add(-length), nil
	}
	if moment, err := parseStamp(words); err == nil {
		return moment, nil
	}
	if wall, ok := pastWallClock(momentWords(words), wallClock(now).Truncate(day)); ok {
		return firstShowing(wall, now.Location()), nil
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time; write it like 30d, yesterday, 2027-01, 2027-01-05 or '2027-01-05 14:00'", text)
}

func pastWallClock(words []string, today time.Time) (time.Time, bool) {
	if len(words) == 0 {
		return time.Time{}, false
	}
	clock, timed := parseClock(words[len(words)-1])
	if timed {
		words = words[:len(words)-1]
	} else {
		clock = 0
	}
	date := strings.Join(words, " ")
	switch date {
	case "", "today":
		return today.Add(clock), true
	case "yesterday":
		return today.Add(clock - day), true
	}
	for _, layout := range []string{"2006-1-2", "2006-1"} {
		if wall, err := time.Parse(layout, date); err == nil {
			return wall.Add(clock), true
		}
	}
	return time.Time{}, false
}
