package pod

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"lull/model"
)

// A View is what a pod sees of its host's files. Other directories differ from host to host, so
// a job that used one would find it changed after a move.
type View struct {
	// Mounts are in order: parents first.
	Mounts []Mount `json:"mounts"`
	// Links keeps the symbolic links by which a mounted directory was named.
	Links map[string]string `json:"links,omitempty"`
}

// A Mount is a host's directory that appears in the pod.
type Mount struct {
	Path     string `json:"path"`
	ReadOnly bool   `json:"read_only,omitempty"`
}

// hostEtc is where the host's /etc is mounted. The pod's /etc is links to it, and the pod's own files.
// Unlike a file mounted over the host's, those stay when the host replaces its own.
const hostEtc = "/.etc"

// Target is where the mount appears in the pod.
func (m Mount) Target() string {
	if model.Beneath(m.Path, "/etc") {
		return hostEtc + strings.TrimPrefix(m.Path, "/etc")
	}
	return m.Path
}

// mountOf finds the host's directory that a path in the pod lies in, if it lies in one.
func (v View) mountOf(path string) (Mount, bool) {
	for _, m := range slices.Backward(v.Mounts) {
		if model.Beneath(path, m.Target()) {
			return m, true
		}
	}
	return Mount{}, false
}

func chooseView(job model.Job, sharedDirs []string) (View, error) {
	owner, workDir := job.Owner, job.WorkDir.Path
	wanted := []Mount{{"/usr", true}, {"/etc", true}, {"/opt", true}, {Path: owner.Home}, {Path: workDir}}
	for _, dir := range sharedDirs {
		wanted = append(wanted, Mount{Path: dir})
	}
	hostMounts, err := procfs.GetMounts()
	if err != nil {
		return View{}, fmt.Errorf("cannot list this host's mounts: %w", err)
	}
	view := View{Links: map[string]string{}}
	err = AsOwner(owner, func() error {
		var candidates []Mount
		for _, m := range wanted {
			resolved, err := filepath.EvalSymlinks(m.Path)
			if err != nil || resolved == "/" {
				continue
			}
			if resolved != filepath.Clean(m.Path) {
				view.Links[filepath.Clean(m.Path)] = resolved
			}
			candidates = append(candidates, Mount{resolved, m.ReadOnly})
			candidates = append(candidates, mountsBeneath(hostMounts, resolved, m.ReadOnly)...)
		}
		for i, m := range candidates {
			// What a job wrote to one host's own disk would be gone after a move.
			wouldStay := job.OnlyHost == "" && !isShared(m.Path, workDir)
			// A checkpoint puts back only the working directory, and no mount beneath it.
			beyondCheckpoints := job.Request.CheckpointEvery > 0 && m.Path != workDir
			candidates[i].ReadOnly = m.ReadOnly || wouldStay || beyondCheckpoints
		}
		view.Mounts = fewestMounts(candidates)
		return nil
	})
	return view, err
}

// isShared reports whether a directory is on a network file system, or on the same one as the
// working directory, which is known to be shared.
func isShared(path, workDir string) bool {
	const beeGFS, gpfs, lustre = 0x19830326, 0x47504653, 0x0bd00bd0
	network := []uint32{
		unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC,
		unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC, unix.FUSE_SUPER_MAGIC, beeGFS, gpfs, lustre,
	}
	var fs unix.Statfs_t
	var own, work unix.Stat_t
	return unix.Statfs(path, &fs) == nil && slices.Contains(network, uint32(fs.Type)) ||
		unix.Stat(path, &own) == nil && unix.Stat(workDir, &work) == nil && own.Dev == work.Dev
}

// mountsBeneath leaves out FUSE, which under a home is a desktop's own, and other users' homes
// that an automounter happens to have mounted.
func mountsBeneath(hostMounts []*procfs.MountInfo, dir string, readOnly bool) []Mount {
	var found []Mount
	for _, m := range hostMounts {
		automounted := slices.ContainsFunc(hostMounts, func(parent *procfs.MountInfo) bool {
			return parent.MountID == m.ParentID && parent.FSType == "autofs" && parent.MountPoint != m.MountPoint
		})
		if model.Beneath(m.MountPoint, dir) && !automounted && !strings.HasPrefix(m.FSType, "fuse.") {
			found = append(found, Mount{m.MountPoint, readOnly})
		}
	}
	return found
}

// fewestMounts drops the candidates that cannot be entered, and those that a parent already shows.
func fewestMounts(candidates []Mount) []Mount {
	slices.SortStableFunc(candidates, func(a, b Mount) int { return cmp.Compare(a.Path, b.Path) })
	var chosen []Mount
	mountIDs := map[string]uint64{}
	for _, m := range candidates {
		var stat unix.Statx_t
		var fs unix.Statfs_t
		if unix.Statx(unix.AT_FDCWD, m.Path+"/.", 0, unix.STATX_MNT_ID, &stat) != nil ||
			unix.Statfs(m.Path, &fs) != nil || fs.Type == unix.AUTOFS_SUPER_MAGIC {
			continue
		}
		parent := -1
		for i, c := range chosen {
			if model.Beneath(m.Path, c.Path) {
				parent = i
			}
		}
		switch {
		case parent >= 0 && chosen[parent].Path == m.Path:
			chosen[parent].ReadOnly = chosen[parent].ReadOnly && m.ReadOnly
		case parent < 0 || mountIDs[chosen[parent].Path] != stat.Mnt_id || chosen[parent].ReadOnly && !m.ReadOnly:
			chosen, mountIDs[m.Path] = append(chosen, m), stat.Mnt_id
		}
	}
	return chosen
}
