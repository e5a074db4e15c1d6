package main

import (
	"io"
	"os"

	"golang.org/x/term"

	"lull/model"
)

// usualWidth is that of help, and of a terminal that does not tell its own.
const usualWidth = 80

// A terminal is what output may assume of its reader. The zero one is a pipe or a file.
type terminal struct {
	width  int
	colour bool
}

func onTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func terminalOf(w io.Writer) terminal {
	if !onTerminal(w) {
		return terminal{}
	}
	width, _, err := term.GetSize(int(w.(*os.File).Fd()))
	if err != nil || width <= 0 {
		width = usualWidth
	}
	kind := os.Getenv("TERM")
	return terminal{width: width, colour: kind != "" && kind != "dumb" && os.Getenv("NO_COLOR") == ""}
}

// A colour is one of the eight that every terminal has, and that its user's theme keeps legible.
type colour int

const (
	uncoloured colour = 0
	red        colour = 1
	green      colour = 2
	yellow     colour = 3
	cyan       colour = 6
)

// colourOf marks the states that work, that are changing, that wait for someone and that are wrong.
// Tasks, parts and roles share these words with jobs and hosts.
func colourOf(state string) colour {
	switch state {
	case string(model.JobRunning), string(model.HostWorking), string(model.CheckPassed):
		return green
	case string(model.JobMoving), string(model.PartSaving), string(model.PartArriving), string(model.HostConverging):
		return cyan
	case string(model.JobHeld), string(model.JobSuspended), string(model.JobParked), string(model.HostInUse), string(model.HostDrained), string(model.CheckWarning):
		return yellow
	case string(model.JobFailed), string(model.TaskLost), string(model.HostDown):
		return red
	}
	return uncoloured
}
