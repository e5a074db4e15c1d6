package model

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Numbered gives the job with its id, and with that in the names of its output files: %j is the job,
// %A its series or else itself, %a its index, and %% a per cent sign. %3a has three digits or more.
// A series keeps the patterns, unless it is a farm.
func (j Job) Numbered(id JobID) Job {
	if j.ID = id; j.Series != nil && j.Series.Farm == nil {
		return j
	}
	task := Task{Series: id}
	if j.Task != nil {
		task = *j.Task
	}
	number := func(symbol string) string {
		if symbol == "%%" {
			return "%"
		}
		last := len(symbol) - 1
		width, _ := strconv.Atoi(symbol[1:last]) // With none it is 0.
		return fmt.Sprintf("%0*d", width, map[byte]any{'j': id, 'A': task.Series, 'a': task.Index}[symbol[last]])
	}
	j.Output, j.ErrorOutput = numberSymbol.ReplaceAllStringFunc(j.Output, number), numberSymbol.ReplaceAllStringFunc(j.ErrorOutput, number)
	return j
}

var numberSymbol = regexp.MustCompile(`%(?:%|(?:10|\d)?[jAa])`)

// Literal gives the pattern that stands for just this path.
func Literal(path string) string { return strings.ReplaceAll(path, "%", "%%") }
