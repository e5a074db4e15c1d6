//go:build system

package cluster

import (
	"context"
	"errors"
	"flag"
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
	"sync/atomic"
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
		// The tests that are parallel wait for Consul's timers, not for a CPU.
		_ = flag.Set("test.parallel", "12")
		// Nothing may depend on a generous one.
		syscall.Umask(0o077)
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
	t          *testing.T
	host       string
	env        map[string]string
	consul     atomic.Pointer[os.Process]
	stopConsul func()
	stopAgent  func()
	evacuated  int
	// members answers what the gate lets through.
	members http.Handler
	// leaving has a value once the agent has asked to leave.
	leaving chan struct{}
	// before is called ahead of each command, and can fail it.
	before func(command string) error
}

func newComputer(t *testing.T, hostname string, uiPort int) *computer {
	// The test's own directory is closed to other users, and too long for a socket's path.
	root := must(os.MkdirTemp("", "lull"))
	for _, dir := range []string{"", "var", "var/lib", "run"} {
		check(t, makeDir(filepath.Join(root, dir), 0o755, 0, 0))
	}
	c := &computer{t: t, host: hostname, members: http.NotFoundHandler(), leaving: make(chan struct{}, 1), stopAgent: func() {}, stopConsul: func() {}, before: func(string) error { return nil }}
	c.machine = machine{
		root:       root,
		uiPort:     uiPort,
		getenv:     func(name string) string { return c.env[name] },
		hostname:   func() (string, error) { return c.host, nil },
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
	case "systemctl start lull.service", "systemctl --job-mode=fail start lull.service", "systemctl restart lull.service":
		c.stopAgent()
		return c.startAgent()
	case "systemctl try-reload-or-restart lull-consul.service":
		c.signalConsul(syscall.SIGHUP)
	case "systemd-run --collect --unit=lull-leave /usr/bin/lull leave --force":
		select {
		case c.leaving <- struct{}{}:
		default:
		}
	case "/usr/sbin/lulld evacuate":
		c.evacuated++
	default:
		return fmt.Errorf("unexpected command %q", command)
	}
	return nil
}

// startConsul starts it again, as its unit would, after a reload that came too early, and after
// the panic with which Consul 1.7 now and then begins.
func (c *computer) startConsul() error {
	const panicked = 2
	check(c.t, makeDir(filepath.Dir(c.path(consulSocket)), 0o755, nobody, nobody))
	log := must(os.OpenFile(c.path("consul.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	ctx, stop := context.WithCancel(context.Background())
	start := func() (*exec.Cmd, error) {
		consul := exec.CommandContext(ctx, c.path(consulProgram), "agent", "-config-dir="+c.path(consulConfigDir))
		consul.Dir, consul.Stdout, consul.Stderr = "/", log, log
		consul.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}, Pdeathsig: syscall.SIGKILL}
		consul.Cancel = func() error { return consul.Process.Signal(syscall.SIGTERM) }
		consul.WaitDelay = 3 * time.Second // it misses a signal that comes as it starts
		err := consul.Start()
		c.consul.Store(consul.Process)
		return consul, err
	}
	consul, startErr := start()
	var running sync.WaitGroup
	running.Go(func() {
		defer log.Close()
		for err := startErr; err == nil; consul, err = start() {
			_ = consul.Wait()
			if status := consul.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGHUP && status.ExitStatus() != panicked {
				return
			}
		}
	})
	c.stopConsul = func() {
		stop()
		running.Wait()
	}
	return startErr
}

func (c *computer) signalConsul(signal syscall.Signal) {
	if consul := c.consul.Load(); consul != nil {
		_ = consul.Signal(signal) // it may have ended
	}
}

func (c *computer) startAgent() error {
	member, err := c.loadVetted(context.Background())
	if errors.Is(err, ErrNotMember) || err == nil && member.suspect != nil {
		return nil
	} else if err != nil {
		return err
	}
	var listener net.Listener
	// A process that another test is starting holds the last listener for a moment.
	eventually(c.t, "the agent's port is free", func() bool {
		listener, err = net.Listen("tcp", netip.AddrPortFrom(member.Address, model.AgentPort).String())
		return !errors.Is(err, syscall.EADDRINUSE)
	})
	if err != nil {
		return err
	}
	cat := must(catalog.Open(member.Catalog()))
	updates := make(chan model.Host, 1)
	updates <- model.Host{Name: member.Name, Address: member.Address, State: model.HostInUse, Reason: "someone is typing"}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = member.Serve(ctx, listener, cat, c.members) })
	running.Go(func() { member.Maintain(ctx, cat) })
	running.Go(func() { cat.Announce(ctx, updates) })
	running.Go(func() { cat.Lead(ctx, func(ctx context.Context, _ *catalog.Leader) { <-ctx.Done() }) })
	c.stopAgent = func() {
		cancel()
		running.Wait()
	}
	return nil
}

// powerOff lets no one say goodbye.
func (c *computer) powerOff() {
	c.signalConsul(syscall.SIGKILL)
	c.stopConsul()
	c.stopAgent()
}

func (c *computer) boot() {
	check(c.t, c.startConsul())
	check(c.t, c.startAgent())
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
