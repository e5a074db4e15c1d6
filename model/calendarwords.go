package model

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The words of calendars and moments. All text here is in lower case.

var (
	timeOfDayPattern  = regexp.MustCompile(`^(\d\d?)(?::([0-5]\d)(?::([0-5]\d))?)?([ap]m)?$`)
	longUnitPattern   = regexp.MustCompile(`(\d) ?(?:(s)ec(?:ond)?|(m)in(?:ute)?|(h)(?:ou)?r|(d)ay)s?`)
	looseSpacePattern = regexp.MustCompile(` ([ap]m)| (-) `)
	dateThenPattern   = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)t(\d)`)
	weeksPattern      = regexp.MustCompile(`^(\d+) ?w(?:eeks?)?$`)
)

// A numberSet has a bit for each of its numbers.
type numberSet uint64

const anyNumber = ^numberSet(0)

func (s numberSet) has(n int) bool { return s>>n&1 != 0 }

// parseLength is ParseTime, with units that may be spelt out.
func parseLength(text string) (time.Duration, error) {
	if match := weeksPattern.FindStringSubmatch(text); match != nil {
		weeks, _ := strconv.ParseFloat(match[1], 64) // Too many fail as days.
		text = strconv.FormatFloat(7*weeks, 'f', 0, 64) + "d"
	}
	return ParseTime(longUnitPattern.ReplaceAllString(text, "$1$2$3$4$5"))
}

// timeWords splits text at spaces and commas, and leaves out words that say nothing.
func timeWords(text string) []string {
	text = strings.ReplaceAll(looseSpacePattern.ReplaceAllString(text, "$1$2"), ",", " ")
	return slices.DeleteFunc(strings.Fields(text), func(word string) bool {
		return word == "at" || word == "on" || word == "and" || word == "every"
	})
}

// parseClock reads a time of day, such as 14:00, 14:00:30, 2pm or noon.
func parseClock(word string) (sinceMidnight time.Duration, ok bool) {
	switch word {
	case "midnight":
		return 0, true
	case "noon":
		return 12 * time.Hour, true
	}
	match := timeOfDayPattern.FindStringSubmatch(word)
	if match == nil || match[2]+match[4] == "" {
		return 0, false
	}
	for i, unit := range []time.Duration{time.Hour, time.Minute, time.Second} {
		n, _ := strconv.Atoi(match[i+1]) // What is left out is 0.
		sinceMidnight += time.Duration(n) * unit
	}
	if match[4] == "" {
		return sinceMidnight, sinceMidnight < day
	}
	ok = sinceMidnight >= time.Hour && sinceMidnight < 13*time.Hour
	if sinceMidnight %= 12 * time.Hour; match[4] == "pm" {
		sinceMidnight += 12 * time.Hour
	}
	return sinceMidnight, ok
}

// abbreviates reports whether word is the name, or three or more of its first letters.
func abbreviates(word, name string) bool {
	return len(word) >= 3 && strings.HasPrefix(strings.ToLower(name), word)
}

func parseWeekday(word string) (int, bool) {
	for weekday := range 7 {
		if abbreviates(word, time.Weekday(weekday).String()+"s") {
			return weekday, true
		}
	}
	return 0, false
}

// parseWeekdays reads a day, or a range such as mon-fri or fri-mon.
func parseWeekdays(word string) (numberSet, bool) {
	switch word {
	case "day", "daily", "night", "nightly":
		word = "sun-sat"
	case "weekday", "weekdays":
		word = "mon-fri"
	case "weekend", "weekends":
		word = "sat-sun"
	}
	from, to, ranged := strings.Cut(word, "-")
	if !ranged {
		to = from
	}
	first, firstKnown := parseWeekday(from)
	last, lastKnown := parseWeekday(to)
	set := numberSet(1) << last
	for weekday := first; weekday != last; weekday = (weekday + 1) % 7 {
		set |= 1 << weekday
	}
	return set, firstKnown && lastKnown
}

// plainWords puts text as the other functions here want it.
func plainWords(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// parseStamp reads RFC 3339, in which a space may stand for the T.
func parseStamp(text string) (time.Time, error) {
	return time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(text), " ", "T", 1))
}

// momentWords is timeWords for text that may join a date to a time with a T.
func momentWords(text string) []string {
	return timeWords(dateThenPattern.ReplaceAllString(text, "$1 $2"))
}
