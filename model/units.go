package model

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const sizeUnits = "KMGT"

var (
	sizePattern  = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])(?:I?B)?|(B))?$`)
	clockPattern = regexp.MustCompile(`^(\d+):([0-5]\d):([0-5]\d)$`)
	daysPattern  = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(.*)$`)
)

// ParseSize reads a size such as 512M, 4G, 4GB or 4GiB. Every unit is a power of 1024.
func ParseSize(text string) (int64, error) {
	match := sizePattern.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if match == nil {
		return 0, fmt.Errorf("%q is not a size; write it like 512M or 4G", text)
	}
	size, err := strconv.ParseFloat(match[1], 64)
	if match[2] != "" {
		size *= math.Pow(1024, float64(strings.Index(sizeUnits, match[2])+1))
	} else if match[3] == "" && size != 0 {
		// Other schedulers read a bare number as bytes, kilobytes or megabytes.
		return 0, fmt.Errorf("the size %q has no unit; write it like %sM or %sG", text, match[1], match[1])
	}
	if err != nil || size >= math.MaxInt64 {
		return 0, fmt.Errorf("the size %q is too large; write it like 512M or 4G", text)
	}
	return int64(math.Ceil(size)), nil
}

// FormatSize writes a size for people, in a form that ParseSize reads.
func FormatSize(bytes int64) string {
	size, unit := float64(bytes), "B"
	for i := 0; size >= 1024 && i < len(sizeUnits); i++ {
		size, unit = size/1024, sizeUnits[i:i+1]
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + unit
}

// Count writes a number of things, as in "1 core" or "2 cores".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// ParseTime reads a length of time such as 90s, 2h, 3d, 1d12h or HH:MM:SS.
func ParseTime(text string) (time.Duration, error) {
	rest, days := strings.ToLower(strings.TrimSpace(text)), "0"
	if match := clockPattern.FindStringSubmatch(rest); match != nil {
		rest = match[1] + "h" + match[2] + "m" + match[3] + "s"
	} else if match := daysPattern.FindStringSubmatch(rest); match != nil {
		days, rest = match[1], "0s"+match[2]
	}
	daysAsHours, daysErr := time.ParseDuration(days + "h")
	length, err := time.ParseDuration(rest)
	if err != nil || daysErr != nil || length < 0 || daysAsHours > (math.MaxInt64-length)/24 {
		return 0, fmt.Errorf("%q is not a length of time; write it like 90s, 2h, 3d or HH:MM:SS", text)
	}
	return 24*daysAsHours + length, nil
}

// FormatTime writes a length of time for people, in a form that ParseTime reads: 15m for 15m0s, and 1h for 1h0m0s.
func FormatTime(length time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(length.String())
}

// ParseYesNo reads a boolean: true, false, yes or no.
func ParseYesNo(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes":
		return true, nil
	case "false", "no":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}
