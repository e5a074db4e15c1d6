package runner

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"

	"lull/migrate"
	"lull/migrate/pod"
	"lull/model"
)

const (
	endCommandPath = "/v1/end-commands"
	// End commands are booked no cores, so a host takes only a few at once.
	commandsPerHost, commandsPerOwner = 8, 2
)

// A verdict answers the offer of an end command. The zero one takes it.
type verdict struct {
	Refusal string `json:"refusal,omitempty"`
	// Unfit is set if the host lacks something that this job needs. Otherwise it may take it later.
	Unfit bool `json:"unfit,omitempty"`
}

// A commandOffer is one that this host could take, if it is free and has room.
type commandOffer struct {
	model.DueCommand
	refusal chan string
}

// considerCommand answers a server. The offer of one that already runs here is a reminder, after
// which the host owns up if a crash has lost it.
func (r *Runner) considerCommand(ctx context.Context, w http.ResponseWriter, due model.DueCommand) {
	_ = json.NewEncoder(w).Encode(r.judgeCommand(ctx, due)) // a server that has gone asks again
}

func (r *Runner) judgeCommand(ctx context.Context, due model.DueCommand) verdict {
	if due.Host == "" {
		job, err := r.catalog.UpdateCommand(ctx, due.Job, func(*model.Job) {})
		if err != nil {
			return verdict{Refusal: oneLine(err)}
		} else if job.DueCommand() == nil {
			return verdict{}
		} else if err := migrate.CheckFit(ctx, job); err != nil {
			return misfit(err)
		}
	}
	offer := commandOffer{due, make(chan string, 1)}
	select {
	case r.commandOffers <- offer:
		return verdict{Refusal: <-offer.refusal}
	case <-ctx.Done():
		return verdict{Refusal: "its agent is not ready"}
	}
}

// misfit leaves a host in the running if its file server is only slow.
func misfit(err error) verdict {
	return verdict{Refusal: oneLine(err), Unfit: !errors.Is(err, context.DeadlineExceeded)}
}

// BarEndCommands says why none may run here, or nothing if they may. Each has been told to freeze by the time it returns.
func (r *Runner) BarEndCommands(obstacle string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.barred == "" && obstacle != "" {
		for id := range r.commands {
			_ = pod.OfEndCommand(id).Freeze() // one that has no pod yet starts frozen
		}
	}
	r.barred = obstacle
}

// RunEndCommands adopts those that an earlier agent left, and takes offers until ctx ends.
func (r *Runner) RunEndCommands(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	take := func(due model.DueCommand) string {
		isNew, refusal := r.bookCommand(due)
		if isNew {
			running.Go(func() {
				defer r.unbookCommand(due.Job)
				endCommand{r, due.Job, pod.OfEndCommand(due.Job)}.seeThrough(ctx, due.Host == "")
			})
		}
		return refusal
	}
	for _, p := range pod.All() {
		if p.IsEndCommand() {
			spec, _ := p.Spec() // one that has none is about to be removed
			take(model.DueCommand{Job: p.Job(), UID: spec.Owner.UID, Host: r.machine.Place.Name})
		}
	}
	for {
		select {
		case offer := <-r.commandOffers:
			offer.refusal <- take(offer.DueCommand)
		case <-ctx.Done():
			return
		}
	}
}

func (r *Runner) bookCommand(due model.DueCommand) (isNew bool, refusal string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, booked := r.commands[due.Job]; booked {
		return false, ""
	}
	owners := 0
	for _, uid := range r.commands {
		if uid == due.UID {
			owners++
		}
	}
	switch {
	case due.Host != "":
	case r.barred != "":
		return false, r.barred
	case r.loads[due.Job].Working:
		// A job can be cancelled while a part arrives, and a host has room for only one network of each job.
		return false, "it is still clearing the job away"
	case len(r.commands) >= commandsPerHost || owners >= commandsPerOwner:
		return false, "it is busy with other end commands"
	}
	r.commands[due.Job] = due.UID
	r.changed()
	return true, ""
}

func (r *Runner) unbookCommand(id model.JobID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.commands, id)
	r.changed()
}
