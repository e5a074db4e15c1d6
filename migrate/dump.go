package migrate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"lull/migrate/checkpoint"
	"lull/migrate/pod"
	"lull/model"
)

const (
	dumpAttempts = 5
	// briefThaw lets a job get past an instant at which it cannot be saved.
	briefThaw    = 30 * time.Millisecond
	flushTimeout = time.Minute

	nudge, maxNudges = time.Millisecond, 20
)

// save runs in the helper, which sees the job through even if the agent dies.
func (t task) save(ctx context.Context) error {
	defer t.Pod.SetFrozen(true) //nolint:errcheck // for a CRIU that died; there is no pod after a success
	pid, err := t.Pod.Init()
	if err != nil {
		return err
	}
	namespaces, err := pod.NamespacesOf(pid)
	if err != nil {
		return err
	}
	if err := checkpoint.Prepare(ctx, t.Spec.Owner); err != nil {
		return err
	}
	// The kernel takes as long over this as over ending the processes, so they go on together.
	deleteNetwork := sync.OnceValue(namespaces.Delete)
	for attempt := 1; ; attempt++ {
		err := t.dump(ctx, pid, namespaces, func() { go deleteNetwork() }) //nolint:errcheck // it gives the same error below
		if _, unsaved := readSaved(t.Pod); unsaved == nil {
			return deleteNetwork()
		}
		if errors.Is(err, checkpoint.ErrCutShort) {
			// Its registers and sockets are as CRIU left them, and it could give a wrong result.
			return errors.Join(err, t.Pod.Remove(ctx))
		}
		// A pod that stays had better answer its peers.
		if t.MayThaw {
			if err := namespaces.Unblock(); err != nil {
				return err
			}
		}
		if !t.MayThaw || !mayPass(err) || attempt == dumpAttempts {
			t.Pod.SwapOut()
			return err
		}
		if err := t.Pod.SetFrozen(false); err != nil {
			return err
		}
		time.Sleep(time.Duration(attempt) * briefThaw)
	}
}

// mayPass reports whether a moment's running may cure a failed dump. Open MPI, for one, tries
// System V memory out as it starts.
func mayPass(err error) bool {
	failure, ok := errors.AsType[*checkpoint.Failure](err)
	return ok && failure.Passing || errors.Is(err, pod.ErrSystemVIPC) || errors.Is(err, pod.ErrConnected) || errors.Is(err, pod.ErrCalling)
}

func (t task) dump(ctx context.Context, pid int, namespaces pod.Namespaces, saved func()) error {
	used, luggage, err := t.settle(ctx, namespaces)
	if err != nil {
		return err
	}
	defer luggage.Close()
	size, err := t.Pod.MemoryBytes()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, checkpoint.Timeout(size))
	defer cancel()
	store := storeOf(t.Pod)
	draft, err := store.NewDraft(ctx, checkpoint.PagesFiles)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if err := checkRoom(draft.Dir, size+sizeOf(luggage)); err != nil {
		return err
	}
	// Copies that are stuck must fail the dump before it is cut short, which would cost the job.
	awaitCopies := startCopies(ctx, checkpoint.Timeout(size)/2, store, luggage)
	defer func() {
		files, err := awaitCopies()
		if _, unsaved := readSaved(t.Pod); err == nil && unsaved != nil {
			os.RemoveAll(store.Path(files.Blob))
		}
	}()
	return checkpoint.Dump(ctx, t.Pod, t.Spec, namespaces, luggage, draft.Dir, func() error {
		files, err := awaitCopies()
		if err != nil {
			return err
		}
		if err := describe(draft.Dir, t.Pod, pid, t.Spec, used, files); err != nil {
			return err
		}
		image := model.Image{CPU: t.CPU, CRIU: t.CRIU, Extra: files.Bytes}
		if image.Hash, image.Bytes, err = draft.Commit(); err != nil {
			return fmt.Errorf("cannot store the image: %w", err)
		}
		if err := writeSaved(t.Pod, image); err != nil {
			return err
		}
		saved()
		return nil
	})
}

// freeze steps past the start of a process, which CRIU would take seconds to give up on. A farm of
// short tasks spends much of its time there. It also lets datagrams be read, which a dump would drop.
func (t task) freeze(ctx context.Context) error {
	for nudges := 0; ; nudges++ {
		if err := t.Pod.SetFrozen(true); err != nil {
			return err
		}
		if err := t.Pod.AwaitFrozen(ctx); err != nil || !t.MayThaw || nudges == maxNudges || !t.Pod.IsStarting() && !t.Pod.HasUnreadDatagrams() {
			return err
		}
		if err := t.Pod.SetFrozen(false); err != nil {
			return err
		}
		time.Sleep(nudge)
	}
}

// settle brings the pod to rest, with its files written and its traffic blocked. It gives the
// files that it uses, and those that travel with it.
func (t task) settle(ctx context.Context, namespaces pod.Namespaces) (pod.Files, pod.Luggage, error) {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	if err := t.freeze(ctx); err != nil {
		return nil, nil, err
	}
	used, err := t.Pod.Files(ctx)
	if err == nil {
		err = used.Flush(ctx, t.Spec)
	}
	if err != nil {
		return nil, nil, err
	}
	luggage, err := used.OpenLuggage(ctx, t.Spec)
	if err != nil {
		return nil, nil, err
	}
	if err = t.Pod.CheckMovable(t.Spec, namespaces, used, luggage); err == nil {
		t.Pod.Drain(ctx)
		err = namespaces.Block()
	}
	if err != nil {
		luggage.Close()
		return nil, nil, err
	}
	return used, luggage, nil
}
