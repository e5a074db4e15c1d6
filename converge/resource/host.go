package resource

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
)

// ErrYielded ends a wait because the run has been asked to stop.
var ErrYielded = errors.New("the run was asked to stop")

// A Host is this machine for the length of one run.
type Host struct {
	// Files is the roles' directory files/.
	Files    fs.FS
	StateDir string
	DryRun   bool
	// Yield is closed when the run should stop.
	Yield <-chan struct{}
	// AptPatience is how long to wait for apt's lock.
	AptPatience time.Duration
	Warnings    []string

	// managed has each path that a resource manages, and with false each directory above one.
	managed  map[string]bool
	declared map[string]*Package

	systemd *systemd.Conn
	// These are what the run has read of the machine. Forget drops them.
	entries map[[2]string][]string
	dpkg    *dpkgStatus
	// lists is nil until apt's lists have been updated.
	lists      *aptUpdate
	awaitedApt time.Duration
}

// Declare tells the host of a resource in the run, which others must then leave alone.
func (h *Host) Declare(r Resource) {
	if h.managed == nil {
		h.managed, h.declared = map[string]bool{}, map[string]*Package{}
	}
	if p, ok := r.(*Package); ok {
		h.declared[p.Name] = p
	}
	if located, ok := r.(Located); ok {
		for _, footprint := range located.Footprints() {
			h.managed[footprint.Path] = true
			for dir := filepath.Dir(footprint.Path); dir != "/"; dir = filepath.Dir(dir) {
				if _, known := h.managed[dir]; known {
					break
				}
				h.managed[dir] = false
			}
		}
	}
}

// Forget drops what was read of the machine. Any change may have outdated it.
func (h *Host) Forget() { h.entries, h.dpkg = nil, nil }

// Close ends the host's connections.
func (h *Host) Close() {
	if h.systemd != nil {
		h.systemd.Close()
	}
}

func (h *Host) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(h.Warnings, text) {
		h.Warnings = append(h.Warnings, text)
	}
}
