package migrate

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"lull/migrate/checkpoint"
	"lull/migrate/pod"
)

const (
	// ImageRoute is the pattern under which other members expect ImageHandler.
	ImageRoute = "GET " + imagesPath + "{pod}/{hash}"
	imagesPath = "/v1/images/"
	// draftHash asks for the image that ends the pod, which may have yet to be written.
	draftHash = "draft"
	// More transfers at once would share one link, and all end later.
	parallelSends = 2
)

// ImageHandler serves this host's images. Only members may reach it.
func ImageHandler() http.Handler {
	sends, drafts := make(chan struct{}, parallelSends), make(chan struct{}, parallelSends)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("pod")
		if !filepath.IsLocal(name) {
			http.NotFound(w, r)
			return
		}
		// A draft may wait long for its save, and must not hold up an image that is ready.
		slots := sends
		if r.PathValue("hash") == draftHash {
			if slots = drafts; len(drafts) == cap(drafts) {
				http.Error(w, "it is sending other images early", http.StatusServiceUnavailable)
				return
			}
		}
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-r.Context().Done():
			return
		}
		out := &watchedWriter{ResponseWriter: w}
		err := send(r.Context(), out, pod.Pod(name), r.PathValue("hash"))
		if err != nil && r.Context().Err() == nil {
			slog.Warn("cannot send an image", "pod", name, "error", err)
		}
		if err != nil && !out.began {
			http.Error(w, err.Error(), http.StatusNotFound)
		}
	})
}

func send(ctx context.Context, out *watchedWriter, p pod.Pod, hash string) error {
	if hash != draftHash {
		return storeOf(p).Send(out, hash)
	}
	return storeOf(p).SendDraft(ctx, out, checkpoint.PagesFiles, func() (string, error) {
		// In this order, since the pod goes only once its image is named.
		_, gone := os.Stat(p.Dir())
		if image, err := readSaved(p); err == nil {
			return image.Hash, nil
		}
		return "", gone
	})
}

// A watchedWriter passes each write on at once, and fails one that takes longer than stallTimeout.
type watchedWriter struct {
	http.ResponseWriter
	began bool
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	w.began = true
	controller := http.NewResponseController(w.ResponseWriter)
	if err := controller.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	n, err := w.ResponseWriter.Write(data)
	if err != nil {
		return n, err
	}
	return n, controller.Flush()
}
