package agent

import (
	"strings"
	"testing"

	"lull/agent/rollout"
	"lull/host/away"
	"lull/host/presence"
	"lull/model"
)

func TestWhatKeepsEndCommandsOffAServerThatTakesNoJobs(t *testing.T) {
	for story, c := range map[string]struct {
		conditions
		want string
	}{
		"a login over ssh":     {conditions{desk: &presence.Status{InUse: true, Reason: "ada is active", LoggedIn: "1000"}}, ""},
		"a person at the desk": {conditions{desk: &presence.Status{InUse: true, Reason: "ada is active", Seated: "1000"}}, "ada is active"},
		"an idle desk":         {conditions{desk: &presence.Status{Seated: "1000"}}, ""},
		"lull away":            {conditions{desk: &presence.Status{}, away: []away.Order{{User: "ada"}}}, "ada keeps Lull away"},
		"a drain":              {conditions{desk: &presence.Status{}, drain: new("drained by root")}, "drained by root"},
	} {
		s, got := newStatus(Config{}, model.Host{}), "nothing was told"
		s.onDesk = func(rollout.Desk) {}
		s.onTaken = func(reason string) { got = s.obstacleToEndCommands(true, reason) }
		s.change(func(now *conditions) { *now = c.conditions })
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("with %s, the obstacle is %q", story, got)
		}
	}
}
