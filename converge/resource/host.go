package resource

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

	managed map[string]Footprint
	// above has each directory above a managed path: with true if a directory's resource makes it.
	above    map[string]bool
	hasKeys  bool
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
		h.managed, h.above, h.declared = map[string]Footprint{}, map[string]bool{}, map[string]*Package{}
	}
	switch r := r.(type) {
	case *Package:
		h.declared[r.Name] = r
	case *SSHKey:
		h.hasKeys = true
	case Located:
		for _, footprint := range r.Footprints() {
			if known, twice := h.managed[footprint.Path]; !twice || known.Use == MountsOn || known.Use == Creates || footprint.Use == EditsPart {
				h.managed[footprint.Path] = footprint
			}
			_, makesParents := r.(*Directory)
			for dir := filepath.Dir(footprint.Path); dir != "/" && !h.above[dir]; dir = filepath.Dir(dir) {
				h.above[dir] = makesParents
			}
		}
	}
}

func (h *Host) manages(path string) bool {
	_, managed := h.managed[path]
	// Only the run can tell whose home a directory is.
	return managed || h.hasKeys && strings.HasSuffix(path, "/.ssh/authorized_keys")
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

func hasSystemd() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}
