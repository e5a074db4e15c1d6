package pod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"lull/migrate/overlay"
)

const (
	// slirp turns frames into sockets. Handed the frames over a socket, it needs no privilege at all.
	// Left to open the uplink itself, it would keep capabilities that are as good as root.
	slirp       = "/usr/bin/slirp4netns"
	relayDir    = Stage + "/relay"
	slirpSocket = relayDir + "/frames"

	slirpStartTimeout = 30 * time.Second
	slirpRestartPause = time.Second
)

// Relay is a pod's way out, for as long as the pod has an init. The caller has entered Stage, and
// becomes the job's owner for good: what the job sends leaves the host as its owner's would.
// Its calls to the agent are its owner's too. Relay calls ready once the way is open.
func (p Pod) Relay(ctx context.Context, spec Spec, ready func()) error {
	// slirp inherits this thread's no_new_privs, and dies with it.
	runtime.LockOSThread()
	ctx, err := p.whileAlive(ctx)
	if err != nil {
		return err
	}
	uplink, err := p.openUplink()
	if err != nil {
		return err
	}
	defer uplink.Close()
	calls, err := p.listenForCalls(spec.Owner)
	if err != nil {
		return fmt.Errorf("cannot give the job a way to the agent: %w", err)
	}
	err = errors.Join(os.Mkdir(relayDir, 0o700), os.Chown(relayDir, int(spec.Owner.UID), int(spec.Owner.GID)), dropPrivileges(spec))
	if err != nil {
		return err
	}
	if calls != nil {
		defer calls.Close()
		go serveCalls(calls, agentDir+"/"+agentSocket, p.isFrozen)
	}
	for opened := false; ctx.Err() == nil; {
		err := runSlirp(ctx, uplink, func() { opened = true; ready() })
		if !opened {
			return err
		}
		select {
		case <-time.After(slirpRestartPause):
			slog.Warn("starting a job's way out again", "pod", p, "error", err)
		case <-ctx.Done():
		}
	}
	return nil
}

// whileAlive gives a context that ends with the pod's init.
func (p Pod) whileAlive(ctx context.Context) (context.Context, error) {
	pid, err := p.Init()
	if err != nil {
		return nil, err
	}
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, goneIfMissing(err)
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		defer unix.Close(process)
		for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
			_, err = unix.Poll([]unix.PollFd{{Fd: int32(process), Events: unix.POLLIN}}, -1)
		}
	}()
	return ctx, nil
}

func (p Pod) openUplink() (uplink *os.File, err error) {
	network, err := p.Network()
	if err != nil {
		return nil, err
	}
	defer network.Namespace.Close()
	err = OnOwnThread(func() error {
		if err = unix.Setns(int(network.Namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			uplink, err = overlay.OpenUplink()
		}
		return err
	})
	return uplink, err
}

// runSlirp carries frames between the uplink and a new slirp, until that or ctx ends.
func runSlirp(ctx context.Context, uplink *os.File, ready func()) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := exec.CommandContext(ctx, slirp, "--target-type=bess", "--disable-host-loopback",
		"--cidr="+overlay.UplinkNetwork, "--mtu="+strconv.Itoa(overlay.UplinkMTU), slirpSocket)
	var said lastWords
	cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = &said, time.Second, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot give the job a way out: %w; install the package slirp4netns", err)
	}
	ended := make(chan error)
	go func() {
		err := cmd.Wait()
		stop()
		ended <- err
	}()
	frames, err := dialSlirp(ctx)
	if err == nil {
		// Not before now, since the job is paused until then.
		_ = unix.SchedSetAttr(cmd.Process.Pid, &unix.SchedAttr{Policy: unix.SCHED_IDLE}, 0) // it may have ended
		ready()
		carry(ctx, uplink, frames)
	}
	stop()
	return fmt.Errorf("cannot give the job a way out: %w: %s", cmp.Or(err, <-ended, errors.New(slirp+" ended")), &said)
}

func dialSlirp(ctx context.Context) (frames net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, slirpStartTimeout)
	defer cancel()
	err = Await(ctx, slirp, func() (bool, error) {
		frames, err = net.Dial("unixpacket", slirpSocket)
		return err == nil, nil
	})
	return frames, err
}

// carry copies frames both ways, until one side fails or ctx ends. It closes the socket.
func carry(ctx context.Context, uplink *os.File, socket net.Conn) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	_ = uplink.SetReadDeadline(time.Time{}) // an open tap takes any deadline
	ended := make(chan struct{})
	for from, to := range map[io.Reader]io.Writer{uplink: socket, socket: uplink} {
		go func() {
			copyFrames(to, from)
			stop()
			ended <- struct{}{}
		}()
	}
	<-ctx.Done()
	socket.Close()
	_ = uplink.SetReadDeadline(time.Now())
	<-ended
	<-ended
}

// copyFrames makes one write of each read, which io.Copy does not promise.
func copyFrames(to io.Writer, from io.Reader) {
	const ethernetHeader = 14
	frame := make([]byte, overlay.UplinkMTU+ethernetHeader)
	for {
		n, err := from.Read(frame)
		if err != nil {
			return
		}
		_, _ = to.Write(frame[:n]) // any network may lose a frame
	}
}

// lastWords keeps the end of what a program writes.
type lastWords struct{ text []byte }

func (w *lastWords) Write(more []byte) (int, error) {
	const most = 300
	w.text = append(w.text, more...)
	w.text = w.text[max(0, len(w.text)-most):]
	return len(more), nil
}

func (w *lastWords) String() string { return strings.Join(strings.Fields(string(w.text)), " ") }
