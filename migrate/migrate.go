// Package migrate starts, freezes, saves and restores the parts of jobs on this host.
//
// A part arrives, by Start or Restore, frozen and with its traffic blocked. Nothing of it has run
// until the caller connects and thaws it, so until then it can be removed without harm.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"lull/blob"
	"lull/migrate/checkpoint"
	"lull/migrate/pod"
	"lull/migrate/podinit"
	"lull/model"
)

const (
	// ImagesDir holds a store of images for each pod.
	ImagesDir   = "/var/lib/lull/images"
	initProgram = "/usr/libexec/lull/lull-pod"

	startTimeout  = time.Minute
	removeTimeout = 30 * time.Second
)

// A Machine is this host, as a place for pods.
type Machine struct {
	// Place is unset, and Peers nil, on a host that is in no cluster.
	Place model.Place
	Peers *http.Client
	// CPU is the host's fact of that name.
	CPU        string
	SharedDirs []string

	mu sync.Mutex
	// routes holds the hosts that each pod talks to.
	routes  map[pod.Pod][]netip.Addr
	testing sync.Mutex
	// versions has CRIU's by its build, and prefetched the hash of a pod's image that has just been checked.
	versions, prefetched sync.Map
}

// An Unfit error means that this host lacks something that a job needs.
type Unfit struct{ error }

func storeOf(p pod.Pod) blob.Store { return blob.Store(filepath.Join(ImagesDir, string(p))) }

// Start builds the pod of a part that has not run yet.
func (m *Machine) Start(ctx context.Context, job model.Job, part int, launch model.Launch) error {
	if err := checkFit(ctx, job); err != nil {
		return err
	}
	return m.start(ctx, pod.Of(job.ID, part), job, part, launch)
}

func (m *Machine) start(ctx context.Context, p pod.Pod, job model.Job, part int, launch model.Launch) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	spec, err := pod.Bounded(ctx, func() (pod.Spec, error) { return pod.NewSpec(job, part, launch, m.SharedDirs) })
	if err != nil {
		return err
	}
	if err := m.build(ctx, helpStart, task{Pod: p, Spec: spec}); err != nil {
		return err
	}
	pid, err := p.Init()
	if err != nil {
		return fmt.Errorf("the pod's init did not start: %w", err)
	}
	if err := errors.Join(p.SetFrozen(true), p.AwaitFrozen(ctx)); err != nil {
		return err
	}
	return syscall.Kill(pid, podinit.StartSignal)
}

// Restore rebuilds a part's pod from its image, which it fetches if another host holds it.
func (m *Machine) Restore(ctx context.Context, job model.Job, part int) error {
	if err := checkFit(ctx, job); err != nil {
		return err
	}
	if job.Rewinding {
		if err := m.putFilesBack(ctx, job); err != nil {
			return err
		}
	}
	return m.restore(ctx, pod.Of(job.ID, part), job.Owner, job.Parts[part])
}

func (m *Machine) restore(ctx context.Context, p pod.Pod, owner model.Owner, part model.Part) error {
	ctx, cancel := context.WithTimeout(ctx, checkpoint.Timeout(2*part.Image.Bytes))
	defer cancel()
	if err := m.obtainImage(ctx, p, *part.Image, part.Image.Bytes+part.Image.Extra); err != nil {
		return err
	}
	dir := storeOf(p).Path(part.Image.Hash)
	saved, err := readDescription(dir)
	if err != nil {
		return err
	}
	if saved.Spec.Owner.UID != owner.UID {
		return fmt.Errorf("the image belongs to %s, not to %s", saved.Spec.Owner.Name, owner.Name)
	}
	if err := pod.ForgetNames(ctx, saved.Spec); err != nil {
		return err
	}
	if part.WasParked {
		if err := pod.CheckUnedited(ctx, owner, saved.Data); err != nil {
			return err
		}
	}
	comparison, err := pod.Compare(ctx, saved.Spec, saved.Carried.Files)
	if err != nil {
		return err
	}
	standIns, err := m.obtainStandIns(ctx, p, *part.Image, saved.Carried, comparison.Lacking())
	if err != nil {
		return err
	}
	t := task{Pod: p, Spec: saved.Spec, ImageDir: dir, Clocks: saved.Clocks, StandIns: standIns}
	// On a first try, any ghosts are those of another part that is being restored.
	if part.Offer > part.Epoch+1 {
		t.Ghosts = saved.Deleted
	}
	if err := m.build(ctx, helpRestore, t); err != nil {
		return err
	}
	if err := p.AwaitFrozen(ctx); err != nil {
		return err
	}
	return errors.Join(p.CheckCredentials(owner), comparison.Confirm(ctx))
}

func checkFit(ctx context.Context, job model.Job) error {
	if err := pod.CheckAccount(job.Owner); err != nil {
		return Unfit{err}
	}
	seen, err := pod.Identify(ctx, job.Owner, job.WorkDir.Path)
	if err != nil {
		return Unfit{err}
	}
	if !job.WorkDir.SameAs(seen) {
		return Unfit{fmt.Errorf("its %s is not the directory that the job was submitted in", job.WorkDir.Path)}
	}
	return nil
}

// Remove ends a pod, whatever state it is in. Its images stay.
func (m *Machine) Remove(ctx context.Context, p pod.Pod) error {
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	if err := p.Remove(ctx); err != nil {
		return err
	}
	return m.setRoutes(p, nil)
}

// Evacuate ends every pod on this host, and reports those that would not end.
func (m *Machine) Evacuate(ctx context.Context) (err error) {
	for _, p := range append(pod.All(), pod.SelfTest) {
		err = errors.Join(err, m.Remove(ctx, p))
	}
	return err
}
