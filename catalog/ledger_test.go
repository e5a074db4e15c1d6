//go:build system

package catalog_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"lull/catalog"
	"lull/catalog/consultest"
	"lull/model"
	"lull/model/history"
)

// ranFor ends a new job of one core, which has run for so many hours since the start of 2027.
func ranFor(t *testing.T, cat *catalog.Catalog, user string, hours int64) {
	must(cat.UpdateJob(t.Context(), submit(t, cat).ID, func(job *model.Job) error {
		_ = finish(job)
		job.Owner.Name, job.Request, job.Started = user, model.Request{Ranks: 1, Threads: 1}, time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
		job.Parts = []model.Part{{State: model.PartEnded}}
		job.Meter.Runs = []model.Run{{From: job.Started.UnixMilli(), Length: hours * 3600_000}}
		return nil
	}))
}

func used(t *testing.T, cat *catalog.Catalog) string {
	w := history.Window{From: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Until: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	var lines []string
	for line, sum := range w.Sums(must(cat.Books(t.Context(), w.From, w.Until)), w.Until) {
		lines = append(lines, fmt.Sprintf("%s %.0fh %d", line.User, sum.CoreSeconds/3600, sum.Jobs))
	}
	slices.Sort(lines)
	return fmt.Sprint(lines)
}

// A dyingLink carries so many requests, and loses the answer to the last.
type dyingLink struct {
	next http.RoundTripper
	left int
}

func (l *dyingLink) RoundTrip(r *http.Request) (*http.Response, error) {
	if l.left--; l.left < 0 {
		return nil, errors.New("the host has died")
	}
	response, err := l.next.RoundTrip(r)
	if err == nil && l.left == 0 {
		return nil, errors.Join(errors.New("the host has died"), response.Body.Close())
	}
	return response, err
}

func TestUseOutlivesItsJobsWhereverThePlannerDies(t *testing.T) {
	t.Parallel()
	consul, ctx, link := consultest.Start(t), t.Context(), &dyingLink{}
	cat := consul.Catalog("desk1")
	dying := must(catalog.Open(catalog.Config{Socket: consul.Socket, Node: "head", Through: func(next *http.Transport) http.RoundTripper {
		link.next = next
		return link
	}}))
	want := ""
	for round, finished := 1, false; !finished; round++ {
		ranFor(t, cat, "ada", 30)
		ranFor(t, cat, "../b b", 1)
		link.left = round
		finished = dying.Prune(ctx, 1) == nil
		want = fmt.Sprintf("[../b b %dh %[1]d ada %dh %[1]d]", round, 30*round)
		if got := used(t, cat); got != want {
			t.Fatalf("after a death at request %d, the use is %s, not %s", round, got, want)
		}
		if round%2 == 0 {
			check(t, cat.Import(ctx, must(cat.Export(ctx))))
		}
		check(t, cat.BookOlder(ctx, 1))
		if got := used(t, cat); got != want {
			t.Fatalf("with the next planner after request %d, the use is %s, not %s", round, got, want)
		}
	}
	if kept := must(cat.EndedJobs(ctx, 100)); len(kept) != 1 {
		t.Errorf("%d jobs are kept", len(kept))
	}
}

func TestTheLedgerKeepsItsLastDays(t *testing.T) {
	t.Parallel()
	cat, ctx := consultest.Start(t).Catalog("desk1"), t.Context()
	ranFor(t, cat, "ada", 3*24)
	check(t, cat.BookOlder(ctx, 0))
	check(t, cat.KeepLedgerDays(ctx, 2, time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)))
	if got := used(t, cat); got != "[ada 48h 0]" {
		t.Errorf("got %s", got)
	}
}

func TestAClockThatIsFarAheadPushesNoRealDayOutOfTheLedger(t *testing.T) {
	t.Parallel()
	cat, ctx := consultest.Start(t).Catalog("desk1"), t.Context()
	// It ended on its second day, by a clock that showed the tenth.
	ranFor(t, cat, "ada", 10*24)
	check(t, cat.BookOlder(ctx, 0))
	check(t, cat.KeepLedgerDays(ctx, 3, time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)))
	if got := used(t, cat); got != "[ada 120h 1]" {
		t.Errorf("the two real days and three others should be left; got %s", got)
	}
}
