package migrate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"lull/migrate/checkpoint"
	"lull/migrate/pod"
	"lull/migrate/podinit"
	"lull/model"
)

// selfTestTimeout allows for a machine that is swapping, or emulated.
const selfTestTimeout = 3 * time.Minute

// SelfTest saves and restores a program with threads and a TCP connection in a real pod, and
// gives CRIU's version. A CRIU that is too old for the kernel passes its own checks, but not this.
func (m *Machine) SelfTest(ctx context.Context) (criu int, err error) {
	m.testing.Lock()
	defer m.testing.Unlock()
	const p = pod.SelfTest
	defer func() {
		err = errors.Join(err, m.Remove(context.WithoutCancel(ctx), p), m.KeepImages(p, nil))
	}()
	ctx, cancel := context.WithTimeout(ctx, selfTestTimeout)
	defer cancel()
	if _, err := checkpoint.Build(); err != nil {
		return 0, err
	}
	job := model.Job{
		Owner:   model.Owner{Name: "nobody", UID: 65534, GID: 65534, Home: "/nonexistent"},
		Request: model.Request{Ranks: 1, Threads: 1}, Parts: []model.Part{{Ranks: 1}},
		WorkDir: model.Directory{Path: "/usr"}, Output: os.DevNull,
	}
	launch := model.Launch{
		Args:   [][]byte{[]byte(podinit.ProgramPath), []byte("self-test")},
		Secret: []byte(rand.Text()), StackLimit: 8 << 20,
	}
	if err := m.start(ctx, p, job, 0, launch); err != nil {
		return 0, fmt.Errorf("cannot start a pod: %w", err)
	}
	if err := m.runUntilReady(ctx, p); err != nil {
		return 0, fmt.Errorf("cannot run a program in a pod: %w", err)
	}
	image, err := m.Save(ctx, p, true, func() {})
	if err != nil {
		return 0, fmt.Errorf("cannot save a pod: %w", err)
	}
	if err := m.restore(ctx, p, job.Owner, model.Part{Host: m.Place, Image: &image}); err != nil {
		return 0, fmt.Errorf("cannot restore a pod: %w", err)
	}
	if err := errors.Join(m.runUntilReady(ctx, p), p.Terminate()); err != nil {
		return 0, fmt.Errorf("cannot run a restored pod: %w", err)
	}
	exit, err := p.AwaitExit(ctx)
	if err == nil && exit.Status != 0 {
		err = fmt.Errorf("exit status %d", exit.Status)
	}
	if err != nil {
		return 0, fmt.Errorf("a restored program failed: %w", err)
	}
	return image.CRIU, nil
}

func (m *Machine) runUntilReady(ctx context.Context, p pod.Pod) error {
	if err := errors.Join(m.Connect(p, nil), p.SetFrozen(false)); err != nil {
		return err
	}
	return pod.Await(ctx, "the test program", func() (bool, error) {
		pid, err := p.Init()
		_, missing := os.Lstat(pod.Inside(pid, podinit.SelfTestReadyPath))
		return missing == nil, err
	})
}
