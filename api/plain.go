package api

// Plain is a submission as a person would write it. The job runs in its owner's home and with a
// login's environment, and the server reads the script's directives as "lull submit" would.
// Of the other fields, only name, work_dir, output, error_output and idempotency_key go with it,
// and their paths may be relative or begin with ~.
type Plain struct {
	// Script is the text of a script, and Args are its arguments.
	Script string   `json:"script,omitempty"`
	Args   []string `json:"args,omitempty"`
	// Command is a program and its arguments, in place of those.
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// Options are those of "lull submit", without the dashes. A list repeats one.
	Options map[string]any `json:"options,omitempty"`
}
