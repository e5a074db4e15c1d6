package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"lull/migrate"
	"lull/migrate/pod"
	"lull/model"
	"lull/model/lifecycle"
)

const (
	// DeparturePath needs no Consul: it is how a desk that is taken has the rest of a job freeze.
	DeparturePath = "/v1/departures"
	directoryPath = "/v1/directories"
	// peerTimeout is how long a silent peer can delay a save, or a submission.
	peerTimeout    = 2 * time.Second
	maxPeerRequest = 1 << 20
)

type departureNews struct {
	Job       model.JobID         `json:"job"`
	Departure lifecycle.Departure `json:"departure"`
}

type directoryQuestion struct {
	Owner     model.Owner     `json:"owner"`
	Directory model.Directory `json:"directory"`
}

// Handler serves other members' runners.
func (r *Runner) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle(migrate.ImageRoute, migrate.ImageHandler())
	mux.Handle("POST "+DeparturePath, decoding(r.hold))
	mux.Handle("POST "+endCommandPath, decoding(r.considerCommand))
	mux.Handle("POST "+directoryPath, decoding(func(ctx context.Context, w http.ResponseWriter, q directoryQuestion) {
		if seen, err := pod.Identify(ctx, q.Owner, q.Directory.Path); err != nil || !q.Directory.SameAs(seen) {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	return mux
}

func decoding[Q any](answer func(context.Context, http.ResponseWriter, Q)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var question Q
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxPeerRequest)).Decode(&question); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		answer(r.Context(), w, question)
	})
}

func (r *Runner) post(ctx context.Context, host model.Place, path string, question any) (*http.Response, error) {
	body, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, host.URL(path), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return r.machine.Peers.Do(request)
}

// ask reports whether a host says yes. One that begins to answer in time has longer to finish.
func (r *Runner) ask(ctx context.Context, host model.Place, path string, question any) (bool, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	patience := time.AfterFunc(peerTimeout, cancel)
	defer patience.Stop()
	response, err := r.post(ctx, host, path, question)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	patience.Reset(flushTimeout)
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode == http.StatusOK, err
}

// announce has the job's other parts freeze before this one is saved. A rank that went on could
// extend a shared file, which fails the restore, or run up TCP's timers.
func (r *Runner) announce(ctx context.Context, job model.Job, departure lifecycle.Departure) {
	var asked sync.WaitGroup
	defer asked.Wait()
	for i, part := range job.Parts {
		if i == departure.Part || !part.Placed() {
			continue
		}
		asked.Go(func() {
			if _, err := r.ask(ctx, part.Location(), DeparturePath, departureNews{job.ID, departure}); err != nil {
				slog.Warn("cannot ask a part to freeze", "job", job.ID, "host", part.Location().Name, "error", err)
			}
		})
	}
}

// hold answers announce. The answer begins when the job's part here is frozen, and ends when it is at rest.
func (r *Runner) hold(ctx context.Context, w http.ResponseWriter, news departureNews) {
	r.mu.Lock()
	loop := r.jobs[news.Job]
	r.mu.Unlock()
	if loop == nil {
		return
	}
	frozen := make(chan []pod.Pod, 1)
	loop.inbox.put(func(ctx context.Context) {
		loop.deliver(ctx, anyPart, news.Departure)
		var pods []pod.Pod
		for _, p := range loop.parts {
			if p.state.Phase == lifecycle.Resident || p.state.Phase == lifecycle.Saving {
				pods = append(pods, p.pod)
			}
		}
		frozen <- pods
	})
	select {
	case pods := <-frozen:
		_ = http.NewResponseController(w).Flush() // if the asker has gone, so has ctx
		for _, p := range pods {
			p.Drain(ctx)
			_ = p.Flush(ctx) // the Freeze effect does the same, and logs what fails
		}
	case <-ctx.Done():
	}
}

// Locate looks at a working directory with its owner's rights, and asks whether any of the given
// hosts has the very same one.
func (r *Runner) Locate(ctx context.Context, owner model.Owner, path string, others []model.Host) (model.Directory, bool, error) {
	dir, err := pod.Bounded(ctx, func() (model.Directory, error) {
		pod.Mark(owner, path)
		return pod.Identify(ctx, owner, path)
	})
	if err != nil {
		return dir, false, fmt.Errorf("%w; submit from another directory", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type reply struct{ same, answered bool }
	replies := make(chan reply, len(others))
	for _, host := range others {
		go func() {
			same, err := r.ask(ctx, host.Place(), directoryPath, directoryQuestion{owner, dir})
			replies <- reply{same, err == nil}
		}()
	}
	denied := false
	for range others {
		got := <-replies
		if got.same {
			return dir, true, nil
		}
		denied = denied || got.answered
	}
	// With no host to ask, take the admin's word. Each host checks again before it takes the job.
	listed := slices.ContainsFunc(r.machine.SharedDirs, func(shared string) bool { return model.Beneath(path, shared) })
	return dir, listed && !denied, nil
}
