package model

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// justPast is how long a moment still counts as now: 14:00, typed at 14:00:20, does not mean tomorrow.
const justPast = time.Minute

// ErrPast comes with a moment that is well formed, and has gone by.
var ErrPast = errors.New("is in the past")

var (
	fromNowPattern = regexp.MustCompile(`^(?:now ?\+|\+|in ) ?`)
	datePattern    = regexp.MustCompile(`^\d{4}-\d\d?-\d\d?$`)
)

// ParseMoment reads the value of --begin: a date, a time of day or a length of time from now.
// Dates and times are in the zone of now. HH:MM:SS is a time of day, unless it follows "now+".
func ParseMoment(text string, now time.Time) (time.Time, error) {
	moment, err := parseMoment(plainWords(text), now)
	switch {
	case err != nil:
		return time.Time{}, fmt.Errorf("%q %w", text, err)
	case moment.After(now.AddDate(10, 0, 0)):
		return time.Time{}, fmt.Errorf("%q is over ten years away; give an earlier time", text)
	case now.Sub(moment) >= justPast:
		return moment, fmt.Errorf(`%q %w, as it is %s; give a later time, or "now"`, text, ErrPast, now.Format("2006-01-02 15:04 MST"))
	}
	return moment, nil
}

func parseMoment(text string, now time.Time) (time.Time, error) {
	if text == "now" {
		return now, nil
	}
	prefix := fromNowPattern.FindString(text)
	if length, err := parseLength(text[len(prefix):]); err == nil && (prefix != "" || !strings.Contains(text, ":")) {
		return now.Add(length), nil
	}
	if moment, err := parseStamp(text); err == nil {
		return moment, nil
	}
	return parseDayAndTime(momentWords(text), now)
}

func parseDayAndTime(words []string, now time.Time) (time.Time, error) {
	var days []string
	var clock time.Duration
	for _, word := range words {
		if given, ok := parseClock(word); ok {
			clock = given
		} else {
			days = append(days, word)
		}
	}
	unknown := errors.New("is not a time; write it like 2h, now+90m, 18:00, 'tomorrow 9:00', 'fri 18:00' or '2027-01-05 14:00'")
	if len(words) == 0 || len(days) > 1 || len(words) > len(days)+1 {
		return time.Time{}, unknown
	}
	recurring := everyDay(now.Location())
	recurring.times = []time.Duration{clock}
	if len(days) == 0 {
		return recurring.after(now.Add(-justPast)), nil
	}
	date := wallClock(now).Truncate(day)
	switch weekday, isWeekday := parseWeekday(days[0]); {
	case isWeekday:
		recurring.weekdays = 1 << weekday
		return recurring.after(now.Add(-justPast)), nil
	case days[0] == "tomorrow":
		date = date.Add(day)
	case datePattern.MatchString(days[0]):
		var err error
		if date, err = time.Parse("2006-1-2", days[0]); err != nil {
			return time.Time{}, errors.New("is a day that no calendar has; write the year, the month and then the day")
		}
	case days[0] != "today":
		return time.Time{}, unknown
	}
	moment, timeGiven := firstShowing(date.Add(clock), now.Location()), len(words) > 1
	switch {
	case timeGiven && !wallClock(moment).Equal(date.Add(clock)):
		return time.Time{}, fmt.Errorf("never comes, since the clocks go forward to %s that day; give another time", moment.Format("15:04"))
	case !timeGiven && date.Equal(wallClock(now).Truncate(day)):
		return now, nil
	}
	return moment, nil
}
