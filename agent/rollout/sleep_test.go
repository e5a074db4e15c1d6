package rollout

import (
	"context"
	"testing"
	"time"

	"lull/model"
)

// There is no catalog, so a claim of the command would panic.
func TestNoCommandStartsOnAHostThatIsGoingToSleep(t *testing.T) {
	r := &Rollout{Config: Config{Host: model.Host{Name: "desk1"}}, busy: make(chan struct{}, 1), hurried: make(chan struct{}, 1)}
	pause, err := r.Pause()
	if err != nil {
		t.Fatal(err)
	}
	for _, urgent := range []bool{false, true} {
		r.known.errands = []model.Errand{{ID: 1, Hosts: []string{"desk1"}, Now: urgent}}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		r.runErrands(ctx, urgent)
		cancel()
	}
	pause.End()
	if len(r.busy)+len(r.hurried) > 0 {
		t.Error("commands are still held up after the sleep")
	}
}
