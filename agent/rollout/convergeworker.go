package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"lull/converge"
	"lull/converge/resource"
	"lull/converge/site"
	"lull/model"
	"lull/model/needs"
)

// A remoteGate is the worker's end of the gate.
type remoteGate struct {
	group     string
	questions *json.Encoder
	answers   chan string
}

func (g remoteGate) Begin() string { return g.ask(message{Begin: true, Group: g.group}) }

func (g remoteGate) Clear(disruptive bool, replaces []string) string {
	return g.ask(message{Clear: true, Disruptive: disruptive, Replaces: replaces})
}

func (g remoteGate) ask(question message) string {
	if g.questions.Encode(question) == nil {
		if wait, answered := <-g.answers; answered {
			return wait
		}
	}
	return resource.ErrYielded.Error()
}

func serveAssignment() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	input := json.NewDecoder(os.Stdin)
	var job assignment
	if err := input.Decode(&job); err != nil {
		return err
	}
	g, yield := remoteGate{questions: json.NewEncoder(os.Stdout), answers: make(chan string, 1)}, make(chan struct{})
	go func() {
		defer close(g.answers)
		defer close(yield)
		for wait := ""; input.Decode(&wait) == nil; {
			g.answers <- wait
		}
	}()
	var result report
	roles, archive, err := readArchive(job.Archive)
	var plan *site.Plan
	if err == nil {
		defer archive.Close()
		plan, err = roles.Plan(needs.ForRoles(job.Host))
	}
	if err == nil {
		options := converge.Options{StateDir: converge.StateDir, DryRun: job.DryRun, Yield: yield, AptPatience: resource.LockLimit}
		if result.Group, g.group = plan.Group(), plan.Group(); !job.DryRun {
			options.Gate = g
		}
		result.Convergence, err = converge.Run(ctx, plan, options)
	}
	if errors.Is(err, converge.ErrBusy) {
		result.Stopped = err.Error()
		result.Add(model.ResourceResult{ID: "roles", State: model.ResourceWaiting, Reason: result.Stopped})
	} else if err != nil {
		result.Problem = err.Error()
	}
	return g.questions.Encode(message{Report: &result})
}
