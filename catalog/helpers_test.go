//go:build system

package catalog_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/catalog"
	"lull/model"
)

const patience = time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// background runs a task until the returned function is called, or the test ends.
func background(t *testing.T, task func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { task(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// watching collects what a watch calls back with.
func watching[T any](t *testing.T, watch func(context.Context, func(T))) <-chan T {
	seen := make(chan T, 1000)
	background(t, func(ctx context.Context) { watch(ctx, func(value T) { seen <- value }) })
	return seen
}

func next[T any](t *testing.T, values <-chan T) T {
	t.Helper()
	select {
	case value := <-values:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never saw that", what)
		}
	}
}

func pair(cat *catalog.Catalog, key string) *api.KVPair {
	found, _, err := cat.Consul().KV().Get(key, nil)
	return must(found, err)
}

// expire ends the session that holds a key, as its TTL would.
func expire(cat *catalog.Catalog, key string) {
	must(cat.Consul().Session().Destroy(pair(cat, key).Session, nil))
}

func submit(t *testing.T, cat *catalog.Catalog) model.Job {
	return must(cat.CreateJob(t.Context(), func(id model.JobID) model.Job {
		return model.Job{ID: id, Name: "ocean", Submitted: time.Now()}
	}, model.Launch{Script: []byte("#!/bin/sh\n")}))
}

func offerTo(hosts ...string) func(*model.Job) error {
	return func(job *model.Job) error {
		job.Parts = nil
		for _, host := range hosts {
			job.Parts = append(job.Parts, model.Part{State: model.PartWaiting, Target: model.Place{Name: host}})
		}
		return nil
	}
}

func finish(job *model.Job) error {
	job.Parts, job.Ended, job.Outcome = nil, time.Now(), &model.Outcome{State: model.JobDone}
	return nil
}

func idsOf(jobs []model.Job) []model.JobID {
	var ids []model.JobID
	for _, job := range jobs {
		ids = append(ids, job.ID)
	}
	return ids
}
