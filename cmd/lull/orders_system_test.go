//go:build system

package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

func TestWhoMayDoWhat(t *testing.T) {
	// This stands in for a directory service, so that the machine's own groups are left alone.
	const adminGID = 4242
	bin := t.TempDir()
	getent := "#!/bin/sh\n[ \"$*\" = 'group lull-admin' ] && echo lull-admin:x:4242: || exec /usr/bin/getent \"$@\"\n"
	must(t, os.WriteFile(filepath.Join(bin, "getent"), []byte(getent), 0o755))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	r := newRoom(t)
	owner, stranger, admin := r.as(nobodyID), r.as(daemonID), r.as(daemonID, adminGID)
	for range 3 {
		owner.succeeds("submit", "--", "true")
	}
	for _, line := range []string{"cancel 1", "park 1", "resume 1", "move 1", "hold 1", "release 1", "signal 1 USR1", "alter 1 --time 1h"} {
		stranger.refuses(line, 1, "for its owner, nobody", "lull-admin")
	}
	stranger.refuses("drain desk1", 1, "for admins")
	stranger.refuses("undrain desk1", 1, "for admins")
	stranger.succeeds("show", "--json", "1").printsJSON(`{"state": "queued"}`)
	stranger.refuses("reserve desk1", 1, "for admins")
	stranger.refuses("reserve cancel r1", 1, "for admins")
	stranger.succeeds("reserve", "--json").printsOnly("[]\n")

	admin.succeeds("hold", "1")
	owner.succeeds("hold", "1", "2")
	owner.start("release", "1", "2").exits(1).says("held by daemon; ask an admin").printsOnly("released job 2\n")
	admin.succeeds("release", "1")

	admin.succeeds("submit", "--priority", "5", "--", "true")
	admin.succeeds("alter", "1", "--priority", "5")
	admin.succeeds("alter", "2", "--priority", "5")
	owner.succeeds("alter", "1", "--priority", "6")
	owner.succeeds("alter", "2", "--name", "sea")
	if r.job(1).Favoured || !r.job(2).Favoured || !r.job(4).Favoured {
		t.Error("just the priorities that an admin gave last should count against other owners")
	}
	if groups := r.job(1).Owner.GroupNames; !slices.Equal(groups, []string{"nogroup"}) {
		t.Errorf("the owner's groups are %q", groups)
	}
	stranger.succeeds("jobs", "--user", "daemon", "--json").printsJSON(`[{"id": 4}]`)

	owner.succeeds("cancel", "1")
	admin.succeeds("cancel", "2")
	r.succeeds("cancel", "3")
	stranger.succeeds("jobs", "--all", "--json").printsJSON(
		`[{"reason": "cancelled by nobody"}, {"reason": "cancelled by daemon"}, {"reason": "cancelled by root"}, {"id": 4}]`)
	admin.succeeds("drain", "desk1")
}

func TestHostsAndDrains(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.stopHost["desk3"]()
	r.succeeds("drain", "desk2", "--reason", "new\ndisk").printsOnly(`desk2 is drained: drained by root: new\ndisk` + "\n")
	r.succeeds("hosts", "--json").printsJSON(`[
		{"name": "desk1", "state": "free", "reason": "", "cores": 2, "mem_bytes": 2147483648, "roles": []},
		{"name": "desk2", "state": "drained"}, {"name": "desk3", "state": "down"}, {"name": "head", "cores": 8}]`)
	r.succeeds("hosts").prints(`new\ndisk`, "shut down; last seen")
	r.succeeds("undrain", "desk2").printsOnly("desk2 is free\n")
	r.succeeds("drain", "desk3").prints("when it is back")
	r.refuses("drain desk9", 2, "no host")
	r.refuses("undrain ../jobs/1", 2, "no host")
}

func TestMoveAndParkWaitForTheOutcome(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.succeeds("submit", "--ranks", "4", "--", "true")
	r.refuses("move 1", 1, "it is queued")
	r.startOn(1, "desk1", "desk2")
	r.refuses("move 1 desk2 --to desk9", 2, `no host "desk9"`)
	r.refuses("move 1 desk3", 1, "no part on desk3")
	r.refuses("resume 1", 1, "not parked")
	moveAsked := func(job model.Job) bool { return job.Parts[1].Move != nil }
	parkAsked := func(job model.Job) bool { return job.KeptParked != "" }

	moving := r.start("move", "1", "desk2", "--to", "desk3")
	to := r.awaitJob(1, moveAsked).Parts[1].Move.To
	r.change(1, func(job *model.Job) { save(job, 1) })
	r.change(1, func(job *model.Job) { arrive(job, 1, to) })
	moving.exits(0).printsOnly("job 1 moved, and is running on desk1, desk3\n")

	moving = r.start("move", "1", "desk3")
	r.awaitJob(1, moveAsked)
	r.change(1, func(job *model.Job) {
		job.Parts[1].Move = nil
		job.Note(time.Now(), "no host has room")
	})
	moving.exits(1).says("part 1 of job 1 stayed on desk3: no host has room")

	parking := r.start("park", "--json", "1")
	r.awaitJob(1, parkAsked)
	r.change(1, func(job *model.Job) { save(job, 0) })
	r.change(1, func(job *model.Job) { save(job, 1) })
	parking.exits(0).printsJSON(`{"state": "parked", "moves": 1}`)
	r.succeeds("why", "1").prints("parked by root", "lull resume 1")
	r.succeeds("resume", "--json", "1").printsJSON(`{"kept_parked": false}`)
	r.change(1, func(job *model.Job) {
		arrive(job, 0, "desk1")
		arrive(job, 1, "desk2")
	})

	parking = r.start("park", "1")
	r.awaitJob(1, parkAsked)
	r.change(1, func(job *model.Job) {
		reportPart(job, 0, lifecycle.Report{State: model.PartSuspended, Reason: "it holds a GPU"})
	})
	parking.exits(1).says("was not parked", "it holds a GPU")
}
