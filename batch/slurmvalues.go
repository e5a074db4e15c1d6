package batch

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// slurmTime reads M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, and rounds up to whole minutes as Slurm does.
func slurmTime(text string) (time.Duration, error) {
	if slices.Contains([]string{"-1", "infinite", "unlimited"}, strings.ToLower(text)) {
		return 0, nil
	}
	units := []time.Duration{time.Hour, time.Minute, time.Second}
	switch colons := strings.Count(text, ":"); {
	case strings.Contains(text, "-") && colons <= 2 && strings.Index(text+":", ":") > strings.Index(text, "-"):
		text, units = strings.Replace(text, "-", ":", 1), append([]time.Duration{day}, units[:colons+1]...)
	case colons == 0:
		units = units[1:2]
	}
	length, err := clock(text, "MM, HH:MM:SS or D-HH:MM:SS", units...)
	return (length + time.Minute - 1).Truncate(time.Minute), err
}

var (
	fromNow   = regexp.MustCompile(`^now(?:\+(\d{1,9})\s*(?:(second|minute|hour|day|week)s?)?)?$`)
	timeOfDay = regexp.MustCompile(`^(\d\d?):(\d\d)(?::(\d\d))?\s*([ap]m)?$`)
)

func slurmBegin(d *draft, written string) (err error) {
	now, text := d.from.Now, strings.ToLower(written)
	text = cmp.Or(map[string]string{"midnight": "0:00", "elevenses": "11:00", "noon": "12:00", "fika": "15:00", "teatime": "16:00"}[text], text)
	atoi := func(digits string) int {
		n, _ := strconv.Atoi(digits) // What is left out is 0.
		return n
	}
	if match := fromNow.FindStringSubmatch(text); match != nil {
		seconds := map[string]int{"": 1, "second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400}[match[2]]
		d.Begin = time.Unix(now.Unix()+int64(atoi(match[1])*seconds), 0).In(now.Location())
		return nil
	}
	if match := timeOfDay.FindStringSubmatch(text); match != nil {
		hour := atoi(match[1])
		if match[4] != "" && hour <= 12 {
			hour = hour%12 + map[string]int{"pm": 12}[match[4]]
		}
		d.Begin, err = nextMoment(now, []int{hour, atoi(match[2])}, atoi(match[3]))
		return err
	}
	if days := slices.Index([]string{"today", "tomorrow"}, text); days >= 0 {
		d.Begin = time.Date(now.Year(), now.Month(), now.Day()+days, 0, 0, 0, 0, now.Location())
		return nil
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02", "01/02/06-15:04:05", "01/02/06-15:04", "01/02/06", "010206"} {
		if d.Begin, err = time.ParseInLocation(layout, strings.ToUpper(text), now.Location()); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%.40q is not a moment; write it like 16:00, now+1hour or 2030-01-20T12:34", written)
}

var (
	hostListItem = regexp.MustCompile(`(?:[^,\[]|\[[^\]]*\]?)+`)
	hostRange    = regexp.MustCompile(`^([\w.-]*)(?:\[([\d,-]+)\]([\w.-]*))?$`)
)

// expandHosts reads a list such as desk[01-03,7],head.
func expandHosts(list string) (names []string, err error) {
	const most = 1000
	for _, item := range hostListItem.FindAllString(list, -1) {
		match := hostRange.FindStringSubmatch(strings.TrimSpace(item))
		if match == nil {
			return nil, fmt.Errorf("%.40q is not a list of hosts; write it like desk[1-3,7],head", item)
		}
		if match[2] == "" {
			names = append(names, match[1])
			continue
		}
		for span := range strings.SplitSeq(match[2], ",") {
			low, high, _ := strings.Cut(span, "-")
			first, badFirst := number(low, 0, 1<<30)
			last, badLast := number(cmp.Or(high, low), first, 1<<30)
			if err := cmp.Or(badFirst, badLast); err != nil {
				return nil, err
			}
			if len(names)+last-first >= most || len(match[0]) > most {
				return nil, fmt.Errorf("it names over %d hosts; give them a label, and name that in --constraint", most)
			}
			for n := first; n <= last; n++ {
				names = append(names, fmt.Sprintf("%s%0*d%s", match[1], len(low), n, match[3]))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
