package converge

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"lull/model"
)

const notificationsFormat = 1

// notifications are the resources that are owed a refresh. They are on disk before the change
// that causes them, and stay until the refresh has succeeded.
type notifications struct {
	// path is empty in a dry run.
	path string
	owed map[string]bool
}

type notificationsFile struct {
	Format int      `json:"format"`
	Owed   []string `json:"owed"`
}

func loadNotifications(dir string, dryRun bool) (*notifications, error) {
	n := &notifications{path: filepath.Join(dir, "notifications.json"), owed: map[string]bool{}}
	var file notificationsFile
	text, err := os.ReadFile(n.path)
	if err == nil {
		err = model.DecodeStored(n.path, text, notificationsFormat, &file, "removing it forgets the restarts that are due")
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist) && (!dryRun || !errors.Is(err, fs.ErrPermission)):
		return nil, err
	case dryRun:
		n.path = ""
	}
	for _, id := range file.Owed {
		n.owed[id] = true
	}
	return n, nil
}

// add returns the ids that were not owed before.
func (n *notifications) add(ids []string) (added []string, err error) {
	for _, id := range ids {
		if !n.owed[id] {
			n.owed[id], added = true, append(added, id)
		}
	}
	if added == nil {
		return nil, nil
	}
	if err := n.store(); err != nil {
		n.forget(added)
		return nil, err
	}
	return added, nil
}

func (n *notifications) forget(ids []string) {
	for _, id := range ids {
		delete(n.owed, id)
	}
}

func (n *notifications) settle(ids ...string) error {
	before := len(n.owed)
	if n.forget(ids); len(n.owed) == before {
		return nil
	}
	return n.store()
}

func (n *notifications) store() error {
	if n.path == "" {
		return nil
	}
	text, err := json.Marshal(notificationsFile{notificationsFormat, slices.Sorted(maps.Keys(n.owed))})
	if err == nil {
		err = renameio.WriteFile(n.path, text, 0o600, renameio.WithTempDir(filepath.Dir(n.path)))
	}
	var dir *os.File
	if err == nil {
		dir, err = os.Open(filepath.Dir(n.path))
	}
	if err == nil {
		err = errors.Join(dir.Sync(), dir.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot note the restarts that are due: %w; make room on that disk", err)
	}
	return nil
}
