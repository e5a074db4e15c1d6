package session

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"lull/api"
)

var (
	limitPattern = regexp.MustCompile(`^(?:(?:(\d{1,6}):)?(\d{1,7}):)?(\d{1,9})$`)
	startPattern = regexp.MustCompile(`^(?:(?:(?:(\d\d|\d{4})/)?(\d\d?)/)?(\d\d?) +)?(\d\d?):(\d\d)(?::(\d\d))?(?: *([-+])(\d\d?):(\d\d))?$`)
)

// number reads digits that a pattern has matched. None are 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// parseLimit reads [[h:]m:]s.
func parseLimit(text string) (time.Duration, error) {
	if text == "" {
		return 0, errors.New(`it is empty, which is what python3-drmaa makes of an int; give bytes, such as b"3600"`)
	}
	match := limitPattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return 0, fmt.Errorf("%.40q is no length of time; write [[HOURS:]MINUTES:]SECONDS", text)
	}
	seconds := int64(number(match[1]))*3600 + int64(number(match[2]))*60 + int64(number(match[3]))
	if seconds == 0 || seconds > int64(api.MaxTimeLimit/time.Second) {
		return 0, fmt.Errorf("%q is not between a second and ten years; leave it unset for no limit", text)
	}
	return time.Duration(seconds) * time.Second, nil
}

// parseStart reads [[[[CC]YY/]MM/]DD] hh:mm[:ss] [{-|+}UU:uu]. Without a year, it gives the next such time.
func parseStart(text string, now time.Time) (time.Time, error) {
	bad := fmt.Errorf("%.40q is no date and time; write [[[[CC]YY/]MM/]DD] hh:mm[:ss] [{-|+}UU:uu]", text)
	match := startPattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return time.Time{}, bad
	}
	hour, minute, second := number(match[4]), number(match[5]), number(match[6])
	if hour > 23 || minute > 59 || second > 61 || number(match[8]) > 14 || number(match[9]) > 59 {
		return time.Time{}, bad
	}
	if sign := match[7]; sign != "" {
		now = now.In(time.FixedZone("", number(sign+match[8])*3600+number(sign+match[9])*60))
	}
	from, days := now, 8*366 // The 29th of February can be so far off.
	if year := match[1]; year != "" {
		from, days = time.Date(number(strconv.Itoa(now.Year())[:4-len(year)]+year), 1, 1, 12, 0, 0, 0, now.Location()), 365
	}
	fits := func(given string, n int) bool { return given == "" || number(given) == n }
	for i := range days + 1 {
		year, month, day := from.AddDate(0, 0, i).Date()
		start := time.Date(year, month, day, hour, minute, second, 0, now.Location())
		// A program that writes the present time without a date does not mean tomorrow.
		grace := time.Second
		if match[6] == "" {
			grace = time.Minute
		}
		if fits(match[2], int(month)) && fits(match[3], day) && (match[1] != "" || start.Add(grace).After(now)) {
			return start, nil
		}
	}
	return time.Time{}, bad
}
