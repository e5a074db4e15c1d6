package agent

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"lull/agent/runner"
	"lull/api"
	"lull/host/facts"
	"lull/migrate"
	"lull/migrate/pod"
	"lull/model"
	"lull/model/lifecycle"
)

const awayPath = "/var/lib/lull/away.json"

// desk does the work of "lull here" and "lull away".
type desk struct{ *agent }

func (d desk) Show() (api.Desk, error) {
	host, _ := d.status.record(d.runner.Working())
	now := d.status.known()
	view := api.Desk{
		Host: d.member.Name, State: host.State, Reason: host.Reason, Jobs: []api.DeskJob{}, Away: []api.Away{},
		Roles: append([]string{}, now.roles.Roles...), Converging: now.roles.Converging, MaxAwaySeconds: d.config.MaxAway.Seconds(),
		IdleAfterSeconds: d.config.IdleAfter.Seconds(), IdleAfterLogoutSeconds: d.config.IdleAfterLogout.Seconds(),
	}
	for _, order := range now.away {
		view.Away = append(view.Away, api.Away{User: order.User, Until: order.Until})
	}
	guests, err := d.runner.Guests()
	for _, guest := range guests {
		if job := deskJob(guest); job.State != api.DeskJobSaved || job.DiskBytes > 0 {
			view.Jobs = append(view.Jobs, job)
		}
	}
	view.Jobs = append(view.Jobs, deskEndCommands()...)
	return view, err
}

// deskEndCommands lists them as jobs, since they too hold memory here.
func deskEndCommands() (commands []api.DeskJob) {
	for _, p := range pod.All() {
		if !p.IsEndCommand() {
			continue
		}
		spec, err := p.Spec()
		if err != nil {
			continue // it is about to be removed
		}
		command := api.DeskJob{ID: p.Job(), Name: "(end command)", Owner: spec.Owner.Name, State: api.DeskJobRunning, MemBytes: p.RoughBytes()}
		if p.IsFrozen() {
			command.State = api.DeskJobFrozen
		}
		commands = append(commands, command)
	}
	return commands
}

func deskJob(guest runner.Guest) api.DeskJob {
	job := api.DeskJob{
		ID: guest.Job.ID, Name: guest.Job.Name, Owner: guest.Job.Owner.Name, State: api.DeskJobRunning,
		MemBytes: guest.MemBytes, DiskBytes: facts.BytesIn(filepath.Join(migrate.ImagesDir, string(guest.Pod))),
	}
	if guest.Job.IsWorker() {
		job.ID = guest.Job.Origin()
	}
	switch {
	case guest.Phase == lifecycle.Absent:
		job.State, job.MemBytes = api.DeskJobSaved, 0
	case guest.Phase == lifecycle.Arriving || guest.Phase == lifecycle.Claiming:
		job.State = api.DeskJobArriving
	case guest.Phase == lifecycle.Saving:
		job.State = api.DeskJobSaving
	case guest.Pod.IsFrozen():
		job.State = api.DeskJobFrozen
	}
	if job.State != api.DeskJobSaved && job.MemBytes == 0 {
		job.MemBytes = guest.Pod.RoughBytes() // it has yet to be measured
	}
	return job
}

func (d desk) Seats(uid uint32) bool {
	now := d.status.known().desk
	return now != nil && slices.Contains(strings.Fields(now.Seated), strconv.FormatUint(uint64(uid), 10))
}

func (d desk) MaxAway() time.Duration { return d.config.MaxAway }

func (d desk) KeepAway(uid uint32, name string, length time.Duration) error {
	slog.Info("asked to keep away", "user", name, "for", length)
	return d.away.Keep(uid, name, length)
}

func (d desk) EndAway(of func(uid uint32) bool) error { return d.away.End(of) }

func (d desk) DoctorOf(ctx context.Context, host model.Host) []model.Check {
	return d.checkup.ChecksOf(ctx, host, api.DoctorTime)
}
