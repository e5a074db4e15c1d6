package checkpoint

import (
	"os"
	"regexp"
	"strings"
)

const failureLines = 40

// A Failure is CRIU's refusal to dump or restore.
type Failure struct {
	// Cause is one line, in plain words where the failure is a known one.
	Cause string
	// Passing means that the job was caught at a bad instant, and a moment's running may cure it.
	Passing bool
	// Log is the end of CRIU's log.
	Log string
}

func (f *Failure) Error() string { return f.Cause }

type knownFailure struct {
	pattern, cause string
	passing        bool
}

// knownFailures is in order of precedence. A cause may name the pattern's groups.
func knownFailures() []knownFailure {
	return []knownFailure{
		{`No space left on device|Disk quota exceeded`, "the disk is full", false},
		{`In-flight connection`, "a connection was being opened", true},
		{`Timeout reached|Unseizable non-zombie`, "a process was starting another", true},
		{`Can't dump file \d+ of that type.*\(chr ([\d:]+)\)`, "it has a device open ($1), such as a GPU", false},
		{`External socket is used|Can't dump half of stream unix connection`, "it has a socket that leads outside the job", false},
		{`\[io_uring\]`, "it uses io_uring, which CRIU cannot save", false},
		{`Can't dump nested (\w+) namespace`, "it made a $1 namespace of its own, as containers do", false},
		{`File (.+?) has bad (size|mode|build-ID)`, "the $2 of /$1 is not what it was", false},
		{`Can't open file (.+?) on restore: (.*)`, "cannot open /$1: $2", false},
	}
}

func readFailure(message string) *Failure {
	log, _ := os.ReadFile(logPath) // CRIU may fail before it has a log
	return explain(message, string(log))
}

// explain finds the cause in CRIU's log, or else gives its first error.
func explain(message, log string) *Failure {
	var errorLines []string
	lines := strings.Split(strings.TrimSpace(log), "\n")
	for line := range strings.Lines(log + "\n" + message) {
		if _, text, ok := strings.Cut(line, "Error "); ok {
			errorLines = append(errorLines, strings.TrimSpace(text))
		}
	}
	failure := &Failure{Cause: "CRIU failed and gave no reason", Log: strings.Join(lines[max(len(lines)-failureLines, 0):], "\n")}
	errorText := strings.Join(errorLines, "\n")
	for _, known := range knownFailures() {
		pattern := regexp.MustCompile(known.pattern)
		if match := pattern.FindStringSubmatchIndex(errorText); match != nil {
			failure.Cause, failure.Passing = string(pattern.ExpandString(nil, known.cause, errorText, match)), known.passing
			return failure
		}
	}
	if len(errorLines) > 0 {
		failure.Cause = "CRIU says " + errorLines[0]
	}
	return failure
}
