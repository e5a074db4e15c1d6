package model

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// readCron reads the five fields of a line of a crontab, or a word that stands for them.
func (r *rule) readCron(text string) bool {
	shorthands := map[string]string{"hourly": "0 * * * *", "daily": "0 0 * * *", "weekly": "0 0 * * 0", "monthly": "0 0 1 * *", "yearly": "0 0 1 1 *"}
	fields := strings.Fields(cmp.Or(shorthands[strings.TrimPrefix(text, "@")], text))
	if len(fields) != 5 {
		return false
	}
	var sets [5]numberSet
	for i, field := range []cronField{{0, 59, nil}, {0, 23, nil}, {1, 31, nil}, {1, 12, parseMonth}, {0, 7, parseWeekday}} {
		if sets[i] = field.read(fields[i]); sets[i] == 0 {
			return false
		}
	}
	for minute := range 24 * 60 {
		if sets[0].has(minute%60) && sets[1].has(minute/60) {
			r.times = append(r.times, time.Duration(minute)*time.Minute)
		}
	}
	// Sunday is both 0 and 7.
	r.days, r.months, r.weekdays = sets[2], sets[3], sets[4]|sets[4]>>7
	r.eitherDay = fields[2][0] != '*' && fields[4][0] != '*'
	return true
}

func parseMonth(word string) (int, bool) {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return int(month), true
		}
	}
	return 0, false
}

type cronField struct {
	least, most int
	named       func(string) (int, bool)
}

// read takes a list of numbers and ranges, such as 1,10-20/2 or */5. It gives none for a bad one.
func (f cronField) read(text string) (set numberSet) {
	for item := range strings.SplitSeq(text, ",") {
		span, stepText, stepped := strings.Cut(item, "/")
		from, to, ranged := strings.Cut(span, "-")
		first, last, step := f.number(from), f.number(to), uint64(1)
		switch {
		case span == "*":
			first, last = f.least, f.most
		case !ranged && !stepped:
			last = first
		case to == "sun" && last == 0 && first > 0:
			last = 7
		}
		var err error
		if stepped {
			step, err = strconv.ParseUint(stepText, 10, 6)
		}
		if err != nil || step == 0 || first < f.least || last < first || last > f.most {
			return 0
		}
		for n := first; n <= last; n += int(step) {
			set |= 1 << n
		}
	}
	return set
}

// number gives -1 for what is none.
func (f cronField) number(word string) int {
	if n, err := strconv.ParseUint(word, 10, 6); err == nil {
		return int(n)
	}
	if f.named != nil {
		if n, ok := f.named(word); ok {
			return n
		}
	}
	return -1
}
