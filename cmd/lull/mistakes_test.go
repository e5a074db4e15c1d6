//go:build linux

package main

import "testing"

func TestANewcomersGuessesGetTheRightWord(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	for line, remedy := range map[string]string{
		"squeue":                      `did you mean "jobs"`,
		"nodes":                       `did you mean "hosts"`,
		"kill 41":                     `did you mean "cancel"`,
		"token lst":                   `did you mean "list"`,
		"frobnicate":                  `no command "frobnicate"; see`,
		"submit --rank 4 job.sh":      "no option --rank (did you mean --ranks?)",
		"submit -ranks=4 job.sh":      "no option -ranks (did you mean --ranks?)",
		"submit -n 4 job.sh":          "no option -n (did you mean --ranks?)",
		"submit --walltime=2h job.sh": "did you mean --time?",
		"submit --ranks two job.sh":   `--ranks takes a whole number, not "two"`,
		"jobs --owner ada":            "did you mean --user?",
		"jobs -z":                     "no option -z; see",
	} {
		sh.refuses(line, 2, remedy)
	}
}
