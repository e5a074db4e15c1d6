package presence

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"
)

const (
	busName             = "org.freedesktop.DBus"
	propertiesInterface = busName + ".Properties"
	logindName          = "org.freedesktop.login1"
	managerInterface    = logindName + ".Manager"
	sessionInterface    = logindName + ".Session"
	managerPath         = "/org/freedesktop/login1"
	sessionsPath        = managerPath + "/session"
)

// A logind is a connection to one run of systemd-logind.
type logind struct {
	machine
	bus *dbus.Conn
	// owner is its unique name on the bus, which a restart changes.
	owner   string
	signals chan *dbus.Signal
}

// dialLogind subscribes before anything is read, so that no change falls between the two. The
// connection closes when ctx ends, which the caller must see to, even after an error.
func (m machine) dialLogind(ctx context.Context) (*logind, error) {
	// The handshake takes no deadline. Only closing the connection ends it.
	ctx, hangUp := context.WithCancelCause(ctx)
	deadline := time.AfterFunc(m.callTimeout, func() { hangUp(fmt.Errorf("no answer in %s", m.callTimeout)) })
	defer deadline.Stop()
	l := &logind{machine: m, signals: make(chan *dbus.Signal)}
	err := l.connect(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return l, err
}

func (l *logind) connect(ctx context.Context) (err error) {
	l.bus, err = l.connectBus(dbus.WithContext(ctx), dbus.WithSignalHandler(dbus.NewSequentialSignalHandler()))
	if err != nil {
		return err
	}
	l.bus.Signal(l.signals)
	for _, match := range [][]dbus.MatchOption{
		{dbus.WithMatchSender(busName), dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(0, logindName)},
		{dbus.WithMatchSender(logindName), dbus.WithMatchInterface(managerInterface)},
		{dbus.WithMatchSender(logindName), dbus.WithMatchInterface(propertiesInterface), dbus.WithMatchPathNamespace(sessionsPath)},
	} {
		if err := l.bus.AddMatchSignalContext(ctx, match...); err != nil {
			return err
		}
	}
	// The bus starts logind for this call if it is not running yet.
	if err := l.bus.Object(logindName, managerPath).CallWithContext(ctx, busName+".Peer.Ping", 0).Err; err != nil {
		return err
	}
	return l.bus.BusObject().CallWithContext(ctx, busName+".GetNameOwner", 0, logindName).Store(&l.owner)
}

// A listing is one reading of all the sessions.
type listing struct {
	sessions roster
	ids      map[dbus.ObjectPath]string
	err      error
}

func (l *logind) list(ctx context.Context) listing {
	ctx, cancel := context.WithTimeout(ctx, l.callTimeout)
	defer cancel()
	var entries []struct {
		ID         string
		UID        uint32
		User, Seat string
		Path       dbus.ObjectPath
	}
	if err := l.bus.Object(l.owner, managerPath).CallWithContext(ctx, managerInterface+".ListSessions", 0).Store(&entries); err != nil {
		return listing{err: fmt.Errorf("cannot list sessions: %w", err)}
	}
	found := listing{ids: map[dbus.ObjectPath]string{}}
	for _, entry := range entries {
		var properties map[string]dbus.Variant
		err := l.bus.Object(l.owner, entry.Path).CallWithContext(ctx, propertiesInterface+".GetAll", 0, sessionInterface).Store(&properties)
		if refusal, ok := errors.AsType[dbus.Error](err); ok && refusal.Name == busName+".Error.UnknownObject" {
			continue // it has ended since the list was made
		} else if err != nil {
			return listing{err: fmt.Errorf("cannot read session %s: %w", entry.ID, err)}
		}
		s := session{id: entry.ID, uid: strconv.FormatUint(uint64(entry.UID), 10), user: entry.User, seat: entry.Seat}
		s.setProperties(properties)
		found.sessions, found.ids[entry.Path] = append(found.sessions, s), s.id
	}
	return found
}

func (s *session) setProperties(properties map[string]dbus.Variant) {
	s.class = property[string](properties, "Class")
	s.kind = property[string](properties, "Type")
	s.state = property[string](properties, "State")
	s.tty = property[string](properties, "TTY")
	s.scope = property[string](properties, "Scope")
	s.service = property[string](properties, "Service")
	s.remote = property[bool](properties, "Remote")
	s.opened = instant(property[uint64](properties, "TimestampMonotonic")) * time.Microsecond
	if s.isDesktop() {
		s.idle = property[bool](properties, "IdleHint")
		s.hintChanged = instant(property[uint64](properties, "IdleSinceHintMonotonic")) * time.Microsecond
	}
}

func property[T any](properties map[string]dbus.Variant, name string) T {
	value, _ := properties[name].Value().(T)
	return value
}

// peek reads the record that logind writes just before it announces a session, as libsystemd does.
// That tells a person from a cron job at once, while logind is busy starting the user's manager.
// The format is not promised, so this is only a head start: the next listing has the last word.
func (m machine) peek(id string) (session, bool) {
	record, err := os.ReadFile(filepath.Join(m.sessionFiles, filepath.Base(id)))
	if err != nil {
		return session{}, false
	}
	return parseSessionRecord(id, string(record))
}

func parseSessionRecord(id, record string) (session, bool) {
	fields := map[string]string{}
	for line := range strings.Lines(record) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		fields[key] = strings.Trim(value, `"`)
	}
	remote, _ := strconv.ParseBool(fields["REMOTE"])
	s := session{
		id: id, uid: fields["UID"], user: fields["USER"],
		class: fields["CLASS"], kind: fields["TYPE"], state: fields["STATE"],
		seat: fields["SEAT"], tty: fields["TTY"], scope: fields["SCOPE"], service: fields["SERVICE"],
		remote: remote || fields["REMOTE"] == "yes",
	}
	return s, s.class != "" && s.user != ""
}
