package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"lull/catalog"
	"lull/model"
)

const (
	// While end commands wait or run, the rounds of offers grow rarer until one of them changes.
	firstRound, rarestRound = time.Second, 30 * time.Second
	// unfitFor is the least time for which a host is not asked again about a job that it lacks something for.
	unfitFor = 10 * time.Minute
	// callsPerOwner bounds what a round spends in vain on one owner's commands, so that it reaches the others'.
	callsPerOwner = 100
	// offerTime allows for a slow directory service and a slow file server.
	offerTime = 25 * time.Second
)

// OfferEndCommands finds a host for each end command that is due, until ctx ends. Every server
// does so, and the hosts' claims settle any race.
func (r *Runner) OfferEndCommands(ctx context.Context, servers func() []model.Place) {
	b := broker{
		hosts: r.catalog.Hosts, servers: servers, offer: r.offerCommand,
		update: func(ctx context.Context, id model.JobID, change func(*model.Job)) error {
			_, err := r.catalog.UpdateCommand(ctx, id, change)
			return err
		},
	}
	news := make(chan []model.DueCommand, 1)
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { r.catalog.WatchDueCommands(ctx, catalog.KeepLatest(news)) })
	var due []model.DueCommand
	var again <-chan time.Time
	for pause := firstRound; ; {
		select {
		case due = <-news:
			pause = firstRound
		case <-again:
			pause = min(2*pause, rarestRound)
		case <-ctx.Done():
			return
		}
		if err := b.round(ctx, due, time.Now()); err != nil && pause == firstRound && ctx.Err() == nil {
			slog.Warn("cannot see to the end commands yet", "error", err)
		}
		if again = nil; len(due) > 0 {
			again = time.After(pause)
		}
	}
}

func (r *Runner) offerCommand(ctx context.Context, host model.Place, due model.DueCommand) (answer verdict) {
	ctx, cancel := context.WithTimeout(ctx, offerTime)
	defer cancel()
	response, err := r.post(ctx, host, endCommandPath, due)
	if err != nil {
		return verdict{Refusal: "it does not answer"}
	}
	defer response.Body.Close()
	if json.NewDecoder(response.Body).Decode(&answer) != nil {
		return verdict{Refusal: "its Lull is too old"}
	}
	return answer
}

// A broker makes the offers of one server.
type broker struct {
	hosts   func(context.Context) ([]model.Host, error)
	servers func() []model.Place
	offer   func(context.Context, model.Place, model.DueCommand) verdict
	update  func(context.Context, model.JobID, func(*model.Job)) error

	waits map[model.JobID]*wait
}

// A wait is what a broker remembers of a command that found no host.
type wait struct {
	since time.Time
	// unfit has the hosts' reasons, and told is the reason in the job's record.
	unfit map[string]string
	told  string
}

// A candidate is a host to which commands are offered, unless it is closed.
type candidate struct {
	model.Place
	closed string
}

// An attempt is what a round has learnt from one owner's commands so far.
type attempt struct {
	// putOff has the reasons of the hosts that would put the rest off too.
	putOff map[string]string
	calls  int
}

func (b *broker) round(ctx context.Context, due []model.DueCommand, now time.Time) error {
	earlier := b.waits
	if b.waits = map[model.JobID]*wait{}; len(due) == 0 {
		return nil
	}
	hosts, err := b.hosts(ctx)
	if err != nil {
		return err
	}
	candidates, attempts := candidatesAmong(hosts, b.servers()), map[uint32]*attempt{}
	for _, command := range due {
		w := earlier[command.Job]
		if w == nil || now.Sub(w.since) > max(unfitFor, now.Sub(command.Since)/2) {
			w = &wait{since: now, unfit: map[string]string{}}
		}
		if b.waits[command.Job] = w; attempts[command.UID] == nil {
			attempts[command.UID] = &attempt{putOff: map[string]string{}}
		}
		var failure string
		if command.Host == "" {
			failure = b.place(ctx, command, candidates, w, attempts[command.UID], now)
		} else {
			failure = b.remind(ctx, command, hosts, now)
		}
		if failure != "" && ctx.Err() == nil {
			attempts[command.UID].calls++
			err = cmp.Or(err, b.update(ctx, command.Job, func(job *model.Job) { job.FinishCommand(command.Host, model.EndCommand{Reason: failure}, now) }))
		}
	}
	return err
}

