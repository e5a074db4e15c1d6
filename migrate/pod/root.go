package pod

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"lull/migrate/podinit"
)

// Stage is an empty directory on the host. The process that builds or saves a pod mounts its own
// file system there, in its own mount namespace.
const Stage = "/run/lull/stage"

// Root is where BuildRoot puts the pod's root directory.
const Root = Stage + "/root"

// EnterStage keeps the caller's mounts from the host, and gives it an empty Stage. The host's still
// reach it, or an automounter's would not.
func EnterStage() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("cannot make a private mount namespace: %w", err)
	}
	if err := os.MkdirAll(Stage, 0o755); err != nil {
		return err
	}
	return errors.Join(
		mountNew("tmpfs", Stage, unix.MS_NOSUID, "mode=755"),
		// In a container, /proc/sys is otherwise read-only.
		mountNew("proc", "/proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""),
	)
}

func mountNew(kind, target string, flags uintptr, options string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(kind, target, kind, flags, options); err != nil {
		return fmt.Errorf("cannot mount %s on %s: %w", kind, target, err)
	}
	return nil
}

// BuildRoot makes the part of a pod's files that is never saved, but made anew on each host:
// mount points, devices, the pod's own /etc, and the init program from the given file.
// Nothing there is writable, even for a job of root's, since what was written would not travel.
func BuildRoot(spec Spec, program string) error {
	if err := mountNew("tmpfs", Root, unix.MS_NOSUID, "mode=555"); err != nil {
		return err
	}
	root, err := os.OpenRoot(Root)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := errors.Join(makeDirectories(root, spec), makeDevices(), writeFiles(root, spec, program)); err != nil {
		return err
	}
	for path, target := range rootLinks(spec) {
		// What the pod has of its own comes first.
		err := errors.Join(root.MkdirAll("."+filepath.Dir(path), 0o555), root.Symlink(target, "."+path))
		if err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return linkEtc(root)
}

func makeDirectories(root *os.Root, spec Spec) (err error) {
	dirs := []string{"/proc", "/sys", "/tmp", "/etc", agentDir, "/dev/shm", podinit.StatusDir, podinit.BinDir}
	for _, m := range spec.View.Mounts {
		dirs = append(dirs, m.Target())
	}
	for _, dir := range dirs {
		err = errors.Join(err, root.MkdirAll("."+dir, 0o555))
	}
	return err
}

// makeDevices makes no pseudo-terminals, so mpirun uses pipes. CRIU drops a terminal's unread
// output past 16 KiB, and all of it once the writer has ended, after which mpirun waits for ever.
func makeDevices() (err error) {
	for name, number := range map[string][2]uint32{
		"null": {1, 3}, "zero": {1, 5}, "full": {1, 7}, "random": {1, 8}, "urandom": {1, 9}, "tty": {5, 0},
	} {
		path := Root + "/dev/" + name
		err = errors.Join(err, unix.Mknod(path, unix.S_IFCHR, int(unix.Mkdev(number[0], number[1]))), os.Chmod(path, 0o666))
	}
	return err
}

func writeFiles(root *os.Root, spec Spec, program string) error {
	err := copyProgram(root, program)
	for path, content := range spec.Files {
		err = errors.Join(err, root.WriteFile("."+path, content, 0o555))
	}
	return err
}

func copyProgram(root *os.Root, program string) error {
	from, err := os.Open(program)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := root.OpenFile("."+podinit.ProgramPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o555)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

// linkEtc shows the host's /etc, but for what the pod has of its own.
func linkEtc(root *os.Root) error {
	entries, err := os.ReadDir("/etc")
	if err != nil {
		return err
	}
	etc, err := root.OpenRoot("etc")
	if err != nil {
		return err
	}
	defer etc.Close()
	for _, entry := range entries {
		if err := etc.Symlink(hostEtc+"/"+entry.Name(), entry.Name()); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return nil
}

func rootLinks(spec Spec) map[string]string {
	links := map[string]string{
		"/var/tmp": "../tmp",
		"/bin":     "usr/bin", "/sbin": "usr/sbin", "/lib": "usr/lib", "/lib32": "usr/lib32", "/lib64": "usr/lib64",
		"/dev/fd":    "/proc/self/fd",
		"/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
	}
	for _, name := range podinit.Tools() {
		links[filepath.Join(podinit.BinDir, name)] = filepath.Base(podinit.ProgramPath)
	}
	maps.Copy(links, spec.View.Links)
	return links
}

// mountOwnFileSystems mounts what a starting pod has to itself. On a restore, CRIU does.
func mountOwnFileSystems(spec Spec) error {
	const safe = unix.MS_NOSUID | unix.MS_NODEV
	err := errors.Join(
		mountNew("proc", Root+"/proc", safe|unix.MS_NOEXEC, ""),
		mountNew("sysfs", Root+"/sys", safe|unix.MS_NOEXEC|unix.MS_RDONLY, ""),
	)
	// The owner's, because CRIU unpacks them as the owner.
	owned := fmt.Sprintf("uid=%d,gid=%d,mode=", spec.Owner.UID, spec.Owner.GID)
	for dir, options := range map[string]string{"/tmp": "1777", "/dev/shm": "1777", podinit.StatusDir: "700,size=64k"} {
		if !slices.ContainsFunc(spec.View.Mounts, func(m Mount) bool { return m.Path == dir }) {
			err = errors.Join(err, mountNew("tmpfs", Root+dir, safe, owned+options))
		}
	}
	return err
}

// mountView shows the host's directories in a starting pod.
func mountView(spec Spec) error {
	return AsOwner(spec.Owner, func() error {
		root, err := os.OpenRoot(Root)
		if err != nil {
			return err
		}
		defer root.Close()
		for _, m := range spec.View.Mounts {
			// It is there already, unless it lies in the pod's own /tmp.
			if err := root.MkdirAll("."+m.Target(), 0o755); err != nil {
				return err
			}
			if err := bind(m, Root+m.Target()); err != nil {
				return err
			}
		}
		return nil
	})
}

// StageView mounts each of the view's directories in Stage, for CRIU to mount in a restored pod.
func StageView(spec Spec) (paths []string, err error) {
	for i := range spec.View.Mounts {
		paths = append(paths, fmt.Sprintf("%s/view/%d", Stage, i))
		err = errors.Join(err, os.MkdirAll(paths[i], 0o755))
	}
	return paths, errors.Join(err, AsOwner(spec.Owner, func() (err error) {
		for i, m := range spec.View.Mounts {
			err = errors.Join(err, bind(m, paths[i]))
		}
		return err
	}))
}

func bind(m Mount, target string) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, m.Path+"/.", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return fmt.Errorf("cannot open %s: %w", m.Path, err)
	}
	defer unix.Close(tree)
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV, Propagation: unix.MS_PRIVATE}
	if m.ReadOnly {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	// The owner may have put a link on the way to the mount point since it was chosen.
	point, err := unix.Openat2(unix.AT_FDCWD, target, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err == nil {
		defer unix.Close(point)
		err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &attr)
	}
	if err == nil {
		err = unix.MoveMount(tree, "", point, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	}
	if err != nil {
		return fmt.Errorf("cannot mount %s in the pod: %w", m.Path, err)
	}
	return nil
}
