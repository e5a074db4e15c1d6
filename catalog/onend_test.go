//go:build system

package catalog_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/catalog"
	"lull/catalog/consultest"
	"lull/model"
)

func TestEndCommandsFallDueAndAreClaimedOnce(t *testing.T) {
	t.Parallel()
	consul := consultest.Start(t)
	cat, ctx := consul.Catalog("head"), t.Context()
	expectDue := func(want ...string) {
		t.Helper()
		var hosts []string
		for _, due := range must(cat.DueCommands(ctx)) {
			hosts = append(hosts, due.Host)
		}
		if fmt.Sprintf("%q", hosts) != fmt.Sprintf("%q", want) {
			t.Fatalf("the due commands are on %q, want %q", hosts, want)
		}
	}
	create := func(series *model.Series) model.JobID {
		job := model.Job{Series: series, OnEnd: &model.EndCommand{State: model.JobQueued}}
		return must(cat.CreateJob(ctx, job.Numbered, model.Launch{OnEnd: []byte("true")})).ID
	}
	claim := func(job *model.Job) { job.ClaimCommand("head", time.Now()) }
	report := func(job *model.Job) { job.FinishCommand(job.OnEnd.Host, model.EndCommand{}, time.Now()) }
	next(t, watching(t, cat.WatchDueCommands))

	id := create(nil)
	expectDue()
	must(cat.UpdateJob(ctx, id, finish))
	expectDue("")
	must(cat.Launch(ctx, id))
	var claims sync.WaitGroup
	var winners atomic.Int32
	for i := range 8 {
		claims.Go(func() {
			host := fmt.Sprint("desk", i)
			if must(consul.Catalog(host).UpdateCommand(ctx, id, func(job *model.Job) { job.ClaimCommand(host, time.Now()) })).CommandRunsOn(host) {
				winners.Add(1)
			}
		})
	}
	claims.Wait()
	if _, err := cat.Launch(ctx, id); winners.Load() != 1 || !errors.Is(err, catalog.ErrNotFound) {
		t.Errorf("%d hosts have it, and reading the launch gives %v", winners.Load(), err)
	}
	must(cat.UpdateCommand(ctx, id, report))
	expectDue()

	// A release that knows of no end commands rewrites a record without one.
	id = create(nil)
	stripped := must(cat.UpdateJob(ctx, id, finish))
	stripped.OnEnd = nil
	must(cat.Consul().KV().Put(&api.KVPair{Key: fmt.Sprintf("lull/ended/%012d", id), Value: must(json.Marshal(stripped))}, nil))
	must(cat.UpdateCommand(ctx, id, claim))
	expectDue()

	// A farm is retried just as its command begins, and ends again before that does.
	farm := must(cat.UpdateJob(ctx, create(&model.Series{Farm: &model.Farm{}}), finish))
	must(cat.UpdateCommand(ctx, farm.ID, claim))
	check(t, cat.Reopen(ctx, farm))
	farm = must(cat.UpdateJob(ctx, farm.ID, finish))
	expectDue("head")
	must(cat.UpdateCommand(ctx, farm.ID, report))
	expectDue("")
	check(t, cat.Reopen(ctx, farm))
	expectDue()

	must(cat.UpdateJob(ctx, farm.ID, finish))
	must(cat.Consul().KV().DeleteTree("lull/ended/", nil))
	must(cat.UpdateCommand(ctx, farm.ID, claim))
	expectDue()
}
