//go:build system

package presence

import (
	"bufio"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/godbus/dbus/v5"
)

// startBus runs a private dbus-daemon where m looks for the system's.
func startBus(t testing.TB, m machine) (stop func()) {
	config := filepath.Join(t.TempDir(), "bus.conf")
	write(t, config, `<busconfig><listen>unix:path=`+filepath.Join(m.dev, "bus")+`</listen>
		<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>`)
	daemon := exec.Command("dbus-daemon", "--nofork", "--print-address", "--config-file", config)
	output, err := daemon.StdoutPipe()
	must(t, err)
	must(t, daemon.Start())
	stop = sync.OnceFunc(func() { _, _ = daemon.Process.Kill(), daemon.Wait() })
	t.Cleanup(stop)
	_, err = bufio.NewReader(output).ReadString('\n')
	must(t, err)
	return stop
}

// A fakeLogind has logind's methods, signals and records, in logind's order.
type fakeLogind struct {
	t testing.TB
	machine
	bus *dbus.Conn
	// asked gets a value whenever a listing begins.
	asked chan struct{}
	// busy holds answers back while it is locked.
	busy     sync.RWMutex
	mu       sync.Mutex
	sessions map[dbus.ObjectPath]session
}

func startLogind(t testing.TB, m machine, sessions ...session) *fakeLogind {
	bus, err := m.connectBus()
	must(t, err)
	t.Cleanup(func() { _ = bus.Close() })
	l := &fakeLogind{t: t, machine: m, bus: bus, asked: make(chan struct{}, 1000), sessions: map[dbus.ObjectPath]session{}}
	for _, s := range sessions {
		l.set(s)
	}
	must(t, bus.ExportMethodTable(map[string]any{"ListSessions": l.listSessions}, managerPath, managerInterface))
	must(t, bus.ExportSubtreeMethodTable(map[string]any{"GetAll": l.getAll}, sessionsPath, propertiesInterface))
	_, err = bus.RequestName(logindName, 0)
	must(t, err)
	return l
}

func pathOf(s session) dbus.ObjectPath { return dbus.ObjectPath(sessionsPath + "/_3" + s.id) }

type listedSession struct {
	ID         string
	UID        uint32
	User, Seat string
	Path       dbus.ObjectPath
}

// listSessions also names a session that ends before anyone can read it.
func (l *fakeLogind) listSessions() ([]listedSession, *dbus.Error) {
	list := []listedSession{{ID: "c1", Path: sessionsPath + "/c1"}}
	l.mu.Lock()
	for path, s := range l.sessions {
		uid, _ := strconv.Atoi(s.uid)
		list = append(list, listedSession{s.id, uint32(uid), s.user, s.seat, path})
	}
	l.mu.Unlock()
	l.asked <- struct{}{}
	l.busy.RLock()
	defer l.busy.RUnlock()
	return list, nil
}

func (l *fakeLogind) getAll(call dbus.Message, _ string) (map[string]any, *dbus.Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, ok := l.sessions[call.Headers[dbus.FieldPath].Value().(dbus.ObjectPath)]
	if !ok {
		return nil, dbus.NewError("org.freedesktop.DBus.Error.UnknownObject", []any{"Unknown object"})
	}
	return map[string]any{
		"Class": s.class, "Type": s.kind, "State": s.state, "TTY": s.tty, "Scope": s.scope, "Remote": s.remote,
		"TimestampMonotonic": uint64(s.opened.Microseconds()),
		"IdleHint":           s.idle, "IdleSinceHintMonotonic": uint64(s.hintChanged.Microseconds()),
	}, nil
}

// set changes a session with no signal.
func (l *fakeLogind) set(s session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sessions[pathOf(s)] = s
}

func (l *fakeLogind) login(s session) {
	write(l.t, filepath.Join(l.sessionFiles, s.id),
		fmt.Sprintf("UID=%s\nUSER=%s\nSTATE=opening\nREMOTE=%v\nTYPE=%s\nCLASS=%s\nSEAT=%s\n", s.uid, s.user, s.remote, s.kind, s.class, s.seat))
	l.announce(s)
}

func (l *fakeLogind) announce(s session) {
	l.set(s)
	must(l.t, l.bus.Emit(managerPath, managerInterface+".SessionNew", s.id, pathOf(s)))
}

func (l *fakeLogind) logout(s session) {
	l.mu.Lock()
	delete(l.sessions, pathOf(s))
	l.mu.Unlock()
	must(l.t, l.bus.Emit(managerPath, managerInterface+".SessionRemoved", s.id, pathOf(s)))
}

func (l *fakeLogind) setHint(s session, idle bool) {
	l.set(s.hinting(idle, monotonicNow()))
	must(l.t, l.bus.Emit(pathOf(s), propertiesInterface+".PropertiesChanged", sessionInterface, map[string]any{"IdleHint": idle}, []string{}))
}
