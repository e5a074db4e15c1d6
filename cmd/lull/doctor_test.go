package main

import (
	"testing"

	"lull/model"
)

func TestAFaultOfManyHostsIsToldOnce(t *testing.T) {
	fine := model.Check{Name: "clock", Result: model.CheckPassed}
	swap := model.Check{Name: "swap", Result: model.CheckWarning, Detail: "none", Remedy: "add some"}
	criu := model.Check{Name: "criu", Result: model.CheckFailed, Detail: "old", Remedy: "upgrade it"}
	got := faultsTable([]hostChecks{{"desk1", []model.Check{fine}}, {"desk2", []model.Check{fine, swap}}, {"desk3", []model.Check{swap, criu}}}).String()
	if want := "failed   criu  desk3: old; upgrade it\nwarning  swap  desk2, desk3: none; add some\nok       all   desk1: no fault\n"; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}
