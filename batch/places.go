package batch

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"lull/api"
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
	if path == "" || strings.HasPrefix(path, "/") {
		return path
	}
	return strings.TrimSuffix(dir, "/") + "/" + path
}

// inDirectory adds the file's default name to a path that is that of a directory.
func (d *draft) inDirectory(path, name string) string {
	if strings.HasSuffix(path, "/") {
		return under(path, name)
	}
	if path != "" {
		if _, err := d.resolve(api.AsDirectory, path); err == nil {
			return under(path, name)
		}
	}
	return path
}

// resolve gives the real path, or with an error the path as it was written.
func (d *draft) resolve(use api.PathUse, path string) (string, error) {
	question := api.PathQuestion{Use: use, Path: path, WorkDir: d.WorkDir}
	if use == api.AsProgram {
		question.WorkDir = cmp.Or(d.Launch.StartDir, d.WorkDir)
	}
	answer, err := d.from.resolve(question)
	if err == nil && answer.Obstacle != "" {
		err = errors.New(answer.Obstacle)
	}
	return answer.Path, err
}

// checkCommand leaves a bare name from afar to the job, since a server need not have the desks' programs.
func (d *draft) checkCommand(name string) error {
	inEveryPod := slices.Contains([]string{"srun", "pbsdsh", "blaunch", model.WorkerPath}, name)
	if inEveryPod || d.from.Resolve != nil && !strings.ContainsAny(name, "/ ") {
		return nil
	}
	_, err := d.resolve(api.AsProgram, name)
	return err
}

// fromHome replaces a leading ~, which no shell has done for a path in quotes or from another machine.
func (d *draft) fromHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return d.from.Home + path[1:]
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
	d.WorkDir, errs[0] = d.resolve(api.AsDirectory, cmp.Or(p.dir, d.from.Dir))
	if p.start != "" {
		if d.Launch.StartDir, errs[1] = d.resolve(api.AsDirectory, p.start); d.Launch.StartDir == d.WorkDir {
			d.Launch.StartDir = ""
		}
	}
	if p.input != "" && p.input != api.DevNull {
		d.Launch.Input, errs[2] = d.resolve(api.AsInput, p.input)
	}
	d.Output, errs[3] = d.resolve(api.AsOutput, p.output)
	if p.error != "" {
		if d.ErrorOutput, errs[4] = d.resolve(api.AsOutput, p.error); d.ErrorOutput == d.Output {
			d.ErrorOutput = ""
		}
	}
	d.Numbered = strings.Contains(d.Output+d.ErrorOutput, mark)
	for _, file := range []*string{&d.Output, &d.ErrorOutput} {
		// Each task would otherwise empty the file of the others.
		if d.isSeries() && *file != "" && *file != api.DevNull && !taskMark.MatchString(*file) {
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
