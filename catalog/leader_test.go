//go:build system

package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"lull/catalog"
	"lull/catalog/consultest"
	"lull/model"
)

type term struct {
	*catalog.Leader
	ended <-chan struct{}
}

func lead(t *testing.T, cat *catalog.Catalog) (terms chan term, stop func()) {
	terms = make(chan term, 100)
	return terms, background(t, func(ctx context.Context) {
		cat.Lead(ctx, func(ctx context.Context, leader *catalog.Leader) {
			terms <- term{leader, ctx.Done()}
			<-ctx.Done()
		})
	})
}

func TestOnePlannerAtATime(t *testing.T) {
	t.Parallel()
	consul := consultest.Start(t)
	head, desk := consul.Catalog("head"), consul.Catalog("desk1")
	holdAsDeadAgent(t, head, "lull/planner", "head")
	deskTerms, stopDesk := lead(t, desk)
	headTerms, stopHead := lead(t, head)

	// The restarted head frees its old lock, and either host may win it.
	winner, stopWinner, successorTerms := "head", stopHead, deskTerms
	eventually(t, "one leads", func() bool { return len(headTerms)+len(deskTerms) > 0 })
	if len(deskTerms) > 0 {
		winner, stopWinner, successorTerms = "desk1", stopDesk, headTerms
	}
	if got := must(head.Planner(t.Context())); got != winner || len(successorTerms) > 0 {
		t.Fatalf("the planner is %q, want only %q", got, winner)
	}
	stopWinner()
	if got := must(head.Planner(t.Context())); got == winner {
		t.Error("the lock was not released")
	}
	next(t, successorTerms)
}

func TestCommitChecksTheRecordAndTheLock(t *testing.T) {
	t.Parallel()
	consul, ctx := consultest.Start(t), t.Context()
	cat := consul.Catalog("head")
	terms, _ := lead(t, cat)
	first := next(t, terms)

	queued := submit(t, cat)
	plan := queued.Clone()
	var hosts []string
	for i := range model.MaxHosts {
		hosts = append(hosts, fmt.Sprint("desk", i))
	}
	check(t, offerTo(hosts...)(&plan))
	placed := must(first.Commit(ctx, queued, plan))
	if stored := must(cat.Job(ctx, queued.ID)); stored.Revision != placed.Revision || len(stored.Parts) != model.MaxHosts {
		t.Errorf("committed revision %d, stored %+v", placed.Revision, stored)
	}
	if got := next(t, watching(t, consul.Catalog("desk59").WatchAssignments)); len(got) != 1 {
		t.Errorf("the last host is assigned %v", got)
	}
	if _, err := first.Commit(ctx, queued, plan); !errors.Is(err, catalog.ErrConflict) {
		t.Errorf("a stale commit gave %v", err)
	}
	if same := must(first.Commit(ctx, placed, placed)); same.Revision != placed.Revision {
		t.Error("an unchanged job was written")
	}

	expire(cat, "lull/planner")
	next(t, first.ended)
	second := next(t, terms)
	plan = placed.Clone()
	check(t, finish(&plan))
	if _, err := first.Commit(ctx, placed, plan); !errors.Is(err, catalog.ErrDeposed) {
		t.Errorf("a deposed planner's commit gave %v", err)
	}
	must(second.Commit(ctx, placed, plan))
	if _, err := second.Commit(ctx, placed, placed); !errors.Is(err, catalog.ErrConflict) {
		t.Errorf("a commit to an archived job gave %v", err)
	}
}

func TestTermEndsInAnOutageAndAnotherFollows(t *testing.T) {
	t.Parallel()
	consul := consultest.Start(t)
	terms, _ := lead(t, consul.Catalog("head"))
	first := next(t, terms)
	consul.Stop()
	next(t, first.ended)
	consul.Resume()
	next(t, terms)
}
