package podinit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// rsh runs "rsh [-n] HOST WORD..." and gives the remote command's exit status.
func rsh(args []string) (int, error) {
	var stdin io.Reader = os.Stdin
	if len(args) > 0 && args[0] == "-n" {
		args, stdin = args[1:], strings.NewReader("")
	}
	if len(args) < 2 {
		return 0, errors.New("usage: rsh [-n] HOST COMMAND")
	}
	config, err := readConfig()
	if err != nil {
		return 0, err
	}
	req, err := describeCaller(strings.Join(args[1:], " "))
	if err != nil {
		return 0, err
	}
	conn, err := (&net.Dialer{KeepAlive: -1}).Dial("tcp4", net.JoinHostPort(args[0], rshPort))
	if err != nil {
		return 0, fmt.Errorf("cannot reach %s: a job can use only the hosts in $LULL_HOSTFILE: %w", args[0], err)
	}
	defer conn.Close()
	status, err := call(conn, config.Secret, req, stdin, os.Stdout, os.Stderr)
	if err != nil {
		return 0, fmt.Errorf("lost the connection to %s: %w", args[0], err)
	}
	return status, nil
}

func call(conn io.ReadWriter, secret []byte, req request, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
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
		out.forward(streamStdin, stdin)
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
		to := stdout
		if m.Stream == streamStderr {
			to = stderr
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
	for _, variable := range os.Environ() {
		req.Env = append(req.Env, []byte(variable))
	}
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
