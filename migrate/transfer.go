package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"lull/migrate/pod"
	"lull/model"
)

const (
	// ImageRoute is the pattern under which other members expect ImageHandler.
	ImageRoute = "GET /v1/images/{pod}/{hash}"
	// More transfers at once would share one link, and all end later.
	parallelSends = 2
	// stallTimeout ends a transfer whose other end has stopped.
	stallTimeout = 30 * time.Second
	// restartTime rides out a restart of the agent that holds an image.
	restartTime = 10 * time.Second
)

// obtain leaves a sound copy of one of an image's blobs in the pod's store. If there is none there
// yet, it asks each holder in turn.
func (m *Machine) obtain(ctx context.Context, p pod.Pod, image model.Image, hash string) error {
	err := storeOf(p).Verify(hash)
	if err == nil {
		return nil
	}
	failure := fmt.Errorf("cannot use the image: %w", err)
	// The most telling failure is that of a host that has the image and answers.
	_, telling := image.Holder(m.Place.Name)
	telling = telling && !errors.Is(err, os.ErrNotExist)
	for _, source := range image.Sources() {
		if source.Name == m.Place.Name {
			continue
		}
		err := m.fetch(ctx, p, source, hash)
		if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
			// The holder's agent may have died halfway. Giving up would count against this host.
			err = m.fetch(ctx, p, source, hash)
		}
		if err == nil || ctx.Err() != nil {
			return err
		}
		slog.Warn("cannot fetch an image", "pod", p, "host", source.Name, "error", err)
		if _, unanswered := errors.AsType[Unfit](err); !unanswered || !telling {
			failure, telling = err, !unanswered
		}
	}
	return failure
}

func (m *Machine) fetch(ctx context.Context, p pod.Pod, holder model.Place, hash string) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, holder.URL("/v1/images/"+string(p)+"/"+hash), nil)
	if err != nil {
		return err
	}
	var response *http.Response
	dialling, cancel := context.WithTimeout(ctx, restartTime)
	defer cancel()
	if pod.Await(dialling, holder.Name, func() (bool, error) {
		response, err = m.Peers.Do(request) //nolint:bodyclose // it is closed below
		return err == nil, nil
	}) != nil {
		return Unfit{fmt.Errorf("%s, which has the image, does not answer it on port %d", holder.Name, model.AgentPort)}
	}
	defer response.Body.Close()
	body := watchedReader{response.Body, time.AfterFunc(stallTimeout, func() { hangUp(errors.New("it stopped sending")) })}
	defer body.stalled.Stop()
	if response.StatusCode == http.StatusOK {
		err = storeOf(p).Receive(body, hash)
	} else {
		text, _ := io.ReadAll(io.LimitReader(body, 1<<10))
		err = errors.New(strings.TrimSpace(string(text)))
	}
	if err != nil {
		return fmt.Errorf("cannot fetch the image from %s: %w", holder.Name, err)
	}
	return nil
}

// A watchedReader lets a timer run during each read.
type watchedReader struct {
	from    io.Reader
	stalled *time.Timer
}

func (r watchedReader) Read(data []byte) (int, error) {
	r.stalled.Reset(stallTimeout)
	defer r.stalled.Stop()
	return r.from.Read(data)
}

// ImageHandler serves this host's images. Only members may reach it.
func ImageHandler() http.Handler {
	sends := make(chan struct{}, parallelSends)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("pod")
		if !filepath.IsLocal(name) {
			http.NotFound(w, r)
			return
		}
		select {
		case sends <- struct{}{}:
			defer func() { <-sends }()
		case <-r.Context().Done():
			return
		}
		out := &watchedWriter{ResponseWriter: w}
		err := storeOf(pod.Pod(name)).Send(out, r.PathValue("hash"))
		if err != nil {
			slog.Warn("cannot send an image", "pod", name, "error", err)
		}
		if err != nil && !out.began {
			http.Error(w, err.Error(), http.StatusNotFound)
		}
	})
}

// A watchedWriter fails a write that takes longer than stallTimeout.
type watchedWriter struct {
	http.ResponseWriter
	began bool
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	w.began = true
	if err := http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(data)
}
