package batch

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode"

	"lull/model"
)

// maxTaskLineBytes leaves room for blanks around the longest command.
const maxTaskLineBytes = 2 * model.MaxCommandBytes

// Tasks reads a farm's task file, of which each line is a task. It ends with the first error, which names the file and the line.
func Tasks(file string, r io.Reader) iter.Seq2[model.TaskSpec, error] {
	return func(yield func(model.TaskSpec, error) bool) {
		f := taskFile{names: map[string]bool{}}
		err := f.read(r, func(task model.TaskSpec) bool { return yield(task, nil) })
		switch {
		case err != nil && f.line > 0:
			yield(model.TaskSpec{}, fmt.Errorf("%s:%d: %w", file, f.line, err))
		case err != nil:
			yield(model.TaskSpec{}, fmt.Errorf("cannot read the tasks in %s: %w", file, err))
		}
	}
}

// A taskFile is what the lines so far have said.
type taskFile struct {
	// line is 0 while the file as a whole is in question.
	line         int
	count, bytes int
	names        map[string]bool
	// next has what directives, the first of them in the line directed, said of the coming task.
	next     model.TaskSpec
	directed int
}

func (f *taskFile) read(r io.Reader, take func(model.TaskSpec) bool) error {
	lines, err := taskLines(r)
	if err != nil {
		return err
	}
	// After an error the scanner still gives what it has, of which the last line may be half a command.
	for f.line = 1; lines.Scan() && lines.Err() == nil; f.line++ {
		switch text := strings.TrimFunc(lines.Text(), isBlank); {
		case text == "":
		case strings.Contains(text, "\r"):
			return errors.New(`the line has a carriage return within it; save the file with one kind of line end, or have printf write \r`)
		case text[0] == '#':
			if err := f.readComment(text); err != nil {
				return err
			}
		default:
			if task, err := f.readCommand(text); err != nil || !take(task) {
				return err
			}
		}
	}
	return f.finish(lines.Err())
}

// isBlank takes a byte-order mark for a blank, since files that were joined have one at the start of each.
func isBlank(r rune) bool { return unicode.IsSpace(r) || string(r) == utf8Mark }

func taskLines(r io.Reader) (*bufio.Scanner, error) {
	buffered := bufio.NewReaderSize(r, maxTaskLineBytes)
	head, err := buffered.Peek(maxTaskLineBytes)
	rest := io.Reader(buffered)
	if errors.Is(err, io.EOF) {
		// A terminal would wait for a second Ctrl-D.
		rest = bytes.NewReader(head)
	} else if err != nil {
		return nil, fmt.Errorf("%w; give a file that you can read", Cause(err))
	}
	if err := checkText(head[:min(len(head), model.MaxLaunchBytes)]); errors.Is(err, ErrBinary) {
		return nil, errors.New("it is a binary file; give a text file with a command on each line")
	} else if err != nil {
		return nil, err
	}
	end := byte('\n')
	if bytes.IndexByte(head, end) < 0 {
		end = '\r'
	}
	lines := bufio.NewScanner(rest)
	lines.Buffer(nil, maxTaskLineBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data, end); i >= 0 {
			return i + 1, data[:i], nil
		} else if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	return lines, nil
}

func (f *taskFile) readCommand(text string) (model.TaskSpec, error) {
	task := f.next
	task.Command, f.next, f.directed = text, model.TaskSpec{}, 0
	f.count, f.bytes = f.count+1, f.bytes+len(text)
	switch backslashes := len(text) - len(strings.TrimRight(text, `\`)); {
	case backslashes%2 == 1:
		return task, errors.New("the line ends in a backslash, which is ambiguous: a shell would go on with the next line, but here each line is a task; join the lines, or put them in a script")
	case f.count > model.MaxFarmTasks:
		return task, fmt.Errorf("there are over %d tasks; split them among several farms", model.MaxFarmTasks)
	case f.bytes > model.MaxFarmBytes:
		return task, fmt.Errorf("the commands come to over %s; put what they have in common in a script", model.FormatSize(model.MaxFarmBytes))
	}
	if err := task.Validate(); err != nil {
		return task, fmt.Errorf("cannot use the task: %w", err)
	}
	if task.Name != "" {
		f.names[task.Name] = true
	}
	return task, nil
}

func (f *taskFile) finish(err error) error {
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("the line is over %d bytes, which no shell can be given; put it in a script", model.MaxCommandBytes)
	case err != nil:
		return fmt.Errorf("cannot read on: %w", Cause(err))
	case f.directed > 0:
		f.line = f.directed
		return errors.New("no task follows this directive; put it above the task that it is for")
	case f.count == 0:
		f.line = 0
		return errors.New("it is empty, or has only comments; put a command on each line")
	}
	return nil
}
