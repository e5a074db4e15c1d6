//go:build linux

package main

import (
	"net"
	"strings"
	"testing"
)

// completes checks what Tab offers at the end of a line. The last word is cobra's order to the shell.
func (sh shell) completes(line, want string) {
	sh.t.Helper()
	p := sh.succeeds(append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...).says("Completion ended")
	if got := strings.Join(strings.Fields(p.stdout.String()), " "); got != want {
		sh.t.Errorf("%q offers %q; want %q", line, got, want)
	}
}

func TestTabOffersJobsHostsAndChoices(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.answer(awkwardAnswers())
	for line, want := range map[string]string{
		"show ":                "1234567 2 :36",
		"show 2 ":              ":4",
		"cancel 2 ":            "1234567 :36",
		"tasks ":               "2 :36",
		"release ":             ":36",
		"move 2 d":             "desk12 :36",
		"move 2 --to d":        "desk12 :36",
		"power wake ":          awkwardHost + " :36",
		"reserve cancel ":      "tuesday-afternoon-class :36",
		"signal 2 US":          "USR1 USR2 :36",
		"submit --after 1":     "1234567 :36",
		"submit --dialect s":   "sge slurm :36",
		"submit --same cpu.mo": "cpu.model :36",
		"farm --on-evict ":     "migrate park suspend :36",
		"submit --ranks ":      ":4",
		"submit --output ":     ":0",
		"submit ":              ":0",
		"roles push ":          ":16",
		"jobs ":                ":4",
	} {
		sh.completes(line, want)
	}
	sh.succeeds("__complete", "show", "1").prints("1234567\t海洋モデル_x1b_..., moving\n")
	sh.succeeds("completion", "bash").prints("__start_lull")
}

func TestTabIsSilentWithoutAnAgent(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.completes("show ", ":36")
	hung, err := net.Listen("unix", sh.socket)
	must(t, err)
	defer hung.Close()
	sh.completes("drain ", ":36")
}
