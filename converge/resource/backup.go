package resource

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

// keptVersions counts the newest old versions of a path. The very first is kept besides.
const keptVersions = 10

// keep copies a file, or a link's target, to STATE/backups/PATH/TIME, which only root can read.
func (h *Host) keep(path string, as *syscall.Credential) error {
	var old io.ReadCloser
	name := time.Now().UTC().Format("20060102T150405.000000Z")
	err := asUser(as, func() error {
		return at(path, func(p place) error {
			info, err := p.look()
			switch {
			case info == nil:
			case info.Mode().IsRegular():
				old, err = p.open(info)
			case info.Mode().Type() == fs.ModeSymlink:
				var target string
				target, err = os.Readlink(p.via())
				old, name = io.NopCloser(strings.NewReader(target)), name+".link"
			}
			return err
		})
	})
	if err != nil || old == nil {
		return err
	}
	defer old.Close()
	dir := filepath.Join(h.StateDir, "backups", path)
	if err := storeVersion(dir, name, old); err != nil {
		return fmt.Errorf("cannot keep the old content of %s, so it stays: %w; make room in %s", path, err, h.StateDir)
	}
	return nil
}

func storeVersion(dir, name string, content io.Reader) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	version, err := renameio.NewPendingFile(filepath.Join(dir, name), renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer version.Cleanup() //nolint:errcheck // it does nothing after success
	if _, err := io.Copy(version, content); err != nil {
		return err
	}
	if err := version.CloseAtomicallyReplace(); err != nil {
		return err
	}
	versions, err := os.ReadDir(dir)
	versions = slices.DeleteFunc(versions, func(v fs.DirEntry) bool { return v.IsDir() || strings.HasPrefix(v.Name(), ".") })
	for i := 1; i < len(versions)-keptVersions && err == nil; i++ {
		err = os.Remove(filepath.Join(dir, versions[i].Name()))
	}
	return err
}
