package model

// A Launch is what a job runs. Only its owner, admins and agents may read it.
// Arguments and variables are bytes because JSON would rewrite a string that is not UTF-8.
type Launch struct {
	// Script is the submitted text, beginning with a "#!" line. If it is empty, Args is a command.
	Script []byte   `json:"script,omitempty"`
	Args   [][]byte `json:"args,omitempty"`
	Env    [][]byte `json:"env,omitempty"`
	Umask  uint32   `json:"umask"`
	// StackLimit is the soft limit in bytes, as getrlimit gives it.
	StackLimit uint64 `json:"stack_limit"`
	// StartDir is where the job starts, if that is not its working directory.
	StartDir string `json:"start_dir,omitempty"`
	// Input is the file for its standard input, if that is not /dev/null.
	Input string `json:"input,omitempty"`
	// PVM has a virtual machine ready over all the job's pods when the script starts.
	PVM bool `json:"pvm,omitempty"`
	// OnEnd is a command for /bin/sh, to run when the job has ended.
	OnEnd []byte `json:"on_end,omitempty"`
	// Secret lets the job's pods start commands in each other. The submitting agent makes it.
	Secret []byte `json:"secret,omitempty"`
}

// A Dialect is the batch system for which a script was written. The empty one is Lull's own.
type Dialect string

// The dialects.
const (
	Torque     Dialect = "torque"
	PBSPro     Dialect = "pbspro"
	GridEngine Dialect = "sge"
	DQS        Dialect = "dqs"
	LSF        Dialect = "lsf"
	Slurm      Dialect = "slurm"
)
