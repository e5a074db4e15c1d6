package batch

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"lull/model"
)

// Marks stand in a file's name for numbers that are not known yet. No real name has a NUL.
const (
	mark      = "\x00"
	jobMark   = mark + "j"
	arrayMark = mark + "A"
	indexMark = mark + "a"
)

// taskMark matches those that differ between tasks. Digits after a mark pad its number.
var taskMark = regexp.MustCompile(mark + `\d*[ja]`)

// places are a job's directories and files: as they were written until its dialect settles, and then in full.
type places struct {
	// dir is the working directory, and start is where the job starts if that is another.
	dir, start           string
	output, error, input string
	// errorNamed is set if the script itself named a file for standard error.
	errorNamed bool
	joined     bool
}

func setDir(d *draft, path string) error    { return setPath(&d.places.dir, path) }
func setInput(d *draft, path string) error  { return setPath(&d.places.input, path) }
func setOutput(d *draft, path string) error { return setPath(&d.places.output, path) }

func setError(d *draft, path string) error {
	d.places.errorNamed = true
	return setPath(&d.places.error, path)
}

func setPath(field *string, path string) error {
	if *field = path; path == "" {
		return errors.New("its path is empty; name a file or directory, or leave it out")
	}
	return nil
}

// under gives the path from a directory. Joining would cancel a ".." against a name that may be a link.
func under(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(dir, "/") + "/" + path
}

// inDirectory adds the file's default name to a path that is that of a directory.
func inDirectory(path, name string) string {
	if info, err := os.Stat(path); strings.HasSuffix(path, "/") || err == nil && info.IsDir() {
		return under(path, name)
	}
	return path
}

var (
	hostPrefix    = regexp.MustCompile(`^[\w.-]*:`)
	shellVariable = regexp.MustCompile(`\$(?:\w+|\{\w+\})`)
)

// expand replaces a leading ~ and the variables that a dialect knows in a path.
func (d *draft) expand(path string, variables map[string]string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = "${HOME}" + path[1:]
	}
	variables["HOME"], variables["USER"] = d.from.Home, d.from.User
	return shellVariable.ReplaceAllStringFunc(path, func(written string) string {
		value, known := variables[strings.Trim(written, "${}")]
		if !known {
			d.warn("%s stays as it is in the path %s, since no shell reads a directive; write its value there", written, path)
			return written
		}
		return value
	})
}

// fileName is the job's name as part of a file's.
func (d *draft) fileName() string { return strings.ReplaceAll(d.Name, "/", "_") }

func (d *draft) isArray() bool { return len(d.Array.Spans) > 0 }

func (d *draft) isSeries() bool { return d.isArray() || d.Every.Text != "" }

// idMark stands for the id that a script's tasks have in common.
func (d *draft) idMark() string {
	if d.isArray() {
		return arrayMark
	}
	return jobMark
}

// indexOr stands for a task's index, or what a dialect writes for a job that is no task.
func (d *draft) indexOr(none string) string {
	if d.isArray() {
		return indexMark
	}
	return none
}

// settlePlaces gives the submission the real paths, as far as they can be had, and the first reason why not.
func (d *draft) settlePlaces() error {
	p := d.places
	if strings.Contains(p.dir+p.input, mark) {
		return errors.New("the name of the input file or the working directory depends on the job's number; open or change to it in the script")
	}
	var errs [5]error
	d.WorkDir, errs[0] = resolveDir(cmp.Or(p.dir, d.from.Dir))
	if p.start != "" {
		if d.Launch.StartDir, errs[1] = resolveDir(p.start); d.Launch.StartDir == d.WorkDir {
			d.Launch.StartDir = ""
		}
	}
	d.Launch.Input, errs[2] = resolveInput(p.input)
	d.Output, errs[3] = resolveOutput(p.output, d.WorkDir)
	if p.error != "" {
		if d.ErrorOutput, errs[4] = resolveOutput(p.error, d.WorkDir); d.ErrorOutput == d.Output {
			d.ErrorOutput = ""
		}
	}
	d.Numbered = strings.Contains(d.Output+d.ErrorOutput, mark)
	for _, file := range []*string{&d.Output, &d.ErrorOutput} {
		// Each task would otherwise empty the file of the others.
		if d.isSeries() && *file != "" && *file != os.DevNull && !taskMark.MatchString(*file) {
			d.Append = true
		}
		if d.Numbered {
			*file = shown(model.Literal(*file))
		}
	}
	return cmp.Or(errs[:]...)
}

// shown writes the marks in a path as --output takes them.
func shown(path string) string { return strings.ReplaceAll(path, mark, "%") }
