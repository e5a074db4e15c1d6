// Package batch makes a submission of a command line and a script. It reads scripts as people
// save them, and the directives and flags of PBS, Grid Engine, DQS, LSF and Slurm.
package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"lull/model"
)

// defaultInterpreter is bash because other batch systems give such a script to its owner's
// login shell, and so old scripts use "source" and arrays without saying so.
const defaultInterpreter = "#!/bin/bash\n"

const utf8Mark = "\xef\xbb\xbf"

var (
	windowsLineEnd = regexp.MustCompile(`\r+\n`)
	utf16Pattern   = regexp.MustCompile(`^(?:(?:[^\x00]\x00){4}|(?:\x00[^\x00]){4})`)
)

// A Script is a job's script, ready to run.
type Script struct {
	// Text begins with a "#!" line and has Unix line ends.
	Text []byte
	// skipped turns the number of a line in Text into that in the file.
	skipped int
}

// Read reads a script. Its errors speak of the script as "it".
func Read(r io.Reader) (Script, error) {
	text, err := io.ReadAll(io.LimitReader(r, model.MaxLaunchBytes+1))
	if err != nil {
		return Script{}, err
	}
	if err := checkText(text); err != nil {
		return Script{}, err
	}
	text = withUnixLineEnds(bytes.TrimPrefix(text, []byte(utf8Mark)))
	switch content := bytes.TrimLeft(text, " \t\n"); {
	case len(content) == 0:
		return Script{}, errors.New("it is empty; put the job's commands in it")
	case bytes.HasPrefix(content, []byte("#!")):
		return Script{Text: content, skipped: bytes.Count(text[:len(text)-len(content)], []byte("\n"))}, nil
	}
	return Script{Text: append([]byte(defaultInterpreter), text...), skipped: -1}, nil
}

// ErrBinary is Read's error for a file that is not text, such as a compiled program.
var ErrBinary = errors.New("it is a binary file, not a script")

func checkText(text []byte) error {
	switch {
	case bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) || utf16Pattern.Match(text):
		return errors.New("it is saved as UTF-16, which no shell reads; save it as UTF-8")
	case bytes.IndexByte(text, 0) >= 0:
		return ErrBinary
	case len(text) > model.MaxLaunchBytes:
		return fmt.Errorf("it is over the limit of %s; keep its data in files of their own", model.FormatSize(model.MaxLaunchBytes))
	}
	return nil
}

func withUnixLineEnds(text []byte) []byte {
	// Among Unix line ends a lone carriage return is meant, as in a progress display.
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	return windowsLineEnd.ReplaceAllLiteral(text, []byte("\n"))
}
