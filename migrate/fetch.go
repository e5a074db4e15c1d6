package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"lull/migrate/checkpoint"
	"lull/migrate/pod"
	"lull/model"
)

const (
	// stallTimeout ends a transfer whose other end has stopped.
	stallTimeout = 30 * time.Second
	// restartTime rides out a restart of the agent that holds an image.
	restartTime = 10 * time.Second
)

// obtain leaves a sound copy of one of an image's blobs in the pod's store. If there is none there
// yet, it asks each holder in turn.
func (m *Machine) obtain(ctx context.Context, p pod.Pod, image model.Image, hash string) error {
	if m.prefetched.CompareAndDelete(p, hash) {
		return nil
	}
	receive := func(body io.Reader) error { return storeOf(p).Receive(body, hash) }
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
		err := m.fetch(ctx, p, source, hash, receive)
		if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
			// The holder's agent may have died halfway. Giving up would count against this host.
			err = m.fetch(ctx, p, source, hash, receive)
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

// obtainImage is obtain for the image's own blob. It fetches that only if there is room for so many bytes.
func (m *Machine) obtainImage(ctx context.Context, p pod.Pod, image model.Image, bytes int64) error {
	if _, err := os.Stat(storeOf(p).Path(image.Hash)); err != nil {
		if err := checkRoom(ImagesDir, bytes); err != nil {
			return Unfit{err}
		}
	}
	return m.obtain(ctx, p, image, image.Hash)
}

// Prefetch takes the image of a pod from the host that is saving it, as fast as that is written.
func (m *Machine) Prefetch(ctx context.Context, p pod.Pod, from model.Place) error {
	room := roomIn(ImagesDir)
	ctx, cancel := context.WithTimeout(ctx, checkpoint.Timeout(room))
	defer cancel()
	return m.fetch(ctx, p, from, draftHash, func(body io.Reader) error {
		hash, err := storeOf(p).ReceiveDraft(body, room)
		if err == nil {
			m.prefetched.Store(p, hash)
		}
		return err
	})
}

func (m *Machine) fetch(ctx context.Context, p pod.Pod, holder model.Place, hash string, receive func(io.Reader) error) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, holder.URL(imagesPath+string(p)+"/"+hash), nil)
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
		err = receive(body)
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
