package podinit

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// An attachment is the caller's side of a remote command.
type attachment struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// started, if set, is told the id of the command's process and group.
	started func(pid int)
}

// A runner runs a command in one of the job's pods, and gives its exit status.
type runner func(pod string, req request, ends attachment) (int, error)

func (c Config) runIn(pod string, req request, ends attachment) (int, error) {
	conn, err := dial(net.JoinHostPort(pod, rshPort))
	if err != nil {
		return 0, fmt.Errorf("cannot reach %s: a job can use only the hosts in $LULL_HOSTFILE: %w", pod, err)
	}
	defer conn.Close()
	status, err := call(conn, c.Secret, req, ends)
	if err != nil {
		return 0, fmt.Errorf("lost the connection to %s: %w", pod, err)
	}
	return status, nil
}

// dial and listen send no keepalives, which would give up on a pod that is parked.
func dial(address string) (net.Conn, error) {
	return (&net.Dialer{KeepAlive: -1}).Dial("tcp4", address)
}

func listen(port string) (net.Listener, error) {
	return (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp4", ":"+port)
}

func call(conn io.ReadWriter, secret []byte, req request, ends attachment) (int, error) {
	greeting := make([]byte, 1+challengeSize)
	if _, err := io.ReadFull(conn, greeting); err != nil {
		return 0, err
	}
	if greeting[0] != protocolVersion {
		return 0, fmt.Errorf("it speaks protocol %d, not %d; upgrade Lull on every host", greeting[0], protocolVersion)
	}
	if _, err := conn.Write(proof(secret, greeting[1:])); err != nil {
		return 0, err
	}
	in, out := json.NewDecoder(conn), &sender{out: conn}
	if err := out.send(req); err != nil {
		return 0, err
	}
	go func() {
		out.forward(streamStdin, ends.stdin)
		_ = out.send(message{Stream: streamStdin})
	}()
	for {
		var m message
		if err := in.Decode(&m); err != nil {
			return 0, err
		}
		if m.Status != nil {
			return *m.Status, nil
		}
		if m.PID != 0 && ends.started != nil {
			ends.started(m.PID)
		}
		if len(m.Data) == 0 {
			continue
		}
		to := ends.stdout
		if m.Stream == streamStderr {
			to = ends.stderr
		}
		if _, err := to.Write(m.Data); err != nil {
			return 0, err
		}
	}
}

// describeCaller gives a remote command the surroundings that a local one would inherit.
func describeCaller(command string) (request, error) {
	req := request{Command: []byte(command), Umask: syscall.Umask(0)}
	syscall.Umask(req.Umask)
	req.Dir, _ = os.Getwd() // without one, the server uses the job's directory
	req.Env = asBytes(os.Environ())
	for name, resource := range map[string]int{
		"as": unix.RLIMIT_AS, "core": unix.RLIMIT_CORE, "cpu": unix.RLIMIT_CPU, "data": unix.RLIMIT_DATA,
		"fsize": unix.RLIMIT_FSIZE, "nofile": unix.RLIMIT_NOFILE, "stack": unix.RLIMIT_STACK,
	} {
		pid := 0
		if resource == unix.RLIMIT_NOFILE {
			pid = os.Getppid() // Go has raised our own
		}
		var limit unix.Rlimit
		if err := unix.Prlimit(pid, resource, nil, &limit); err != nil {
			return req, err
		}
		req.Limits = append(req.Limits, "--"+name+"="+strconv.FormatUint(limit.Cur, 10)+":")
	}
	return req, nil
}
