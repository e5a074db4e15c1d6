package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

	"lull/model"
)

func (r *Rollout) isServer() bool {
	return slices.ContainsFunc(r.Servers(), func(server model.Place) bool { return server.Name == r.Host.Name })
}

// deposit has a majority of the servers sync an archive, so that it lasts as long as Consul's
// record of it. If this host is a server, the caller commits its copy.
func (r *Rollout) deposit(ctx context.Context, archive string) error {
	var sending sync.WaitGroup
	defer sending.Wait()
	// One that has just died would keep the admin waiting. Any that is cut short fetches its copy later.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	servers := r.Servers()
	results := make(chan error, len(servers))
	for _, server := range servers {
		if server.Name == r.Host.Name {
			results <- nil
		} else {
			sending.Go(func() { results <- r.ask(ctx, server, revisionsPath, archive, func(io.Reader) error { return nil }) })
		}
	}
	stored, failure := 0, errors.New("no server is known")
	for range servers {
		if err := <-results; err != nil {
			failure = err
		} else if stored++; 2*stored > len(servers) {
			return nil
		}
	}
	return fmt.Errorf(`cannot publish the roles: %w; check "systemctl status lull" there`, failure)
}

// stock has a server fetch each kept revision that it lacks, such as those from before it joined
// or while it was off, until ctx ends.
func (r *Rollout) stock(ctx context.Context) {
	// held has an entry for each revision that has been tried, so that only a first failure is logged.
	held := map[string]bool{}
	for r.isServer() {
		now, pause, kept := r.view(), lookEvery, map[string]bool{}
		for _, revision := range slices.Backward(now.record.Revisions) {
			sound, tried := held[revision.Hash]
			if !sound {
				_, err := r.obtain(ctx, revision.Hash)
				if sound = err == nil; !sound && !tried && ctx.Err() == nil {
					slog.Warn("cannot fetch a copy of a revision yet", "revision", revision.Number, "error", err)
					pause = fetchPause
				}
			}
			kept[revision.Hash] = sound
		}
		if held = kept; !await(ctx, now.news, pause) {
			return
		}
	}
}

// obtain gives the path of a sound copy of a revision.
func (r *Rollout) obtain(ctx context.Context, hash string) (string, error) {
	_, err, _ := r.fetches.Do(hash, func() (any, error) {
		if revisions.Verify(hash) == nil {
			return nil, nil
		}
		return nil, r.fetch(ctx, hash)
	})
	return filepath.Join(revisions.Path(hash), archiveName), err
}

// fetch asks the servers, and then any host, and skips those that are down.
func (r *Rollout) fetch(ctx context.Context, hash string) error {
	hosts, first := r.Catalog.Hosts(ctx)
	sources := r.Servers()
	for _, host := range hosts {
		if host.Away() {
			sources = slices.DeleteFunc(sources, func(server model.Place) bool { return server.Name == host.Name })
		} else if !slices.Contains(sources, host.Place()) {
			sources = append(sources, host.Place())
		}
	}
	for _, source := range sources {
		if source.Name == r.Host.Name {
			continue
		}
		err := r.ask(ctx, source, revisionsPath+hash, "", func(body io.Reader) error { return revisions.Receive(body, hash) })
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return cmp.Or(first, fmt.Errorf("no host but %s is up", r.Host.Name))
}
