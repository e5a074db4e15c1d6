package pod

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"lull/model"
)

// A DataFile is one in a writable directory that a saved pod had open. CRIU checks only its size.
type DataFile struct {
	Path []byte `json:"path"`
	// Modified is in nanoseconds, by the file system's clock.
	Modified int64 `json:"modified"`
}

// DataFiles lists those of a frozen pod, less any that are carried or that it shares with other jobs.
func (p Pod) DataFiles(spec Spec, uses Files, carried []CarriedFile) ([]DataFile, error) {
	shared, err := p.SharedFiles(spec)
	if err != nil {
		return nil, err
	}
	shared = append(shared, spec.Logs...)
	var files []DataFile
	seen := map[string]bool{}
	err = AsOwner(spec.Owner, func() error {
		for _, use := range uses {
			mount, onHost := spec.View.mountOf(use.path)
			if !onHost || mount.ReadOnly || use.deleted || seen[use.path] || slices.Contains(shared, use.path) {
				continue
			}
			seen[use.path] = true
			if modified, ok := modifiedAt(use.path); ok && !slices.ContainsFunc(carried, func(c CarriedFile) bool { return c.Path == use.path }) {
				files = append(files, DataFile{[]byte(use.path), modified})
			}
		}
		return nil
	})
	return files, err
}

// CheckUnedited fails if one of the files has been written since. One that has gone is for CRIU to report.
func CheckUnedited(ctx context.Context, owner model.Owner, files []DataFile) error {
	_, err := Bounded(ctx, func() (struct{}, error) {
		return struct{}{}, AsOwner(owner, func() error {
			for _, file := range files {
				if modified, ok := modifiedAt(string(file.Path)); ok && modified != file.Modified {
					return fmt.Errorf("%s, which the job has open, was changed while the job was parked", file.Path)
				}
			}
			return nil
		})
	})
	return err
}

// modifiedAt passes over an empty file. That is usually a lock, which each taker truncates.
func modifiedAt(path string) (nanoseconds int64, hasContent bool) {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_FORCE_SYNC|unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE|unix.STATX_MTIME|unix.STATX_SIZE, &stat)
	return stat.Mtime.Sec*1e9 + int64(stat.Mtime.Nsec), err == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Size > 0
}
