package lab

import (
	"strings"
	"testing"
)

func TestUpWaitsForEveryDeskAndSaysWhichIsLate(t *testing.T) {
	const head, desk1 = `{"name":"head","state":"drained"}`, `{"name":"desk1","state":"free"}`
	for hosts, want := range map[string]string{
		`[` + head + `,` + desk1 + `,{"name":"desk2","state":"free"}]`:          "",
		`[` + desk1 + `,{"name":"desk2","state":"drained","reason":"no CRIU"}]`: "desk2 is drained, not free: no CRIU",
		`[` + head + `,` + desk1 + `]`:                                          "desk2 is not among",
		`NAME STATE`:                                                            "cannot read",
	} {
		err := checkFree(hosts, []string{"desk1", "desk2"})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", hosts, err, want)
		}
	}
}
