package batch

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"lull/api"
	"lull/model"
)

// Expand makes the job of a submission that is in the plain form. Its errors are of bad input, unless they come from resolve or jobs.
func Expand(s api.Submission, farm bool, account api.Account, resolve func(api.PathQuestion) (api.PathAnswer, error), jobs JobList) (Job, error) {
	if !reflect.DeepEqual(s, api.Submission{Plain: s.Plain, Key: s.Key, Name: s.Name, WorkDir: s.WorkDir, Output: s.Output, ErrorOutput: s.ErrorOutput}) {
		return Job{}, errors.New(`it mixes the plain form with the full one; put what else it asks for under "options", such as {"ranks": 4, "time": "2h"}`)
	}
	w, err := plainWork(s.Plain, farm)
	if err != nil {
		return Job{}, err
	}
	options, err := plainOptions(s)
	if err != nil {
		return Job{}, err
	}
	var dialect string
	if i := slices.IndexFunc(options, func(o Option) bool { return o.Name == "dialect" }); i >= 0 {
		dialect = options[i].Value
	}
	g, err := w.choose(dialect)
	if err != nil {
		return Job{}, err
	}
	job, err := w.build(g, nil, options, atHome(account, resolve), jobs)
	switch {
	case err != nil:
		return job, err
	case job.Verify:
		return job, errors.New("a directive asks that the script only be checked; remove it to queue the job")
	}
	return job, job.Obstacle
}

func plainWork(p api.Plain, farm bool) (w work, err error) {
	switch {
	case farm && (p.Script != "" || p.Command != nil || p.Args != nil):
		return w, errors.New("a farm runs only its tasks; leave out the script and the command")
	case farm:
		return work{name: "farm", args: []string{model.WorkerPath}}, nil
	case len(p.Command) > 0 && (p.Script != "" || p.Args != nil):
		return w, errors.New(`"command" has the program and all of its arguments; leave out "script" and "args"`)
	case len(p.Command) > 0:
		return newWork(p.Command, true, "")
	case p.Script == "":
		return w, errors.New(`there is nothing to run; give "script" as text, or "command" as a list of words`)
	}
	w = work{file: "script", name: "script", args: p.Args}
	if w.script, err = Read(strings.NewReader(p.Script)); err != nil {
		return w, fmt.Errorf("cannot read the script: %w", err)
	}
	w.directives = w.script.directives()
	return w, nil
}

func plainOptions(s api.Submission) ([]Option, error) {
	options := slices.DeleteFunc([]Option{
		{"name", s.Name}, {"chdir", s.WorkDir}, {"output", s.Output}, {"error", s.ErrorOutput}, {"key", s.Key},
	}, func(o Option) bool { return o.Value == "" })
	known := slices.Concat(slices.Sorted(maps.Keys(ownTerms())), slices.Sorted(maps.Keys(ownOverrides())), []string{"dialect"})
	for _, written := range slices.Sorted(maps.Keys(s.Options)) {
		name := strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(written), "--"), "_", "-")
		if !slices.Contains(known, name) {
			if near := model.Nearest(name, known); near != "" {
				return nil, fmt.Errorf("there is no option %.40q; did you mean %q?", written, near)
			}
			return nil, fmt.Errorf(`there is no option %.40q; "lull submit --help" lists them`, written)
		}
		if name != "env" && slices.ContainsFunc(options, func(o Option) bool { return o.Name == name }) {
			return nil, fmt.Errorf("the option %s is given twice; remove one", name)
		}
		values, err := optionValues(s.Options[written])
		if err != nil {
			return nil, fmt.Errorf("cannot use the option %s: %w", name, err)
		}
		if len(values) > 1 && !slices.Contains([]string{"after", "group", "env"}, name) {
			return nil, fmt.Errorf("the option %s takes one value; give that in place of the list", name)
		}
		for _, value := range values {
			options = append(options, Option{name, value})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if strings.Contains(name, "=") {
			return nil, fmt.Errorf(`%.40q is not the name of a variable; write "env" as {"NAME": "VALUE"}`, name)
		}
		options = append(options, Option{"env", name + "=" + s.Env[name]})
	}
	return options, nil
}

func optionValues(value any) (values []string, err error) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, item := range list {
		switch item := item.(type) {
		case float64:
			values = append(values, strconv.FormatFloat(item, 'f', -1, 64))
		case string, bool, int:
			values = append(values, fmt.Sprint(item))
		default:
			return nil, errors.New("it is no text, number, true or false; give one, or a list of them")
		}
	}
	return values, nil
}
