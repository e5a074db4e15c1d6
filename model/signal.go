package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Signal is one that has been sent to a job. Its sender gives Name and ScriptOnly.
type Signal struct {
	Name string `json:"name"`
	// ScriptOnly spares the script's children.
	ScriptOnly bool `json:"script_only,omitempty"`
	// Serial grows with each signal, and Unreached lists the parts that have yet to get this one.
	Serial    int   `json:"serial,omitempty"`
	Unreached []int `json:"unreached,omitempty"`
	// Limit is set on a Warning, to the time limit that it warned of.
	Limit time.Duration `json:"limit,omitempty"`
	// Notice is set on the signal of an eviction.
	Notice Notice `json:"notice,omitzero"`
}

// The real-time signals, as glibc leaves them to programs.
const firstRealTime, lastRealTime = 34, 64

// signalNames has each at its number on Linux, whatever system this program runs on.
func signalNames() []string {
	names := strings.Split(" HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT"+
		" STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS   RTMIN", " ")
	for n := 1; n < lastRealTime-firstRealTime; n++ {
		names = append(names, "RTMIN+"+strconv.Itoa(n))
	}
	return append(names, "RTMAX")
}

// SignalNumber gives Linux's number for a name from ParseSignal, and 0 for any other.
func SignalNumber(name string) int { return max(slices.Index(signalNames(), name), 0) }

// SignalName undoes SignalNumber. It is empty for a number that is no signal's.
func SignalName(number int) string {
	if number < 0 || number > lastRealTime {
		return ""
	}
	return signalNames()[number]
}

// ParseSignal reads a signal's name or number, and gives its name without SIG.
func ParseSignal(text string) (string, error) {
	name := strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "SIG")
	if n, err := strconv.ParseUint(name, 10, 8); err == nil && n <= lastRealTime {
		name = signalNames()[n]
	}
	if SignalNumber(name) == 0 {
		return "", unknownSignal(text)
	}
	return name, checkSignal(name)
}

func unknownSignal(text string) error {
	return fmt.Errorf("%q is not a signal; give a name such as USR1 or TERM, or its number on Linux", text)
}

func checkSignal(name string) error {
	switch name {
	case "KILL":
		return fmt.Errorf(`no program can act on SIGKILL; use TERM or USR1, or end the job with "lull cancel"`)
	case "STOP", "TSTP", "TTIN", "TTOU", "CONT":
		return fmt.Errorf(`SIG%s would stop or start a job behind Lull's back; use USR1, or "lull park" and "lull resume"`, name)
	}
	if SignalNumber(name) == 0 {
		return unknownSignal(name)
	}
	return nil
}

// A Warning is a signal that a job gets when so much of its time limit is left.
type Warning struct {
	Signal string        `json:"signal"`
	Before time.Duration `json:"before"`
	// ScriptOnly spares the script's children.
	ScriptOnly bool `json:"script_only,omitempty"`
}

// Validate reports what is wrong with the warning.
func (w Warning) Validate() error {
	switch {
	case w == Warning{}:
		return nil
	case w.Before < 0:
		return fmt.Errorf("the warning comes %s before the time limit; give a positive time", w.Before)
	}
	return checkSignal(w.Signal)
}
