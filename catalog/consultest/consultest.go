// Package consultest runs a real, throwaway Consul server on loopback for a test.
// It needs consul on PATH, so its users carry the build tag "system".
package consultest

import (
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/catalog"
)

const (
	startTimeout = time.Minute
	// usualConnections is Consul's own limit on those of one client address.
	usualConnections = 200
)

// A Server is a Consul server without ACLs. It ends with its test.
type Server struct {
	// Socket is the server's HTTP Unix socket.
	Socket string

	t       testing.TB
	dir     string
	process *exec.Cmd
	ended   chan struct{}
}

// Start returns a server that is ready for use.
func Start(t testing.TB) *Server {
	t.Helper()
	return StartFor(t, usualConnections)
}

// StartFor is Start for a test that holds up to so many connections at once.
func StartFor(t testing.TB, connections int) *Server {
	t.Helper()
	// The test's own directory can be too long for a socket's path.
	dir, err := os.MkdirTemp("", "consul")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{Socket: filepath.Join(dir, "http.sock"), t: t, dir: dir}
	t.Cleanup(func() {
		s.Stop()
		if log, err := os.ReadFile(s.logPath()); err == nil && t.Failed() {
			t.Logf("Consul's log:\n%s", log)
		}
		_ = os.RemoveAll(dir)
	})
	s.writeConfig(connections)
	s.Resume()
	return s
}

// Catalog opens the catalog as the host of that name. Any number of hosts can share the server.
func (s *Server) Catalog(node string) *catalog.Catalog {
	s.t.Helper()
	cat, err := catalog.Open(catalog.Config{Socket: s.Socket, Node: node})
	if err != nil {
		s.t.Fatal(err)
	}
	return cat
}

// Stop kills the server, to begin an outage.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		<-s.ended
		s.process = nil
	}
}

// Resume starts a stopped server with the data that it had, and waits until it is ready.
func (s *Server) Resume() {
	s.t.Helper()
	log, err := os.OpenFile(s.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	process := exec.Command("consul", "agent", "-config-file", s.configPath())
	process.Stdout, process.Stderr = log, log
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started, ended := make(chan error), make(chan struct{})
	go func() {
		// Pdeathsig comes when the starting thread ends, as any may that later acts as a file's owner.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(ended)
		started <- process.Start()
		_ = process.Wait()
	}()
	if err := <-started; err != nil {
		s.t.Fatalf("cannot start Consul: %v", err)
	}
	s.process, s.ended = process, ended
	s.awaitReady()
}

// awaitReady waits for the server to list its own node, without which it makes no session.
func (s *Server) awaitReady() {
	s.t.Helper()
	client, err := api.NewClient(&api.Config{Address: "unix://" + s.Socket})
	if err != nil {
		s.t.Fatal(err)
	}
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(20 * time.Millisecond) {
		nodes, _, err := client.Catalog().Nodes(&api.QueryOptions{RequireConsistent: true})
		if len(nodes) > 0 {
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("Consul is not ready after %s: %v", startTimeout, err)
		}
	}
}

func (s *Server) logPath() string    { return filepath.Join(s.dir, "log") }
func (s *Server) configPath() string { return filepath.Join(s.dir, "consul.json") }

func (s *Server) writeConfig(connections int) {
	s.t.Helper()
	ports := s.freePorts(2)
	config, err := json.Marshal(map[string]any{
		"server":                true,
		"bootstrap":             true,
		"node_name":             "consultest",
		"data_dir":              filepath.Join(s.dir, "data"),
		"bind_addr":             "127.0.0.1",
		"addresses":             map[string]string{"http": "unix://" + s.Socket},
		"ports":                 map[string]int{"server": ports[0], "serf_lan": ports[1], "serf_wan": -1, "dns": -1},
		"performance":           map[string]int{"raft_multiplier": 1},
		"limits":                map[string]int{"http_max_conns_per_client": connections},
		"check_update_interval": "0s",
		"disable_coordinates":   true,
		"disable_update_check":  true,
	})
	if err == nil {
		err = os.WriteFile(s.configPath(), config, 0o600)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

// freePorts holds each port until it has them all, so that they differ.
func (s *Server) freePorts(count int) []int {
	s.t.Helper()
	var ports []int
	for range count {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			s.t.Fatal(err)
		}
		defer listener.Close()
		ports = append(ports, int(listener.Addr().(*net.TCPAddr).AddrPort().Port()))
	}
	return ports
}
