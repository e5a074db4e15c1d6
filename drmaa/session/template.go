package session

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"lull/api"
	"lull/batch"
	"lull/model"
)

// The attributes.
const (
	blockEmail    = "drmaa_block_email"
	durationLimit = "drmaa_duration_hlimit"
	errorPath     = "drmaa_error_path"
	inputPath     = "drmaa_input_path"
	category      = "drmaa_job_category"
	jobName       = "drmaa_job_name"
	joinFiles     = "drmaa_join_files"
	initialState  = "drmaa_js_state"
	native        = "drmaa_native_specification"
	outputPath    = "drmaa_output_path"
	command       = "drmaa_remote_command"
	startTime     = "drmaa_start_time"
	clockLimit    = "drmaa_wct_hlimit"
	workDir       = "drmaa_wd"

	arguments = "drmaa_v_argv"
	emails    = "drmaa_v_email"
	variables = "drmaa_v_env"
)

// Attributes lists those that take one value.
func Attributes() []string {
	return []string{
		blockEmail, durationLimit, errorPath, inputPath, category, jobName, joinFiles, initialState,
		native, outputPath, command, startTime, clockLimit, workDir,
	}
}

// VectorAttributes lists those that take a list.
func VectorAttributes() []string { return []string{arguments, emails, variables} }

// A Template holds attributes as they were given. The zero one has none.
type Template struct {
	mu     sync.Mutex
	values attributes
}

// attributes are never changed in place, so a submission can read them without the lock.
type attributes map[string][]string

func (a attributes) one(name string) string { return strings.Join(a[name], "") }

// Set checks and stores an attribute.
func (t *Template) Set(name, value string) error {
	if err := checkName(name, Attributes()); err != nil {
		return err
	}
	if err := checkValue(name, value); err != nil {
		return err
	}
	t.store(name, []string{value})
	return nil
}

// SetVector checks and stores a list.
func (t *Template) SetVector(name string, values []string) error {
	if err := checkName(name, VectorAttributes()); err != nil {
		return err
	}
	for _, value := range values {
		if name == variables && strings.Index(value, "=") < 1 {
			return InvalidFormat.Errorf("cannot use %.40q in %s; write NAME=VALUE", value, name)
		}
	}
	t.store(name, values)
	return nil
}

// Get gives an attribute, which is empty until it is set.
func (t *Template) Get(name string) (string, error) {
	return t.snapshot().one(name), checkName(name, Attributes())
}

// GetVector gives a list, which is empty until it is set.
func (t *Template) GetVector(name string) ([]string, error) {
	return t.snapshot()[name], checkName(name, VectorAttributes())
}

func (t *Template) store(name string, values []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	changed := attributes{}
	maps.Copy(changed, t.values)
	changed[name], t.values = values, changed
}

func (t *Template) snapshot() attributes {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.values
}

func checkName(name string, known []string) error {
	var why string
	switch {
	case slices.Contains(known, name):
		return nil
	case slices.Contains(VectorAttributes(), name):
		why = "it is a list; use the functions for vector attributes"
	case slices.Contains(Attributes(), name):
		why = "it is not a list; use the functions for plain attributes"
	case name == "drmaa_transfer_files":
		why = "Lull copies no files for a job; keep them in a shared directory"
	case name == "drmaa_deadline_time", name == "drmaa_wct_slimit", name == "drmaa_duration_slimit":
		why = "Lull has no deadlines or soft limits; set " + clockLimit
	default:
		why = "there is no such attribute; " + model.Suggest(name, known)
	}
	return InvalidArgument.Errorf("cannot use %.40q: %s", name, why)
}

func checkValue(name, value string) (err error) {
	code := InvalidValue
	switch choices := map[string][]string{blockEmail: {"0", "1"}, joinFiles: {"y", "n"}, initialState: {"drmaa_active", "drmaa_hold"}}[name]; {
	case choices != nil && !slices.Contains(choices, value):
		return InvalidValue.Errorf("%s cannot be %.40q; give %s", name, value, strings.Join(choices, " or "))
	case name == clockLimit || name == durationLimit:
		code = InvalidFormat
		_, err = parseLimit(value)
	case value == "":
	case name == startTime:
		code = InvalidFormat
		_, err = parseStart(value, time.Now())
	case name == jobName && api.ValidateName(value) != nil:
		return InvalidValue.Errorf("%s is blank, too long or not UTF-8; give a name of up to %d bytes", name, api.MaxNameBytes)
	case name == native:
		_, err = nativeOptions(value)
	}
	if err != nil {
		return code.Errorf("cannot use %s: %w", name, err)
	}
	return nil
}

func nativeOptions(line string) ([]batch.Option, error) {
	options, err := batch.ParseOptions(line)
	if err != nil {
		return nil, fmt.Errorf(`%w (it takes the options of "lull submit")`, err)
	}
	for _, option := range options {
		switch option.Name {
		case "chdir":
			return nil, fmt.Errorf("--chdir would come too late for the other paths; set %s", workDir)
		case "array", "every":
			return nil, fmt.Errorf("--%s would make more than one job; use drmaa_run_bulk_jobs", option.Name)
		}
	}
	return options, nil
}
