package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// Options say what lab to make. The zero value gives three desks that run this checkout's Lull.
type Options struct {
	// Desks counts the hosts besides Head.
	Desks int
	// Deb is a package to install instead of building one. Its CompatDeb and DrmaaDeb are installed too, if they exist.
	Deb string
	// Bare leaves Lull and Consul out.
	Bare bool
	// Log gets a line for each step, and the journals if one fails. The default is standard error.
	Log io.Writer
}

// Up boots a lab, and returns when every desk is a free member of its cluster. If it fails or ctx
// ends first, it leaves nothing behind. Afterwards ctx has no hold on the lab: call Down.
func Up(ctx context.Context, opts Options) (*Lab, error) {
	opts.Desks = cmp.Or(opts.Desks, DefaultDesks)
	opts.Log = cmp.Or[io.Writer](opts.Log, os.Stderr)
	if opts.Desks < 1 || opts.Desks > MaxDesks {
		return nil, fmt.Errorf("cannot make a lab of %d desks: ask for 1 to %d", opts.Desks, MaxDesks)
	}
	l, err := locate()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the lab's directory: %w; set %s to another", err, DirVariable)
	}
	lock, err := l.claim()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if exists(l.readyFile()) && l.switchCgroup().populated() {
		return nil, ErrAlreadyUp
	}
	if err := l.create(ctx, opts); err != nil {
		if ctx.Err() != nil {
			err = fmt.Errorf("gave up on starting the lab: %w", context.Cause(ctx))
		}
		return nil, errors.Join(err, l.remove())
	}
	return l, nil
}

func (l *Lab) create(ctx context.Context, opts Options) error {
	// A reboot or a SIGKILL may have left the remains of an earlier lab.
	if err := l.empty(); err != nil {
		return err
	}
	l.record.Desks = opts.Desks
	if err := l.save(); err != nil {
		return err
	}
	if err := installTools(ctx, opts.Log); err != nil {
		return err
	}
	var software software
	var err error
	if !opts.Bare {
		if software, err = l.gatherSoftware(ctx, opts); err != nil {
			return err
		}
	}
	if l.record.RootFS, err = rootFS(ctx, opts.Log); err != nil {
		return err
	}
	if err := l.save(); err != nil {
		return err
	}
	fmt.Fprintf(opts.Log, "Booting %d hosts\n", len(l.Hosts()))
	if err := l.bootAll(ctx); err != nil {
		return err
	}
	if !opts.Bare {
		if err := l.installLull(ctx, software, opts.Log); err != nil {
			if ctx.Err() == nil {
				l.WriteJournals(ctx, opts.Log, 25)
			}
			return err
		}
	}
	return os.WriteFile(l.readyFile(), nil, 0o600)
}

func (l *Lab) save() error {
	// The hosts' accounts share their ids with this machine's, who must stay out.
	if err := os.Chmod(l.dir, 0o700); err != nil {
		return err
	}
	data, err := json.Marshal(l.record)
	if err != nil {
		return err
	}
	return os.WriteFile(l.recordFile(), data, 0o600)
}

func (l *Lab) bootAll(ctx context.Context) error {
	if err := l.makeHomes(); err != nil {
		return err
	}
	if err := l.cgroup.createParent(); err != nil {
		return err
	}
	if err := l.startSwitch(); err != nil {
		return fmt.Errorf("cannot make the lab's network: %w", err)
	}
	return forEach(ctx, l.Hosts(), func(ctx context.Context, host string) error {
		if err := l.makeDisk(host); err != nil {
			return err
		}
		return l.Boot(ctx, host)
	})
}

func (l *Lab) makeHomes() error {
	if err := makePublicDir(l.HomeDir()); err != nil {
		return err
	}
	for i, user := range []string{Modeller, Student} {
		home := filepath.Join(l.HomeDir(), user)
		if err := os.Mkdir(home, 0o700); err != nil {
			return err
		}
		if err := os.Chown(home, firstUID+i, firstUID+i); err != nil {
			return err
		}
	}
	return nil
}

// forEach acts on the hosts at once, and stops at the first failure.
func forEach(ctx context.Context, hosts []string, act func(context.Context, string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, host := range hosts {
		group.Go(func() error { return act(ctx, host) })
	}
	return group.Wait()
}
