package batch

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"lull/api"
	"lull/model"
)

func number(text string, least, most int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%.40q is not a number from %d to %d; give one that is", text, least, most)
	}
	return n, nil
}

func rankCount(text string) (int, error)   { return number(text, 1, model.MaxRanks) }
func threadCount(text string) (int, error) { return number(text, 1, model.MaxThreads) }
func priority(text string) (int, error)    { return number(text, -model.MaxPriority, model.MaxPriority) }

func hostCount(text string) (int, error) {
	if n, _ := strconv.Atoi(text); n > model.MaxHosts {
		return 0, fmt.Errorf("a job has at most %d hosts; ask for fewer, or for a number of ranks in their place", model.MaxHosts)
	}
	return number(text, 1, model.MaxHosts)
}

// least reads a count that may be a range, since Lull gives a job one size.
func (d *draft) least(text, separator string, count func(string) (int, error)) (int, error) {
	low, high, isRange := strings.Cut(text, separator)
	if !isRange {
		return count(text)
	}
	if low == "" {
		low = "1"
	}
	n, err := count(low)
	if high != "" && err == nil {
		_, err = number(high, n, math.MaxInt32)
	}
	if err == nil && high != low {
		d.warn("%s asks for a range, %s, and the job gets its lower end; give one number for more", d.within, text)
	}
	return n, err
}

func yesOrNo(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "y", "yes", "t", "true", "1":
		return true, nil
	case "n", "no", "f", "false", "0":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is neither yes nor no; write y or n", text)
}

// What a size with no unit counts.
const (
	inBytes     = 1
	inKilobytes = 1 << 10
	inMegabytes = 1 << 20
)

var sizePattern = regexp.MustCompile(`(?i)^(\d+\.?\d*|\.\d+)([kmgtp]?)(i?b|w)?$`)

// size reads one whose units are powers of 1024. A word, w, has eight bytes.
func size(text string, bare float64) (int64, error) { return sizeInPowers(text, bare, 1024) }

func sizeInPowers(text string, bare, base float64) (int64, error) {
	match := sizePattern.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 0, fmt.Errorf("%.40q is not a size; write it like 512MB or 4GB", text)
	}
	amount, _ := strconv.ParseFloat(match[1], 64) // One that overflows is infinite.
	switch {
	case match[2] != "":
		amount *= math.Pow(base, float64(1+strings.Index("kmgtp", match[2])))
	case match[3] == "":
		amount *= bare
	}
	if match[3] == "w" {
		amount *= 8
	}
	if amount > 1<<60 {
		return 0, fmt.Errorf("the size %.40q is too large; write it like 512MB or 4GB", text)
	}
	return int64(math.Ceil(amount)), nil
}

func sizeIn(bare float64) func(string) (int64, error) {
	return func(text string) (int64, error) { return size(text, bare) }
}

const day = 24 * time.Hour

// clock reads fields between colons, of which the last counts in the last of the units.
func clock(text, form string, units ...time.Duration) (time.Duration, error) {
	fields := strings.Split(text, ":")
	bad := fmt.Errorf("%.40q is not a length of time; write it as %s", text, form)
	if len(fields) > len(units) {
		return 0, bad
	}
	var length time.Duration
	for i, unit := range units[len(units)-len(fields):] {
		n, err := strconv.ParseUint(fields[i], 10, 63)
		if err != nil {
			return 0, bad
		}
		if n > uint64(api.MaxTimeLimit/unit) {
			return 0, fmt.Errorf("%.40q is over ten years; leave it out for a job with no limit", text)
		}
		length += time.Duration(n) * unit
	}
	return length, nil
}

var stampPattern = regexp.MustCompile(`^((?:\d\d){2,6})(?:\.(\d\d))?$`)

// beginAtStamp reads a moment as [[[[CC]YY]MM]DD]hhmm[.SS].
func beginAtStamp(d *draft, text string) (err error) {
	match := stampPattern.FindStringSubmatch(text)
	if match == nil {
		return fmt.Errorf("%.40q is not a date and time; write it as [[[[CC]YY]MM]DD]hhmm[.SS]", text)
	}
	var fields []int
	for digits := match[1]; digits != ""; digits = digits[2:] {
		n, _ := strconv.Atoi(digits[:2])
		fields = append(fields, n)
	}
	if len(fields) == 6 {
		fields = append([]int{100*fields[0] + fields[1]}, fields[2:]...)
	} else if len(fields) == 5 {
		fields[0] += 2000
	}
	second, _ := strconv.Atoi(match[2])
	d.Begin, err = nextMoment(d.from.Now, fields, second)
	return err
}

// nextMoment gives the first moment from now that ends in these of year, month, day, hour and minute.
func nextMoment(now time.Time, fields []int, second int) (time.Time, error) {
	// The 29th of February may be eight years off.
	for step := range 9 {
		date := now
		switch len(fields) {
		case 2:
			date = now.AddDate(0, 0, step)
		case 3:
			date = now.AddDate(0, step, 1-now.Day())
		case 4:
			date = now.AddDate(step, 0, 0)
		}
		f := append([]int{date.Year(), int(date.Month()), date.Day()}[:5-len(fields)], fields...)
		moment := time.Date(f[0], time.Month(f[1]), f[2], f[3], f[4], second, 0, now.Location())
		exists := int(moment.Month()) == f[1] && moment.Day() == f[2] && f[3] < 24 && f[4] < 60 && second < 60
		if exists && (len(fields) == 5 || !moment.Before(now.Truncate(time.Minute))) {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("no calendar has that date and time; check the order of its parts")
}

func divideUp[N int | int64](a, b N) N { return (a + b - 1) / b }
