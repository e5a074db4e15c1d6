package rollout

import (
	"fmt"
	"strings"
	"time"
)

const clockLayout = "15:04"

// A Window is a stretch of each day by the local clock. The zero one is empty.
type Window struct{ from, until string }

// ParseWindow reads a window such as 23:00-05:00.
func ParseWindow(text string) (Window, error) {
	first, second, _ := strings.Cut(strings.ReplaceAll(text, " ", ""), "-")
	from, fromErr := time.Parse(clockLayout, first)
	until, untilErr := time.Parse(clockLayout, second)
	if fromErr != nil || untilErr != nil || from.Equal(until) {
		return Window{}, fmt.Errorf("%q is not a stretch of the day; write it like 01:00-05:00", text)
	}
	return Window{from.Format(clockLayout), until.Format(clockLayout)}, nil
}

func (w Window) contains(moment time.Time) bool {
	now := moment.Format(clockLayout)
	if w.from <= w.until {
		return w.from <= now && now < w.until
	}
	return w.from <= now || now < w.until
}

// waitsFor says what ends a wait for a user who is logged in.
func (w Window) waitsFor() string {
	if w == (Window{}) {
		return "it waits for the logout"
	}
	return fmt.Sprintf("it waits for the logout, or for the night window %s-%s", w.from, w.until)
}
