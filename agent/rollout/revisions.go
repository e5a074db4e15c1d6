package rollout

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lull/blob"
	"lull/converge/site"
	"lull/model"
)

const (
	// revisions holds each as a blob of one zip archive, which only root can read.
	revisions   = blob.Store(stateDir + "/revisions")
	archiveName = "roles.zip"

	revisionsPath = "/v1/roles/revisions/"
	previewPath   = "/v1/roles/preview"
	// Route is the pattern under which other members expect Handler.
	Route = "/v1/roles/"

	transferLimit = 5 * time.Minute
	// unpublishedLife is how long an archive may wait to be published.
	unpublishedLife = 2 * transferLimit
)

// Handler serves other members' rollouts.
func (r *Rollout) Handler() http.Handler {
	mux := http.NewServeMux()
	answer := func(pattern string, respond func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferLimit)) // then the asker has gone
			if err := respond(w, request); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	answer("GET "+revisionsPath+"{hash}", func(w http.ResponseWriter, request *http.Request) error {
		return revisions.Send(w, request.PathValue("hash"))
	})
	answer("POST "+revisionsPath, func(_ http.ResponseWriter, request *http.Request) error {
		return withArchive(request.Body, func(path string) error {
			_, _, err := revisions.Commit(filepath.Dir(path))
			return err
		})
	})
	answer("POST "+previewPath, func(w http.ResponseWriter, request *http.Request) error {
		return withArchive(request.Body, func(path string) error {
			ctx := request.Context()
			return json.NewEncoder(w).Encode(work(ctx, ctx, assignment{Archive: path, Host: r.Host, DryRun: true}, nil).Preview)
		})
	})
	return mux
}

// withArchive has an archive on disk for the length of use, which may commit its directory.
func withArchive(archive io.Reader, use func(path string) error) error {
	scratch, err := revisions.Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	file, err := os.Create(filepath.Join(scratch, archiveName))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, http.MaxBytesReader(nil, io.NopCloser(archive), model.MaxRolesBytes))
	if err = errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("cannot store the roles: %w", err)
	}
	return use(file.Name())
}

// ask makes a request of another member. If there is an archive, that is posted.
func (r *Rollout) ask(ctx context.Context, host model.Place, path, archive string, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, transferLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, host.URL(path), nil)
	if err == nil && archive != "" {
		request.Method = http.MethodPost
		request.Body, err = os.Open(archive)
	}
	if err != nil {
		return err
	}
	response, err := r.Peers.Do(request)
	if err != nil {
		return fmt.Errorf("the agent on %s does not answer: %w", host.Name, cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, longestText))
		return fmt.Errorf("%s says: %s", host.Name, strings.TrimSpace(string(text)))
	}
	return read(response.Body)
}

// prune leaves a server all the kept revisions, and a desk the two that it may need.
func (r *Rollout) prune(record model.Rollout, own model.Revision) {
	wanted := []string{own.Hash, record.Latest().Hash}
	if r.isServer() {
		for _, revision := range record.Revisions {
			wanted = append(wanted, revision.Hash)
		}
	}
	stored, _ := os.ReadDir(string(revisions)) // with no store, there is nothing to remove
	for _, item := range stored {
		info, err := item.Info()
		if err == nil && time.Since(info.ModTime()) > unpublishedLife && !slices.Contains(wanted, item.Name()) {
			if err := os.RemoveAll(revisions.Path(item.Name())); err != nil {
				slog.Warn("cannot remove an old revision", "error", err)
			}
		}
	}
}

func readArchive(path string) (*site.Site, io.Closer, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the roles: %w; use the lull command of the agent's own version", err)
	}
	return site.Read(archive), archive, nil
}
