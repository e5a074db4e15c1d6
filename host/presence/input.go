package presence

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"lull/model/clock"
)

const (
	// rescanInterval applies until inotify can take over: /dev/input appears with the first device.
	rescanInterval = 5 * time.Second
	// noiseRest bounds the cost of a device that chatters, and delays a touch by no more.
	noiseRest = 50 * time.Millisecond
	// touchRest makes a moving mouse cost one read in that time. The host is in use throughout.
	touchRest = time.Second
)

// An inputWatch waits on all the input devices at once.
type inputWatch struct {
	machine
	// stop becomes readable when the watch is to end, and hotplug when /dev/input changes.
	stop, hotplug int
	devices       map[string]*device
	nextScan      instant
	buffer        []byte
}

func (m machine) watchInput(ctx context.Context, cfg Config, report func(observation)) {
	rest := max(noiseRest, min(touchRest, cfg.IdleAfter/4, cfg.IdleAfterLogout/4))
	blind := false
	see := func(err error) {
		if blind != (err != nil) {
			if blind = !blind; blind {
				slog.Warn("cannot watch the input devices, so the host counts as in use", "error", err)
			}
			report(sight{inputSource, blind})
		}
	}
	for {
		see(m.followInput(ctx, rest, see, report))
		if !clock.Sleep(ctx, rescanInterval) {
			return
		}
	}
}

// followInput reports touches until ctx ends, and tells see whether it could open every device.
func (m machine) followInput(ctx context.Context, rest time.Duration, see func(error), report func(observation)) error {
	var stop [2]int
	if err := unix.Pipe2(stop[:], unix.O_CLOEXEC); err != nil {
		return fmt.Errorf("cannot make a pipe: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = unix.Close(stop[1]) })
	// If root has used up its inotify instances, this is -1, which poll skips. Rescans still work.
	hotplug, _ := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	w := inputWatch{machine: m, stop: stop[0], hotplug: hotplug, devices: map[string]*device{}, buffer: make([]byte, 1024*eventSize)}
	defer w.close()
	for ctx.Err() == nil {
		if monotonicNow() >= w.nextScan {
			see(w.scan())
		}
		woken, err := w.wait()
		if err != nil {
			return err
		}
		if w.drain() {
			report(touch{})
			clock.Sleep(ctx, rest)
		} else if woken {
			clock.Sleep(ctx, noiseRest)
		}
	}
	return nil
}

// scan opens the devices that are new, and says when to look again.
func (w *inputWatch) scan() (problems error) {
	_, hotplugErr := unix.InotifyAddWatch(w.hotplug, filepath.Join(w.dev, "input"), unix.IN_CREATE|unix.IN_ATTRIB)
	for _, name := range w.inputNodes() {
		if w.devices[name] != nil {
			continue
		}
		d, err := w.openDevice(name)
		if d != nil {
			w.devices[name] = d
		}
		problems = errors.Join(problems, err)
	}
	w.nextScan = monotonicNow() + time.Hour
	if hotplugErr != nil || problems != nil {
		w.nextScan = monotonicNow() + rescanInterval
	}
	return problems
}

// wait returns when there is something to read or a scan is due, and reports the former.
func (w *inputWatch) wait() (bool, error) {
	fds := []unix.PollFd{{Fd: int32(w.stop), Events: unix.POLLIN}, {Fd: int32(w.hotplug), Events: unix.POLLIN}}
	for _, d := range w.devices {
		fds = append(fds, unix.PollFd{Fd: int32(d.fd), Events: unix.POLLIN})
	}
	ready, err := unix.Poll(fds, int(max(0, w.nextScan-monotonicNow()).Milliseconds())+1)
	if err != nil && !errors.Is(err, unix.EINTR) {
		return false, fmt.Errorf("cannot wait for input: %w", err)
	}
	if fds[1].Revents != 0 {
		_, _ = unix.Read(w.hotplug, w.buffer)
		w.nextScan = 0
	}
	return ready > 0, nil
}

// drain reports whether any device was touched, and drops those that were unplugged.
func (w *inputWatch) drain() (anyTouched bool) {
	for name, d := range w.devices {
		touched, alive := d.drain(w.buffer)
		anyTouched = anyTouched || touched
		if !alive {
			d.close()
			delete(w.devices, name)
			w.nextScan = 0 // another device may have taken its name
		}
	}
	return anyTouched
}

func (w *inputWatch) close() {
	for _, d := range w.devices {
		d.close()
	}
	_ = unix.Close(w.hotplug)
	_ = unix.Close(w.stop)
}
