package migrate

import (
	"context"
	"errors"

	"lull/migrate/checkpoint"
	"lull/migrate/pod"
	"lull/model"
)

// Save turns a frozen pod into an image on this host's disk, and removes the pod. If it fails
// with anything but pod.ErrGone, the pod is still frozen and whole. Only with mayThaw does the pod
// ever run or answer its peers meanwhile. Nothing touches it until awaitPeers has returned.
//
// It can be repeated: it waits for a save that an earlier agent began, and gives that one's image.
func (m *Machine) Save(ctx context.Context, p pod.Pod, mayThaw bool, awaitPeers func()) (model.Image, error) {
	saveErr := m.saveOnce(ctx, p, mayThaw, awaitPeers)
	image, err := readSaved(p)
	if err == nil {
		return image, m.Remove(ctx, p)
	}
	if _, err := p.Init(); err != nil {
		return image, errors.Join(saveErr, err)
	}
	return image, errors.Join(saveErr, p.Freeze())
}

func (m *Machine) saveOnce(ctx context.Context, p pod.Pod, mayThaw bool, awaitPeers func()) error {
	lock, err := p.LockForSaving(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := readSaved(p); err == nil {
		return nil
	}
	spec, err := p.Spec()
	if err != nil {
		return err
	}
	version, err := m.criuVersion(ctx)
	if err != nil {
		return err
	}
	return runHelper(ctx, helpSave, task{Pod: p, Spec: spec, CPU: m.CPU, CRIU: version, MayThaw: mayThaw}, lock, func(pid int) error {
		ctx, cancel := context.WithTimeout(ctx, startTimeout)
		defer cancel()
		defer awaitPeers()
		return p.CreateSaver(ctx, pid)
	})
}

// criuVersion asks each build only once. It cannot go by the self-test, since a save may follow a
// restart of the agent or an upgrade of CRIU sooner than that does.
func (m *Machine) criuVersion(ctx context.Context) (int, error) {
	build, err := checkpoint.Build()
	if err != nil {
		return 0, err
	}
	if known, ok := m.versions.Load(build); ok {
		return known.(int), nil
	}
	version, err := checkpoint.Version(ctx)
	if err == nil {
		m.versions.Store(build, version)
	}
	return version, err
}
