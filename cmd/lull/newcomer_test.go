//go:build linux

package main

import (
	"strings"
	"testing"

	"lull/api"
	"lull/model"
)

func TestAwayTakesWhatAStudentWouldSay(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.answer(awkwardAnswers())
	for _, line := range []string{"away 2 hours", "away 90min", "away 1.5 Hrs", "away end"} {
		sh.succeeds(strings.Fields(line)...)
	}
	sh.refuses("away 0 minutes", 2, "under a second")
	sh.refuses("away 2 months", 2, "such as 2h")
}

func TestOnlyATerminalGetsRemarksAndTheyAreWrapped(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.answer(map[string]any{"hosts": pageOf[api.Host]()})
	want := "lull: no host meets that;\n      \"lull hosts NAME\" shows the facts\n      of one\n"
	if got := sh.onTerminal(40, "hosts --needs gpus>0"); !strings.HasPrefix(got, want) {
		t.Errorf("want %q at the start of %q", want, got)
	}
	if piped := sh.succeeds("hosts", "--needs", "gpus>0"); piped.stderr.String() != "" {
		t.Errorf("want no remark from %s", piped)
	}
}

func TestAPlanOnATerminalFoldsHostsThatDifferOnlyInName(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("site.yaml", "[]")
	preview := func(host, diff string) (p model.Preview) {
		p.Host = host
		p.Add(model.ResourceResult{ID: "file:/etc/motd", State: model.ResourceChanged, Changes: []string{"create"}, Diff: diff})
		return p
	}
	sh.answer(map[string]any{"roles/preview": []model.Preview{preview("desk1", "+I am desk1"), preview("desk2", "+I am desk2"), preview("head", "+I serve")}})
	shown := sh.onTerminal(80, "roles plan "+sh.dir)
	if !containsAll(shown, []string{"desk1 (and desk2, each with its own name):\n", "+I am desk1", "\nhead:\n", "+I serve"}) || strings.Contains(shown, "+I am desk2") {
		t.Errorf("the plan is\n%s", shown)
	}
	sh.succeeds("roles", "plan", ".").prints("desk2:\n", "+I am desk2")
}