// remind gives the reason, if the command's host will never report on it.
func (b *broker) remind(ctx context.Context, command model.DueCommand, hosts []model.Host, now time.Time) (failure string) {
	switch i := slices.IndexFunc(hosts, func(host model.Host) bool { return host.Name == command.Host }); {
	case i < 0:
		return command.Host + " was removed while it ran, and it is not run again"
	case !hosts[i].Away():
		b.offer(ctx, hosts[i].Place(), command)
	case now.Sub(command.Since) > model.EndCommandTime:
		return command.Host + " went down while it ran, and it is not run again"
	}
	return ""
}

// place offers the command to each candidate in turn. It gives the reason if the command is to be given up.
func (b *broker) place(ctx context.Context, command model.DueCommand, candidates []candidate, w *wait, owner *attempt, now time.Time) (failure string) {
	var why refusals
	hopeless := true
	for _, host := range candidates {
		if command.OnlyHost != "" && host.Name != command.OnlyHost {
			continue
		}
		if owner.calls >= callsPerOwner {
			return ""
		}
		refusal := cmp.Or(w.unfit[host.Name], host.closed, owner.putOff[host.Name])
		if refusal == "" {
			answer := b.offer(ctx, host.Place, command)
			if refusal = answer.Refusal; refusal == "" {
				return ""
			} else if answer.Unfit {
				w.unfit[host.Name] = refusal
				owner.calls++
			} else {
				owner.putOff[host.Name] = refusal
			}
		}
		why.add(host.Name, refusal)
		hopeless = hopeless && w.unfit[host.Name] != ""
	}
	switch {
	case why.count == 0:
		return "no member that has its directory is left"
	case hopeless:
		return "no host can run it " + why.String()
	case now.Sub(command.Since) > model.EndCommandPatience:
		return "no host took it in a week " + why.String()
	}
	reason := "it waits for a server, or a free desk " + why.String()
	if command.OnlyHost != "" {
		reason = "it waits for the one host that has its directory " + why.String()
	}
	if reason != w.told {
		if owner.calls++; b.update(ctx, command.Job, func(job *model.Job) { job.ExplainCommand(reason) }) == nil {
			w.told = reason
		}
	}
	return ""
}

// candidatesAmong has the servers, where no one is likely to sit down, and then the desks.
func candidatesAmong(hosts []model.Host, servers []model.Place) []candidate {
	var first, desks []candidate
	for _, host := range hosts {
		c := candidate{Place: host.Place()}
		isServer := slices.ContainsFunc(servers, func(server model.Place) bool { return server.Name == host.Name })
		if host.Away() || !isServer && !host.TakesJobs() {
			c.closed = "it is " + string(host.State)
		}
		if isServer {
			first = append(first, c)
		} else if host.Offer.Cores > 0 {
			desks = append(desks, c)
		}
	}
	return append(first, desks...)
}

// refusals has the first few of the hosts' reasons, and counts them all.
type refusals struct {
	shown []string
	count int
}

func (r *refusals) add(host, reason string) {
	if r.count++; r.count <= 2 {
		r.shown = append(r.shown, host+": "+reason)
	}
}

func (r *refusals) String() string {
	if more := r.count - len(r.shown); more > 0 {
		return fmt.Sprintf("(%s; and %d more)", strings.Join(r.shown, "; "), more)
	}
	return "(" + strings.Join(r.shown, "; ") + ")"
}
