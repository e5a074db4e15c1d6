package farm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"lull/model"
	"lull/model/clock"
)

const (
	// copyPatience is how long a copy may be silent before another host is tried, and slowestCopy its least bytes a second.
	copyPatience = 5 * time.Second
	slowestCopy  = 2 << 20
)

// candidates lists the hosts that could have the copy, the best first.
func candidates(lab []model.Host, k model.Keepers) []model.Host {
	up := slices.DeleteFunc(slices.Clone(lab), func(h model.Host) bool { return h.Away() || h.Name == k.Writer.Name })
	rank := func(h model.Host) int {
		return slices.Index([]bool{h.Name == k.Copy.Name, isAlwaysOn(h), h.State != model.HostInUse, true}, true)
	}
	slices.SortStableFunc(up, func(a, b model.Host) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(b.ImageRoomBytes, a.ImageRoomBytes))
	})
	return up
}

// commit makes each batch durable, together with all that have come meanwhile, until the term ends.
func (w *writer) commit(ctx context.Context) error {
	var partner model.Place
	var failed string
	var rest time.Duration
	for attached := false; ctx.Err() == nil; {
		size := w.sealedSize()
		lab, labChanged := w.hosts.get(ctx)
		best := candidates(lab, w.keepers())
		// The copy has gone, or a writer that was alone has company.
		if len(best) == 0 && partner.Name != "" || len(best) > 0 && best[0].Name != partner.Name {
			attached = false
		}
		durable, _ := w.durable.get(ctx)
		var err error
		switch {
		case !attached:
			if err := w.file.Sync(); err != nil {
				return err
			}
			if partner, err = w.attach(ctx, best, failed, size); errors.Is(err, errSuperseded) {
				return err
			}
			if w.setTrouble(err); err == nil {
				rest = 0
				break
			} else if rest == 0 {
				warn(ctx, "cannot copy a farm's journal", w.id, err)
			}
			rest = min(rest+retryPause, copyPatience)
			clock.Sleep(ctx, rest)
		case size > durable:
			size = min(size, durable+maxAppendBytes)
			synced := make(chan error, 1)
			go func() { synced <- w.file.Sync() }()
			if partner.Name != "" {
				err = w.send(ctx, partner, http.MethodPatch, durable, size)
			}
			if err := <-synced; err != nil {
				return err
			}
			if warn(ctx, "cannot add to the copy of a farm's journal", w.id, err); err != nil {
				failed = partner.Name
			}
		default:
			select {
			case <-w.sealed:
			case <-labChanged:
			case <-ctx.Done():
			}
			continue
		}
		if attached = err == nil; attached {
			w.durable.set(size)
		}
	}
	return nil
}

// attach sends the whole journal to the first host that takes it, and only then names that in the record.
// The writer goes on alone only if no other host is up.
func (w *writer) attach(ctx context.Context, hosts []model.Host, failed string, size int64) (partner model.Place, err error) {
	if i := slices.IndexFunc(hosts, func(h model.Host) bool { return h.Name == failed }); i >= 0 && !isAlwaysOn(hosts[i]) {
		hosts = append(slices.Concat(hosts[:i], hosts[i+1:]), hosts[i])
	}
	for _, host := range hosts {
		if err = w.send(ctx, host.Place(), http.MethodPut, 0, size); err == nil {
			partner = host.Place()
			break
		}
	}
	if err != nil {
		return partner, fmt.Errorf("no second host takes a copy of its journal (%w)", err)
	}
	// After a timeout the record may name either, so only the epoch is checked.
	_, err = w.amendInTerm(ctx, func(job *model.Job) error {
		job.Farm().Keepers.Copy = partner
		job.Farm().Keepers.Copies++
		return nil
	})
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.term.Copy = partner
	}
	return partner, err
}

func (w *writer) send(ctx context.Context, to model.Place, method string, from, size int64) error {
	ctx, cancel := context.WithTimeout(ctx, copyPatience+time.Duration((size-from)/slowestCopy)*time.Second)
	defer cancel()
	query := url.Values{"term": {termOf(w.keepers())}, "offset": {strconv.FormatInt(from, 10)}}
	request, err := http.NewRequestWithContext(ctx, method, to.URL(fmt.Sprintf("%s%d/journal?%s", Route, w.id, query.Encode())), w.file.Section(from, size))
	if err != nil {
		return err
	}
	request.ContentLength = size - from
	return w.exchange(to, request, new(any))
}
