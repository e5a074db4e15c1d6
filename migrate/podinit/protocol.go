package podinit

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"io"
	"sync"
)

// The rsh protocol. The server sends its version and a challenge, and the client the challenge's
// HMAC under the job's secret. The client then sends a request, and both send messages, as JSON.
const (
	rshPort         = "5140"
	protocolVersion = 1
	challengeSize   = 32
)

type request struct {
	Command []byte   `json:"command"`
	Env     [][]byte `json:"env"`
	Dir     string   `json:"dir"`
	Umask   int      `json:"umask"`
	// Limits are options for prlimit.
	Limits []string `json:"limits"`
	// Tied has the command's process group killed when the command ends or the client hangs up.
	Tied bool `json:"tied,omitempty"`
}

// A message is output or input, the end of the input, or the command's process id or exit status.
type message struct {
	Stream int    `json:"stream"`
	Data   []byte `json:"data,omitempty"`
	PID    int    `json:"pid,omitempty"`
	Status *int   `json:"status,omitempty"`
}

const (
	streamStdin = iota
	streamStdout
	streamStderr
)

func proof(secret, challenge []byte) []byte {
	mac := hmac.New(sha256.New, secret)
	mac.Write(challenge)
	return mac.Sum(nil)
}

// A sender lets several streams share one connection.
type sender struct {
	mu  sync.Mutex
	out io.Writer
}

func (s *sender) send(value any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return json.NewEncoder(s.out).Encode(value)
}

// forward sends all that from gives, until it ends or the connection does.
func (s *sender) forward(stream int, from io.Reader) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if n > 0 && s.send(message{Stream: stream, Data: buffer[:n]}) != nil || err != nil {
			return
		}
	}
}
