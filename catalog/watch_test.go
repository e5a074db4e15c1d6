//go:build system

package catalog_test

import (
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/consul/api"

	"lull/catalog"
	"lull/catalog/consultest"
	"lull/model"
)

// A tally counts what Consul sends one catalog.
type tally struct {
	http.RoundTripper
	bytes atomic.Int64
}

func tallied(consul *consultest.Server, node string) (*catalog.Catalog, *tally) {
	t := new(tally)
	through := func(transport *http.Transport) http.RoundTripper { t.RoundTripper = transport; return t }
	return must(catalog.Open(catalog.Config{Socket: consul.Socket, Node: node, Through: through})), t
}

func (t *tally) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(response.Body, t), response.Body}
	}
	return response, err
}

func (t *tally) Write(data []byte) (int, error) {
	t.bytes.Add(int64(len(data)))
	return len(data), nil
}

func TestManyHostsAreFollowedWithoutReadingThemAll(t *testing.T) {
	t.Parallel()
	const count, reasonBytes = 120, 4000
	consul := consultest.Start(t)
	writer := consul.Catalog("head")
	store := func(name, reason string) {
		value := fmt.Sprintf(`{"name":%q,"state":"asleep","reason":%q}`, name, strings.Repeat(reason, reasonBytes))
		must(writer.Consul().KV().Put(&api.KVPair{Key: "lull/hosts/" + name, Value: []byte(value)}, nil))
	}
	cat, traffic := tallied(consul, "head")
	seen := watching(t, cat.WatchHosts)
	// While hosts are only added or changed, none that was shown may go missing.
	var shown []model.Host
	catchUp := func(mayShrink bool) {
		t.Helper()
		for want := must(writer.Hosts(t.Context())); !reflect.DeepEqual(shown, want); {
			before := shown
			shown = next(t, seen)
			for _, host := range before {
				if !mayShrink && !slices.ContainsFunc(shown, func(h model.Host) bool { return h.Name == host.Name }) {
					t.Fatal(host.Name, "went missing")
				}
			}
		}
	}
	for i := range count {
		store(fmt.Sprint("desk", i+1), "a")
	}
	catchUp(false)

	// The first name is also the beginning of many others.
	traffic.bytes.Store(0)
	for _, name := range []string{"desk1", "desk57", "desk115", "annex"} {
		store(name, "b")
		catchUp(false)
	}
	if bytes := traffic.bytes.Load(); bytes > 2*count*reasonBytes {
		t.Errorf("four changes took %d bytes", bytes)
	}
	for _, prefix := range []string{"desk11", "desk"} {
		must(writer.Consul().KV().DeleteTree("lull/hosts/"+prefix, nil))
		catchUp(true)
	}
	store("desk1", "c")
	catchUp(false)
}

func TestAHostsWatchesSleepThroughOtherWrites(t *testing.T) {
	t.Parallel()
	consul := consultest.Start(t)
	cat := consul.Catalog("desk1")
	next(t, watching(t, cat.WatchDrain))
	next(t, watching(t, cat.WatchStrikes))
	next(t, watching(t, cat.WatchRollout))
	next(t, watching(t, cat.WatchRestoration))
	if errands, ids := next(t, watching(t, cat.WatchErrands)), next(t, watching(t, cat.WatchAssignments)); len(errands)+len(ids) > 0 {
		t.Errorf("a new cluster has the errands %v and the assignments %v", errands, ids)
	}
	// A watch ends when the index of what it covers passes the one that it has.
	job := submit(t, cat)
	for _, watched := range []string{"drains/desk1", "strikes/desk1", "rollout", "restoration", "errands", "assignments/desk1/"} {
		_, meta, err := cat.Consul().KV().List("lull/"+watched, nil)
		if check(t, err); meta.LastIndex >= job.Revision {
			t.Errorf("a submission would end the watch of %s", watched)
		}
	}
}

func TestRosterIsFetchedOnlyWhenItHasChanged(t *testing.T) {
	t.Parallel()
	consul := consultest.Start(t)
	admin := catalog.Admin{Catalog: consul.Catalog("head")}
	cat, traffic := tallied(consul, "desk1")
	reader := cat.RosterReader()
	read := func() (roster catalog.Roster, bytes int64) {
		traffic.bytes.Store(0)
		return must(reader.Read(t.Context())), traffic.bytes.Load()
	}
	for _, key := range []string{"first", "second"} {
		want := must(admin.UpdateRoster(t.Context(), func(roster *catalog.Roster) error {
			roster.Revoke(key, strings.Repeat("proof", 1000))
			return nil
		}))
		changed, _ := read()
		again, bytes := read()
		if !reflect.DeepEqual(changed, want) || !reflect.DeepEqual(again, want) || bytes > 100 {
			t.Errorf("read %d and %d revocations of %d, the second time in %d bytes", len(changed.Revoked), len(again.Revoked), len(want.Revoked), bytes)
		}
	}
}
