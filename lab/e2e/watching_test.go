//go:build system

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"lull/lab"
	"lull/lab/browser"
)

// relay runs one of the lab's relays for the length of the story, and gives its address on this machine.
func (s *story) relay(serve func(context.Context, net.Listener) error) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := serve(s.Context(), listener); err != nil {
			s.Error(err)
		}
	})
	s.Cleanup(serving.Wait)
	return "http://" + listener.Addr().String()
}

// startWeb starts a "lull web" for the length of the story, and gives the address that it prints.
func (s *story) startWeb(cmd *exec.Cmd) (*url.URL, error) {
	printed, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	s.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	line, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("lull web printed no address: %w", err)
	}
	return url.Parse(strings.TrimSpace(line))
}

// A serviceList is the first page of Consul's UI, which follows changes by itself.
type serviceList struct{ *browser.Tab }

func (s *story) openServiceList(tab *browser.Tab) serviceList {
	tab.Open(s.relay(s.lab.ServeUI) + "/ui/lull/services")
	return serviceList{tab}
}

// await finds a row of the table that Consul had until 1.7, or of the list that it has since.
func (l serviceList) await(host string, tags ...string) string {
	return l.Await("main tbody tr, main .consul-service-list li", append(tags, "lull-"+host)...)
}

func TestAMoveShowsInConsulsUIAndOnThePage(t *testing.T) {
	s := begin(t)
	tab := browser.Start(t)
	services := s.openServiceList(tab)
	serial := s.script(waitToGo, "--name", "<b>sea</b>")
	first := serial.hosts()[0]
	services.await(first, "working", "cores=", "memory=")
	serial.evict(0)
	second := serial.hosts()[0]
	services.await(first, "in-use", "student is active", "cores=")
	spare := s.desksBut(first, second)[0]
	services.await(spare, "free")
	s.undo(spare, "systemctl start lull")
	s.root(spare, "systemctl stop lull")
	services.await(spare, "down", "shut down")

	address, err := s.startWeb(s.lab.Command(s.ctx, second, lab.Student, "lull", "web"))
	s.must(err)
	tab.Open(s.relay(func(ctx context.Context, listener net.Listener) error {
		return s.lab.Relay(ctx, listener, second, netip.MustParseAddrPort(address.Host))
	}) + address.Path)
	tab.Await("#hosts li", first, "in-use", "student is active")
	tab.Await("#jobs article", "<b>sea</b>", first+" → "+second, "student is active")
	tab.Await("#week", first)
	s.equal("sections that failed", browser.Evaluate[string](tab, `document.querySelector("[role=alert]")?.innerText ?? ""`), "")

	s.undo(lab.Head, "runuser -u modeller lull token revoke page")
	laptop := s.newLaptop().with("LULL_TOKEN=" + s.as(lab.Modeller, lab.Head, "lull token create --name page"))
	s.contains(laptop.page("?job="+serial.id), "200 OK", "&lt;b&gt;sea", "part 0 on "+second)
}

// page gives the answer of the laptop's own "lull web" to a query.
func (l laptop) page(query string) string {
	cmd := exec.Command("/lull", "web")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", l.env, &syscall.SysProcAttr{Chroot: l.disk}
	var answer []byte
	l.must(l.lab.AsStranger(func() error {
		if err := exec.Command("ip", "link", "set", "lo", "up").Run(); err != nil {
			return err
		}
		address, err := l.startWeb(cmd)
		if err != nil {
			return err
		}
		// An HTTP client would dial from another thread, and so from outside the laptop.
		conn, err := net.Dial("tcp", address.Host)
		if err != nil {
			return err
		}
		defer conn.Close()
		fmt.Fprintf(conn, "GET %s%s HTTP/1.0\r\nHost: %s\r\n\r\n", address.Path, query, address.Host)
		answer, err = io.ReadAll(conn)
		return err
	}))
	return string(answer)
}

// BenchmarkConsulUI times how long an open list of services takes to show each kind of change.
func BenchmarkConsulUI(b *testing.B) {
	const desk, logins = "desk1", 5
	s := begin(b)
	services := s.openServiceList(browser.Start(b))
	timeLogin := func(quiet time.Duration) time.Duration {
		services.await(desk, "free")
		time.Sleep(quiet)
		session, err := s.lab.Login(s.ctx, desk, lab.Student)
		s.must(err)
		services.await(desk, "in-use", "student is active")
		shown := monotonic()
		opened, err := strconv.ParseInt(s.root(desk, "loginctl show-session -P TimestampMonotonic "+session), 10, 64)
		s.must(err)
		s.logout(desk)
		return shown - time.Duration(opened)*time.Microsecond + s.lab.ExtraUptime(desk)
	}
	// After each answer, the UI lets 2 s pass before it asks again.
	var afterQuiet, afterChange []time.Duration
	for range logins {
		afterQuiet, afterChange = append(afterQuiet, timeLogin(3*time.Second)), append(afterChange, timeLogin(0))
	}
	printRow("login to Consul's UI", afterQuiet, "2 s")
	printRow("the same, just after a change", afterChange, "2 s")
	timeDown := func(name, reason string, stop func() error) {
		services.await(desk, "free")
		began := time.Now()
		s.must(stop())
		services.await(desk, "down", reason)
		printRow(name+" to Consul's UI", []time.Duration{time.Since(began)}, "")
		s.must(s.lab.Boot(s.ctx, desk))
	}
	timeDown("shutdown", "shut down", func() error { return s.lab.Shutdown(s.ctx, desk) })
	timeDown("power cut", "vanished", func() error { return s.lab.Crash(desk) })
	services.await(desk, "free")
}
