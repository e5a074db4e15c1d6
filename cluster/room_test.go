//go:build system

package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"lull/catalog"
	"lull/model"
)

const (
	inNamespace = "LULL_TEST_IN_NAMESPACE"
	nobody      = 65534
)

// TestMain runs the tests in a network namespace of their own, where the real ports are free.
func TestMain(m *testing.M) {
	if os.Getenv(inNamespace) != "" {
		os.Exit(m.Run())
	}
	os.Setenv(inNamespace, "1")
	unshare, err := exec.LookPath("unshare")
	if err == nil {
		err = syscall.Exec(unshare, append([]string{"unshare", "--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}, os.Args...), os.Environ())
	}
	fmt.Fprintln(os.Stderr, "cannot make a network namespace:", err)
	os.Exit(1)
}

func ip(t *testing.T, args string) {
	t.Helper()
	check(t, runCommand(context.Background(), "ip", strings.Fields(args)...))
}

// addLink gives the namespace a device with the addresses, until the test ends.
func addLink(t *testing.T, name string, addresses ...string) {
	ip(t, "link add "+name+" up type bridge")
	t.Cleanup(func() { ip(t, "link del "+name) })
	for _, address := range addresses {
		ip(t, "address add "+address+" dev "+name)
	}
}

// A computer is a machine with its own root directory. In place of systemd, it runs the installed
// Consul as an unprivileged user, and the part of the agent that concerns membership.
type computer struct {
	machine
	t         *testing.T
	consul    *exec.Cmd
	stopAgent func()
	evacuated int
	// before is called ahead of each command, and can fail it.
	before func(command string) error
}

func newComputer(t *testing.T, hostname string, uiPort int) *computer {
	// The test's own directory is closed to other users, and too long for a socket's path.
	root := must(os.MkdirTemp("", "lull"))
	check(t, os.Chmod(root, 0o755))
	check(t, os.MkdirAll(filepath.Join(root, "var/lib"), 0o755))
	check(t, os.MkdirAll(filepath.Join(root, "run"), 0o755))
	c := &computer{t: t, stopAgent: func() {}, before: func(string) error { return nil }}
	c.machine = machine{
		root:       root,
		uiPort:     uiPort,
		hostname:   func() (string, error) { return hostname, nil },
		consulUser: func() (*user.User, error) { return user.LookupId(fmt.Sprint(nobody)) },
		run:        c.obey,
	}
	t.Cleanup(func() {
		c.stopAgent()
		c.stopConsul()
		if log, err := os.ReadFile(c.path("consul.log")); err == nil && t.Failed() {
			t.Logf("Consul's log on %s:\n%s", hostname, log)
		}
		check(t, os.RemoveAll(root))
	})
	return c
}

func (c *computer) obey(_ context.Context, program string, args ...string) error {
	command := program + " " + strings.Join(args, " ")
	if err := c.before(command); err != nil {
		return err
	}
	switch command {
	case "systemctl stop lull-consul.service":
		c.stopConsul()
	case "systemctl start lull-consul.service", "systemctl restart lull-consul.service":
		c.stopConsul()
		return c.startConsul()
	case "systemctl stop lull.service":
		c.stopAgent()
	case "systemctl start lull.service", "systemctl restart lull.service":
		c.stopAgent()
		return c.startAgent()
	case "/usr/sbin/lulld evacuate":
		c.evacuated++
	default:
		return fmt.Errorf("unexpected command %q", command)
	}
	return nil
}

func (c *computer) startConsul() error {
	check(c.t, makeDir(filepath.Dir(c.path(consulSocket)), 0o755, nobody, nobody))
	log := must(os.OpenFile(c.path("consul.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	defer log.Close()
	c.consul = exec.Command(c.path(consulProgram), "agent", "-config-dir="+c.path(consulConfigDir))
	c.consul.Dir, c.consul.Stdout, c.consul.Stderr = "/", log, log
	c.consul.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}, Pdeathsig: syscall.SIGKILL}
	return c.consul.Start()
}

func (c *computer) stopConsul() {
	if c.consul != nil && c.consul.Process != nil {
		_ = c.consul.Process.Signal(syscall.SIGTERM)
		_ = c.consul.Wait()
	}
	c.consul = nil
}

func (c *computer) startAgent() error {
	member, err := c.load()
	if errors.Is(err, ErrNotMember) {
		return nil
	} else if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", netip.AddrPortFrom(member.Address, model.AgentPort).String())
	if err != nil {
		return err
	}
	cat := must(catalog.Open(member.Catalog()))
	server := &http.Server{Handler: member.Handler(cat, http.NotFoundHandler()), TLSConfig: member.ServerTLS()}
	updates := make(chan model.Host, 1)
	updates <- model.Host{Name: member.Name, Address: member.Address, State: model.HostInUse, Reason: "someone is typing"}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = server.ServeTLS(listener, "", "") })
	running.Go(func() { cat.Announce(ctx, updates) })
	running.Go(func() { cat.Lead(ctx, func(ctx context.Context, _ *catalog.Leader) { <-ctx.Done() }) })
	c.stopAgent = func() {
		cancel()
		server.Close()
		running.Wait()
	}
	return nil
}

func (c *computer) catalog() *catalog.Catalog { return must(catalog.Open(must(c.load()).Catalog())) }

func (c *computer) hostNames() string {
	var names []string
	for _, host := range must(c.catalog().Hosts(c.t.Context())) {
		names = append(names, host.Name)
	}
	return strings.Join(names, " ")
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never saw that", what)
		}
	}
}
