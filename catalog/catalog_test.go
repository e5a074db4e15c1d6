package catalog_test

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lull/catalog"
	"lull/model"
)

func open(t *testing.T, socket string) *catalog.Catalog {
	t.Helper()
	cat, err := catalog.Open(catalog.Config{Socket: socket, Node: "desk1"})
	if err != nil {
		t.Fatal(err)
	}
	return cat
}

func TestAbsentConsulIsOneLineWithTheRemedy(t *testing.T) {
	cat := open(t, filepath.Join(t.TempDir(), "absent"))
	_, readErr := cat.Hosts(t.Context())
	_, createErr := cat.CreateJob(t.Context(), func(model.JobID) model.Job { return model.Job{} }, model.Launch{})
	for _, err := range []error{readErr, createErr, cat.SetDrain(t.Context(), "desk1", "repairs")} {
		if !errors.Is(err, catalog.ErrUnavailable) || !strings.HasSuffix(err.Error(), `"sudo systemctl start lull-consul"`) {
			t.Errorf("got %v", err)
		}
	}
}

func TestSilentConsulIsUnavailable(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if _, err := open(t, socket).Job(t.Context(), 1); !errors.Is(err, catalog.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestWatchEndsWithItsContextDuringAnOutage(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	err := open(t, filepath.Join(t.TempDir(), "absent")).WatchJob(ctx, 1, func(model.Job) { t.Error("called back with no Consul") })
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
