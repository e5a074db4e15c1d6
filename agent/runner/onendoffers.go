package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"lull/catalog"
	"lull/model"
)

const (
	// While end commands wait or run, the rounds of offers grow rarer until one of them changes.
	firstRound, rarestRound = time.Second, 30 * time.Second
	// unfitFor is how long a host is not asked again about a job that it lacks something for.
	unfitFor = 10 * time.Minute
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

// A refuser is a host that has put an owner off in this round, and would do so for their other jobs too.
type refuser struct {
	host string
	uid  uint32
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
	refusals := map[refuser]string{}
	for _, command := range due {
		w := earlier[command.Job]
		if w == nil || now.Sub(w.since) > unfitFor {
			w = &wait{since: now, unfit: map[string]string{}}
		}
		var failure string
		if b.waits[command.Job] = w; command.Host == "" {
			failure = b.place(ctx, command, hosts, w, refusals, now)
		} else {
			failure = b.remind(ctx, command, hosts, now)
		}
		if failure != "" && ctx.Err() == nil {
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

// place offers the command to the servers, where no one is likely to sit down, and then to the
// free desks. It gives the reason if the command is to be given up.
func (b *broker) place(ctx context.Context, command model.DueCommand, hosts []model.Host, w *wait, refusals map[refuser]string, now time.Time) (failure string) {
	servers, desks := b.candidates(command, hosts)
	var why []string
	for i, host := range slices.Concat(servers, desks) {
		putOff := refuser{host.Name, command.UID}
		refusal := cmp.Or(w.unfit[host.Name], refusals[putOff])
		switch {
		case refusal != "":
		case host.Away() || i >= len(servers) && !host.TakesJobs():
			refusal = "it is " + string(host.State)
		default:
			answer := b.offer(ctx, host.Place(), command)
			if refusal = answer.Refusal; refusal == "" {
				return ""
			} else if answer.Unfit {
				w.unfit[host.Name] = refusal
			} else {
				refusals[putOff] = refusal
			}
		}
		why = append(why, host.Name+": "+refusal)
	}
	switch {
	case len(why) == 0:
		return "no member that has its directory is left"
	case !slices.ContainsFunc(slices.Concat(servers, desks), func(host model.Host) bool { return w.unfit[host.Name] == "" }):
		return "no host can run it " + inBrief(why)
	case now.Sub(command.Since) > model.EndCommandPatience:
		return "no host took it in a week " + inBrief(why)
	}
	reason := "it waits for a server, or a free desk " + inBrief(why)
	if command.OnlyHost != "" {
		reason = "it waits for the one host that has its directory " + inBrief(why)
	}
	if reason != w.told && b.update(ctx, command.Job, func(job *model.Job) { job.ExplainCommand(reason) }) == nil {
		w.told = reason
	}
	return ""
}

func (b *broker) candidates(command model.DueCommand, hosts []model.Host) (servers, desks []model.Host) {
	places := b.servers()
	for _, host := range hosts {
		switch {
		case command.OnlyHost != "" && host.Name != command.OnlyHost:
		case slices.ContainsFunc(places, func(server model.Place) bool { return server.Name == host.Name }):
			servers = append(servers, host)
		case host.Offer.Cores > 0:
			desks = append(desks, host)
		}
	}
	return servers, desks
}

func inBrief(reasons []string) string {
	switch len(reasons) {
	case 1:
		return fmt.Sprintf("(%s)", reasons[0])
	case 2:
		return fmt.Sprintf("(%s; %s)", reasons[0], reasons[1])
	}
	return fmt.Sprintf("(%s; %s; and %d more)", reasons[0], reasons[1], len(reasons)-2)
}
