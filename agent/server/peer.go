package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"lull/catalog"
)

// A caller is the process at the other end of a connection, as it was when it connected, or a token's user.
type caller struct {
	uid, gid uint32
	groups   []uint32
	pid      int32
	// token is nil for a caller on this machine.
	token *catalog.Token
}

type callerKey struct{}

func withCaller(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, callerKey{}, conn.(*peerConn).caller)
}

func callerOf(r *http.Request) caller { return r.Context().Value(callerKey{}).(caller) }

// isJob knows a job by the relay that calls for it, which is in the jobs' slice. A caller that has gone may have been one.
func (c caller) isJob() bool {
	cgroups, err := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", c.pid))
	return err != nil || bytes.Contains(cgroups, []byte("/lull.slice/"))
}

// A peerListener yields connections whose caller is known, and only so many for each user.
type peerListener struct {
	net.Listener
	open *quota
}

func (l *peerListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		who, err := identify(conn)
		if err != nil {
			slog.Warn("cannot tell who is calling", "error", err)
		} else if l.open.take(who.uid) {
			return &peerConn{Conn: conn, caller: who, release: sync.OnceFunc(func() { l.open.release(who.uid) })}, nil
		}
		_ = conn.Close()
	}
}

type peerConn struct {
	net.Conn
	caller  caller
	release func()
}

func (c *peerConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func identify(conn net.Conn) (who caller, err error) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return caller{}, errors.New("the listener is not a Unix socket")
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return caller{}, err
	}
	controlErr := raw.Control(func(fd uintptr) {
		var cred *unix.Ucred
		if cred, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			who.uid, who.gid, who.pid = cred.Uid, cred.Gid, cred.Pid
			who.groups, err = peerGroups(fd)
		}
	})
	return who, errors.Join(controlErr, err)
}

// peerGroups reads SO_PEERGROUPS, for which x/sys has no wrapper.
func peerGroups(fd uintptr) ([]uint32, error) {
	const gidBytes = 4
	groups := make([]uint32, 32)
	for {
		size := uint32(len(groups) * gidBytes)
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_PEERGROUPS,
			uintptr(unsafe.Pointer(&groups[0])), uintptr(unsafe.Pointer(&size)), 0)
		switch errno {
		case 0:
			return groups[:size/gidBytes], nil
		case unix.ERANGE:
			groups = make([]uint32, size/gidBytes)
		default:
			return nil, errno
		}
	}
}
