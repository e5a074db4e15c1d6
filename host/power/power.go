// Package power keeps this machine awake, learns in good time that it will sleep or shut down, puts
// it to sleep, and wakes others.
package power

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"lull/model/clock"
)

const (
	logindName       = "org.freedesktop.login1"
	managerInterface = logindName + ".Manager"
	managerPath      = "/org/freedesktop/login1"

	callTimeout = 5 * time.Second
	redialPause = 2 * time.Second
)

// ShuttingDown reports whether systemd is stopping the whole machine.
func ShuttingDown(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := systemd.NewSystemdConnectionContext(ctx)
	if err != nil {
		return false
	}
	defer conn.Close()
	state, err := conn.SystemStateContext(ctx)
	return err == nil && state.Value.Value() == "stopping"
}

// Sleep is what Lull has to say about the machine's sleep.
type Sleep struct {
	// Unwanted is asked again whenever Changed has a value.
	Unwanted func() bool
	Changed  <-chan struct{}
	// Before holds up a sleep that comes all the same, for as long as logind allows. After follows it.
	Before, After func()
}

// Watch holds logind's inhibitors until ctx ends.
func (s Sleep) Watch(ctx context.Context) {
	for logged := false; ctx.Err() == nil; logged = true {
		if err := s.watchOnce(ctx); !logged && ctx.Err() == nil {
			slog.Warn("cannot keep the machine awake; trying again", "error", err)
		}
		s.After() // word of the waking may have been missed
		clock.Sleep(ctx, redialPause)
	}
}

func (s Sleep) watchOnce(ctx context.Context) error {
	bus, err := dbus.ConnectSystemBus(dbus.WithContext(ctx))
	if err != nil {
		return err
	}
	defer bus.Close()
	signals := make(chan *dbus.Signal, 8)
	bus.Signal(signals)
	err = bus.AddMatchSignalContext(ctx, dbus.WithMatchSender(logindName), dbus.WithMatchInterface(managerInterface), dbus.WithMatchMember("PrepareForSleep"))
	delay, block := inhibitor{bus: bus, mode: "delay", why: "Saving jobs first"}, inhibitor{bus: bus, mode: "block", why: "A job is running here"}
	defer delay.release()
	defer block.release()
	for asleep := false; err == nil; {
		if err := errors.Join(delay.set(ctx, !asleep), block.set(ctx, !asleep && s.Unwanted())); err != nil {
			return err
		}
		select {
		case <-s.Changed:
		case signal, open := <-signals:
			if !open {
				return errors.New("the bus hung up")
			}
			// Any user may send a signal to one name, so logind's word is asked for.
			if signal.Name != managerInterface+".PrepareForSleep" {
				continue
			}
			if err = bus.Object(logindName, managerPath).StoreProperty(managerInterface+".PreparingForSleep", &asleep); asleep {
				s.Before()
			} else {
				s.After()
			}
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

// An inhibitor holds for as long as its file is open.
type inhibitor struct {
	bus       *dbus.Conn
	mode, why string
	file      *os.File
}

func (i *inhibitor) set(ctx context.Context, held bool) error {
	if !held {
		i.release()
	}
	if !held || i.file != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var fd dbus.UnixFD
	if err := i.bus.Object(logindName, managerPath).CallWithContext(ctx, managerInterface+".Inhibit", 0, "sleep", "Lull", i.why, i.mode).Store(&fd); err != nil {
		return err
	}
	// A pod that inherited it would keep the machine awake, and could not be saved.
	syscall.CloseOnExec(int(fd))
	i.file = os.NewFile(uintptr(fd), "inhibitor")
	return nil
}

func (i *inhibitor) release() {
	if i.file != nil {
		i.file.Close()
		i.file = nil
	}
}
