package agent

import (
	"testing"

	"lull/model"
)

func TestADetourIsToldOnce(t *testing.T) {
	neighbours := []model.Check{{Name: "interfaces", Result: model.CheckWarning}, {Name: "interfaces", Result: model.CheckFailed}}
	for address, want := range map[model.CheckResult]int{model.CheckWarning: 1, model.CheckPassed: 2} {
		if got := withoutEchoOf([]model.Check{{Name: "address", Result: address}}, neighbours); len(got) != want || got[want-1].Result != model.CheckFailed {
			t.Errorf("with an address that is %s: got %+v", address, got)
		}
	}
}
