//go:build system && slow

package vm

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"
)

// A guest runs commands through qemu's guest agent. Unlike ssh, that opens no login session.
type guest struct {
	mu      sync.Mutex
	conn    net.Conn
	replies *json.Decoder
}

func newGuest(conn net.Conn) *guest { return &guest{conn: conn, replies: json.NewDecoder(conn)} }

// call waits for the machine to boot, if it has not. After one timeout every call fails, so a late
// reply is never taken for another's.
func (g *guest) call(command string, arguments map[string]any, result any) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	reply := struct {
		Return any
		Error  *struct{ Desc string }
	}{Return: result}
	err := errors.Join(
		g.conn.SetDeadline(time.Now().Add(patience)),
		json.NewEncoder(g.conn).Encode(map[string]any{"execute": command, "arguments": arguments}),
		g.replies.Decode(&reply),
	)
	if err != nil {
		return fmt.Errorf("the machine does not answer; see its console: %w", err)
	}
	if reply.Error != nil {
		return errors.New(reply.Error.Desc)
	}
	return nil
}

// run runs a shell script as the user, and gives its output without the last line break.
func (m *machine) run(user, script string) (string, error) {
	var process struct{ PID int }
	err := m.guest.call("guest-exec", map[string]any{
		"path": "/usr/bin/setpriv", "capture-output": true,
		"arg": []string{"--reuid", user, "--regid", user, "--init-groups", "--reset-env", "sh", "-ec", script},
	}, &process)
	var status struct {
		Exited           bool
		ExitCode, Signal int
		Out              []byte `json:"out-data"`
		Err              []byte `json:"err-data"`
	}
	timeout := poll(pollSoon, func() error {
		if err == nil {
			err = m.guest.call("guest-exec-status", map[string]any{"pid": process.PID}, &status)
		}
		if err == nil && !status.Exited {
			return errors.New("it still runs")
		}
		return nil
	})
	if status.ExitCode != 0 || status.Signal != 0 {
		err = fmt.Errorf("status %d, signal %d: %s%s", status.ExitCode, status.Signal, status.Out, status.Err)
	}
	if err := errors.Join(err, timeout); err != nil {
		return "", fmt.Errorf("cannot run %q on %s: %w", script, m.name, err)
	}
	return strings.TrimSuffix(string(status.Out), "\n"), nil
}
