package main

import (
	"strings"
	"testing"
	"time"

	"lull/api"
	"lull/model"
)

func TestHereSpeaksPlainly(t *testing.T) {
	var out strings.Builder
	desk := api.Desk{
		Host: "desk1", State: model.HostInUse, Reason: "ada is active on seat0", Converging: "it is applying revision 3",
		IdleAfterSeconds: 900, IdleAfterLogoutSeconds: 60, MaxAwaySeconds: 7200, Jobs: []api.DeskJob{
			{ID: 41, Name: "sea\x1b[2J", Owner: "bob", State: api.DeskJobFrozen, MemBytes: 3 << 29},
			{ID: 42, Name: "ice", Owner: "bob", State: api.DeskJobSaved, DiskBytes: 1 << 30},
		},
	}
	expect := func(phrases ...string) {
		t.Helper()
		out.Reset()
		if err := (&cli{stdout: &out}).reportTables(desk, deskTables(desk)...); err != nil {
			t.Fatal(err)
		}
		for _, phrase := range phrases {
			if !strings.Contains(out.String(), phrase) {
				t.Errorf("want %q in:\n%s", phrase, &out)
			}
		}
	}
	expect("desk1 is in use", "Why: ada is active", `sea\x1b[2J`, "1.5G", "frozen (uses no CPU)", "saved (uses only disk)", "applying revision 3", "15m after", "machine for 2h")
	desk.Away, desk.MaxAwaySeconds = []api.Away{{User: "ada", Until: time.Date(2030, 1, 1, 14, 0, 0, 0, time.Local)}}, 0
	if expect("until 2030-01-01 14:00:00, as ada asked"); strings.Contains(out.String(), "lull away") {
		t.Errorf("it offers what max_away forbids:\n%s", &out)
	}
}
