package podinit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const secret = "the job's secret"

// A reaper takes every child of the process, so there can be only one.
var testReaper = sync.OnceValue(reapChildren)

type server struct {
	*testing.T
	address, dir string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T) server {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	s := server{t, listener.Addr().String(), t.TempDir()}
	var serving sync.WaitGroup
	serving.Go(func() { serveRsh(listener, Config{Secret: []byte(secret), Dir: s.dir}, testReaper()) })
	t.Cleanup(func() { listener.Close(); serving.Wait() })
	return s
}

type result struct {
	status         int
	stdout, stderr string
}

func (s server) call(secret string, req request, stdin io.Reader) (result, error) {
	conn, err := net.Dial("tcp4", s.address)
	if err != nil {
		return result{}, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		return result{}, err
	}
	var stdout, stderr strings.Builder
	status, err := call(conn, []byte(secret), req, attachment{stdin: stdin, stdout: &stdout, stderr: &stderr})
	return result{status, stdout.String(), stderr.String()}, err
}

func (s server) request(command string) request {
	req, err := describeCaller(command)
	must(s.T, err)
	return req
}

func (s server) expect(req request, stdin string, want result) {
	s.Helper()
	if got, err := s.call(secret, req, strings.NewReader(stdin)); got != want || err != nil {
		s.Errorf("%s gives %.200v, %v; want %.200v", req.Command, got, err, want)
	}
}

func TestACommandGivesItsStatusAndBothOutputs(t *testing.T) {
	s := serve(t)
	for command, want := range map[string]result{
		"true":                            {},
		"echo out; echo err >&2; exit 42": {42, "out\n", "err\n"},
		"kill -KILL $$":                   {status: 137},
		`printf '\377\0'`:                 {stdout: "\xff\x00"},
		"(read -r; echo late) & exit 3":   {3, "late\n", ""},
	} {
		s.expect(s.request(command), "", want)
	}
}

func TestInputArrivesWholeAndEnds(t *testing.T) {
	s, input := serve(t), strings.Repeat("\x00\xff line\n", 1<<18)
	s.expect(s.request("cat"), input, result{stdout: input})
	s.expect(s.request("echo unread"), input, result{stdout: "unread\n"})
}

func TestACommandEndsThoughItsInputDoesNot(t *testing.T) {
	s := serve(t)
	stdin, open := io.Pipe()
	defer open.Close()
	if got, err := s.call(secret, s.request("exit 5"), stdin); got.status != 5 || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestACommandHasItsCallersSurroundings(t *testing.T) {
	s, dir := serve(t), t.TempDir()
	const awkward = "a, \"b\"\n$c \xff"
	req := func() request {
		// The server is in this process too, and must not have them of its own.
		var stack syscall.Rlimit
		must(t, syscall.Getrlimit(syscall.RLIMIT_STACK, &stack))
		must(t, syscall.Setrlimit(syscall.RLIMIT_STACK, &syscall.Rlimit{Cur: 3000 << 10, Max: stack.Max}))
		defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_STACK, &stack)) }()
		defer syscall.Umask(syscall.Umask(0o057))
		t.Setenv("AWKWARD", awkward)
		t.Setenv("BASH_FUNC_greet%%", "() { echo hello; }")
		t.Chdir(dir)
		return s.request(`umask; ulimit -s; pwd; greet; printf %s "$AWKWARD"`)
	}()
	t.Setenv("AWKWARD", "the server's")
	t.Chdir("/")
	s.expect(req, "", result{stdout: "0057\n3000\n" + dir + "\nhello\n" + awkward})
}

func TestADirectoryThatOnlyTheCallerHasGivesWayToTheJobs(t *testing.T) {
	s := serve(t)
	req := s.request("pwd")
	req.Dir = filepath.Join(s.dir, "missing")
	s.expect(req, "", result{stdout: s.dir + "\n"})
}

func TestACommandThatCannotStartSaysWhy(t *testing.T) {
	s := serve(t)
	s.expect(s.request("echo \x00"), "", result{statusCannotRun, "", "rsh: cannot start the command: invalid argument\n"})
}

func TestCommandsAtOnceKeepTheirOwnResults(t *testing.T) {
	s := serve(t)
	var calls sync.WaitGroup
	for i := range 20 {
		req := s.request(fmt.Sprint("cat; exit ", i))
		calls.Go(func() { s.expect(req, fmt.Sprint(i), result{status: i, stdout: fmt.Sprint(i)}) })
	}
	calls.Wait()
}

func TestAWrongSecretStartsNothing(t *testing.T) {
	s := serve(t)
	mark := filepath.Join(s.dir, "ran")
	for _, wrong := range []string{"", "another job's secret"} {
		if got, err := s.call(wrong, s.request("touch "+mark), strings.NewReader("")); err == nil {
			t.Errorf("the secret %q gives %v", wrong, got)
		}
	}
	if _, err := os.Stat(mark); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the command ran: %v", err)
	}
}

type duplex struct {
	io.Reader
	io.Writer
}

func TestAProofIsGoodForOneChallenge(t *testing.T) {
	var greeting bytes.Buffer
	authenticate(duplex{strings.NewReader(""), &greeting}, []byte(secret))
	earlier := proof([]byte(secret), greeting.Bytes()[1:])
	if authenticate(duplex{bytes.NewReader(earlier), io.Discard}, []byte(secret)) {
		t.Error("the proof for an earlier challenge was accepted")
	}
}

func TestAnotherProtocolIsRefusedByName(t *testing.T) {
	greeting := slices.Repeat([]byte{protocolVersion + 1}, 1+challengeSize)
	_, err := call(duplex{bytes.NewReader(greeting), io.Discard}, nil, request{}, attachment{})
	if err == nil || !strings.Contains(err.Error(), "upgrade Lull") {
		t.Errorf("got %v", err)
	}
}
