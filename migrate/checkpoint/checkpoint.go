// Package checkpoint saves and restores a pod's processes with CRIU.
//
// CRIU runs as the job's owner, with only the capabilities that it needs. So it can open the job's
// files where root is squashed, and a restore cannot be led to a file that the owner may not open.
// The caller has entered pod.Stage, where CRIU's directories are out of the owner's reach.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/checkpoint-restore/go-criu/v7/rpc"
	"golang.org/x/sys/unix"

	"lull/migrate/pod"
)

const (
	// seizeSeconds bounds CRIU's wait for a process that is halfway through starting another.
	seizeSeconds = 2
	// slowestDisk is in bytes a second.
	slowestDisk = 5 << 20
)

// PagesFiles matches the files of an image that hold memory. CRIU only ever appends to them.
const PagesFiles = "pages-*.img"

// ErrCutShort means that CRIU died or ran out of time in a dump, and could not undo its work.
var ErrCutShort = errors.New("the dump was cut short")

// Timeout bounds the saving, sending or restoring of so many bytes. It is long, because a dump
// that is cut short costs the job.
func Timeout(bytes int64) time.Duration {
	return 10*time.Minute + time.Duration(bytes/slowestDisk)*time.Second
}

func options() *rpc.CriuOpts {
	return &rpc.CriuOpts{
		ImagesDirFd: new(int32(-1)), ImagesDir: new(imageLink), ConfigFile: new(configPath),
		Unprivileged: new(true), NotifyScripts: new(true),
		TcpEstablished: new(true), FileLocks: new(true),
		// A deleted file that is still open goes into the image, or if it has other links gets a new one.
		LinkRemap: new(true), GhostLimit: new(uint32(math.MaxUint32)),
		// Lull keeps the cgroups and holds the traffic itself.
		ManageCgroupsMode: rpc.CriuCgMode_IGNORE.Enum(), NetworkLock: rpc.CriuNetworkLockMethod_SKIP.Enum(),
	}
}

// dumpCapabilities let CRIU read the job's processes, thaw their cgroup, and name an open file anew.
func dumpCapabilities() []uintptr {
	return append(commonCapabilities(), unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH)
}

// mountKey names a mount in an image by its place in the view, never by a user's path.
func mountKey(index int) string { return fmt.Sprintf("view%d", index) }

// withImage runs one dump or restore with dir as its image directory.
func (c call) withImage(ctx context.Context, dir string, kind rpc.CriuReqType, opts *rpc.CriuOpts) error {
	if err := unix.Mount(dir, imageDir, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("cannot mount %s: %w", dir, err)
	}
	defer unix.Unmount(imageDir, unix.MNT_DETACH) //nolint:errcheck // the namespace ends with the caller
	// CRIU makes mount points under /tmp, where the owner could otherwise swap them.
	if err := unix.Mount("tmpfs", "/tmp", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, ""); err != nil {
		return fmt.Errorf("cannot mount /tmp: %w", err)
	}
	_, err := c.run(ctx, &rpc.CriuReq{Type: kind.Enum(), Opts: opts})
	return err
}

// Dump writes a frozen and blocked pod's processes to dir, and calls commit. They end only if
// that succeeds. Otherwise they stay as they were. Keeping the luggage is up to the caller.
func Dump(ctx context.Context, p pod.Pod, spec pod.Spec, namespaces pod.Namespaces, luggage pod.Luggage, dir string, commit func() error) error {
	pid, err := p.Init()
	if err != nil {
		return err
	}
	if err := os.Chown(dir, int(spec.Owner.UID), int(spec.Owner.GID)); err != nil {
		return err
	}
	shared, err := p.SharedFiles(spec)
	if err != nil {
		return err
	}
	opts := options()
	opts.Pid, opts.FreezeCgroup, opts.Timeout = new(int32(pid)), new(p.Cgroup()), new(uint32(seizeSeconds))
	for i, m := range spec.View.Mounts {
		opts.ExtMnt = append(opts.ExtMnt, &rpc.ExtMountMap{Key: new(m.Target()), Val: new(mountKey(i))})
	}
	// Else CRIU would want to bring a replaced file back in its old directory.
	for _, file := range luggage {
		opts.External = append(opts.External, file.ID)
	}
	criu := call{owner: spec.Owner, capabilities: dumpCapabilities(), namespaces: &namespaces}
	unsettled := false
	criu.notified = func(stage string, _ int) error {
		if unsettled = stage != "post-dump"; unsettled {
			return nil
		}
		// Should CRIU die now, the processes must not run past their image.
		if err := errors.Join(p.SetFrozen(true), restartWaits(dir), amendFiles(dir, luggage, shared)); err != nil {
			return err
		}
		return commit()
	}
	err = criu.withImage(ctx, dir, rpc.CriuReqType_DUMP, opts)
	if _, orderly := errors.AsType[*Failure](err); err != nil && unsettled && !orderly {
		return fmt.Errorf("%w: %w", ErrCutShort, err)
	}
	return err
}

// Restore rebuilds the processes that Dump wrote to dir, under pod.Root. It leaves them frozen,
// before any has run an instruction of the job. They get the stand-ins in place of the host's files.
func Restore(ctx context.Context, p pod.Pod, spec pod.Spec, namespaces pod.Namespaces, standIns map[string]*os.File, dir string, clocks pod.Clocks) error {
	const timeNamespace = pod.Stage + "/time"
	views, err := pod.StageView(spec)
	if err := errors.Join(err, pod.NewTimeNamespace(timeNamespace, clocks)); err != nil {
		return err
	}
	opts := options()
	opts.Root = new(pod.Root)
	opts.JoinNs = []*rpc.JoinNamespace{{Ns: new("time"), NsFile: new(timeNamespace)}}
	for i, path := range views {
		opts.ExtMnt = append(opts.ExtMnt, &rpc.ExtMountMap{Key: new(mountKey(i)), Val: new(path)})
	}
	frozen := false
	// The restored processes are born in CRIU's cgroup, so it begins in the pod's.
	criu := call{owner: spec.Owner, capabilities: commonCapabilities(), namespaces: &namespaces, started: p.Admit}
	for name, file := range standIns {
		opts.InheritFd = append(opts.InheritFd, &rpc.InheritFd{Key: new(name), Fd: new(int32(firstInherited + len(criu.inherited)))})
		criu.inherited = append(criu.inherited, file)
	}
	criu.notified = func(stage string, pid int) error {
		if stage != "pre-resume" {
			return nil
		}
		if err := errors.Join(p.Release(pid), p.SetFrozen(true)); err != nil {
			_ = p.Kill() // CRIU takes no refusal at this stage, and would let them run
			return err
		}
		frozen = true
		return nil
	}
	if err := criu.withImage(ctx, dir, rpc.CriuReqType_RESTORE, opts); err != nil {
		return err
	}
	if !frozen {
		return errors.New("CRIU did not stop before resuming the job")
	}
	return nil
}
