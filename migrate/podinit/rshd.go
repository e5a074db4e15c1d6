package podinit

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

func serveRsh(listener net.Listener, config Config, children *reaper) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond) // out of descriptors, until a command ends
			continue
		}
		go func() {
			defer conn.Close()
			if authenticate(conn, config.Secret) {
				serveCommand(conn, config.Dir, children)
			}
		}()
	}
}

func authenticate(conn io.ReadWriter, secret []byte) bool {
	challenge := make([]byte, challengeSize)
	rand.Read(challenge)
	if _, err := conn.Write(append([]byte{protocolVersion}, challenge...)); err != nil {
		return false
	}
	answer := make([]byte, sha256.Size)
	_, err := io.ReadFull(conn, answer)
	return err == nil && hmac.Equal(answer, proof(secret, challenge))
}

func serveCommand(conn net.Conn, jobDir string, children *reaper) {
	in, out := json.NewDecoder(conn), &sender{out: conn}
	var req request
	if in.Decode(&req) != nil {
		return
	}
	// The caller may be in a directory under its own /tmp.
	if _, err := os.Stat(req.Dir); err != nil {
		req.Dir = jobDir
	}
	inputEnded := make(chan struct{})
	status, err := runRemote(req, in, out, children, inputEnded)
	if err != nil {
		status = statusCannotRun
		_ = out.send(message{Stream: streamStderr, Data: fmt.Appendf(nil, "rsh: cannot start the command: %v\n", err)})
	}
	if out.send(message{Status: &status}) == nil && err == nil {
		// Closing on unread input would reset the connection, and could lose the last output.
		<-inputEnded
	}
}

func runRemote(req request, in *json.Decoder, out *sender, children *reaper, inputEnded chan<- struct{}) (int, error) {
	var ours, theirs [3]*os.File
	defer closeAll(ours[:])
	for stream := range ours {
		r, w, err := os.Pipe()
		if err != nil {
			closeAll(theirs[:])
			return 0, err
		}
		if ours[stream], theirs[stream] = r, w; stream == streamStdin {
			ours[stream], theirs[stream] = w, r
		}
	}
	// bash, because dash drops the shell functions that the script exported.
	script := fmt.Sprintf("umask %o; %s", req.Umask, req.Command)
	args := slices.Concat([]string{"/usr/bin/prlimit"}, req.Limits, []string{"--", "/bin/bash", "--norc", "-c", script})
	pid, ended, err := children.start(args[0], args, asStrings(req.Env), req.Dir, theirs[0], theirs[1], theirs[2])
	closeAll(theirs[:])
	if err != nil {
		return 0, err
	}
	_ = out.send(message{PID: pid}) // feed learns of a client that has gone
	go func() {
		defer close(inputEnded)
		if feed(ours[streamStdin], in); req.Tied {
			children.killGroup(pid)
		}
	}()
	var outputs sync.WaitGroup
	for _, stream := range []int{streamStdout, streamStderr} {
		outputs.Go(func() {
			out.forward(stream, ours[stream])
			ours[stream].Close()
		})
	}
	status := (<-ended).Status
	if req.Tied {
		_ = syscall.Kill(-pid, syscall.SIGKILL) // what it left behind would hold its outputs open
	}
	outputs.Wait()
	return status, nil
}

// feed passes the client's input on until the client hangs up. What the command won't read is dropped.
func feed(stdin *os.File, in *json.Decoder) {
	defer stdin.Close()
	for {
		var m message
		if in.Decode(&m) != nil {
			return
		}
		if len(m.Data) == 0 {
			stdin.Close()
		}
		_, _ = stdin.Write(m.Data)
	}
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
