//go:build system

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"

	"lull/lab"
	"lull/migrate/overlay"
	"lull/model"
)

// perlSockets begins a job that uses sockets. Its await waits for a file.
const perlSockets = `#!/usr/bin/perl
use IO::Socket::INET; $| = 1;
sub tcp { IO::Socket::INET->new(PeerAddr => shift, @_) or die "cannot connect: $!" }
sub udp { IO::Socket::INET->new(Proto => "udp", @_) or die "cannot open a socket: $!" }
sub await { select undef, undef, undef, 0.02 until -e $_[0] }
`

func TestAJobUsesTheNetworkOfWhicheverHostItIsOn(t *testing.T) {
	s := begin(t)
	head, stub := s.lab.Address(lab.Head), netip.MustParseAddr("127.0.0.53")
	s.serveName("desk1", stub, s.lab.Address("desk3"))
	s.serveName(lab.Head, head, s.lab.Address("desk4"))
	for desk, server := range map[string]netip.Addr{"desk1": stub, "desk2": head} {
		s.undo(desk, "rm /etc/resolv.conf")
		s.root(desk, fmt.Sprintf(`printf 'nameserver %s\nsearch example\n' >/etc/resolv.conf`, server))
	}
	data, web := strings.Repeat("0123456789abcde\n", 1<<19), s.listen()
	go http.Serve(web, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck // it ends with the story
		fmt.Fprint(w, data)
	}))
	fetcher := s.script(fmt.Sprintf(`
		ip -o -4 address | awk '{ print $2 }' | xargs
		for round in 1 2 3; do
			until [ -e go$round ]; do sleep 0.02; done
			echo $(getent ahostsv4 licence | sed 's/ .*//;q') $(curl -sS http://head:%d | sha256sum) round $round
		done`, web.Addr().(*net.TCPAddr).Port), prefer("desk1"))
	want := "lo " + overlay.Device + "\n"
	round := func(n int, licenceServer string) {
		s.write(fmt.Sprint("go", n), "")
		fetcher.awaitOutput(fmt.Sprint("round ", n))
		want += fmt.Sprintf("%s %x - round %d\n", s.lab.Address(licenceServer), sha256.Sum256([]byte(data)), n)
	}
	s.equal("hosts", fetcher.hosts(), []string{"desk1"})
	round(1, "desk3")

	const relay = "pgrep -u modeller -x slirp4netns"
	first := s.root("desk1", relay)
	s.root("desk1", "systemctl restart lull")
	s.equal("the relay after a restart of the agent", s.root("desk1", relay), first)
	s.contains(s.root("desk1", "cat /proc/"+first+"/status"), "Uid:\t1000\t1000\t1000\t1000", "CapPrm:\t0000000000000000", "NoNewPrivs:\t1")
	s.root("desk1", "kill "+first)
	s.eventually("another relay", func() error {
		_, err := s.lab.Run(s.ctx, "desk1", lab.Root, "sh", "-c", relay+" | grep -vx "+first)
		return err
	})
	round(2, "desk3")

	s.run("lull", "move", fetcher.id, "--to", "desk2")
	round(3, "desk4")
	fetcher.awaitState(model.JobDone)
	s.equal("output", fetcher.output(), want)
}

func TestSocketsThatAreDoneWithHoldNoMoveUp(t *testing.T) {
	s := begin(t)
	server, silent, echo := s.listen(), s.listen(), s.listenUDP(lab.Head, s.lab.Address(lab.Head), 0)
	s.undo(lab.Head, "nft delete table ip silence")
	s.root(lab.Head, fmt.Sprintf("nft 'table ip silence { chain in { type filter hook input priority 0; tcp dport %d drop; }; }'", silent.Addr().(*net.TCPAddr).Port))
	holder := s.script(perlSockets + fmt.Sprintf(`
		$hungUpOn = tcp("%[1]s"); $reset = tcp("%[1]s"); close tcp("%[1]s");
		$attempt = tcp("%[2]s", Blocking => 0);
		$udp = udp(PeerAddr => "%[3]s"); $udp->send("before");
		sysread $reset, $nothing, 1;
		$listener = IO::Socket::INET->new(Listen => 1); $own = tcp("localhost:" . $listener->sockport); $ownEnd = $listener->accept;
		print "ready\n"; await "go";
		$own->send("x"); $own->getsockopt(Socket::IPPROTO_TCP, Socket::TCP_MAXSEG) > 1000 or print "its own connection is slow for good\n";
		print <$hungUpOn>;
		$udp->send("after"); $udp->recv($answer, 99); print $answer;`, server.Addr(), silent.Addr(), echo.LocalAddr()))
	hangsUp, resets, lingers := s.accept(server), s.accept(server), s.accept(server)
	s.send(hangsUp, "left unread\n")
	s.must(hangsUp.Close())
	s.equal("what a closed connection carried", s.readAll(lingers), "")
	s.receive(echo)
	s.must(resets.SetLinger(0))
	s.must(resets.Close())
	holder.awaitOutput("ready")

	s.run("lull", "move", holder.id)

	s.write("go", "")
	text, from := s.receive(echo)
	s.equal("the sender", from.(*net.UDPAddr).IP, s.lab.Address(holder.hosts()[0]))
	s.sendTo(echo, from, text)
	s.equal("moves", holder.awaitState(model.JobDone).Moves, 1)
	s.equal("output", holder.output(), "ready\nleft unread\nafter")
}

func TestAJobThatTalksToTheOutsideIsSuspendedInPlace(t *testing.T) {
	s := begin(t)
	const uploadBytes = 50_000
	var jobs []job
	var servers []*net.TCPListener
	for _, use := range []string{
		`print "ready\n"; print scalar <$s>`,
		`shutdown $s, 1; print "ready\n"; print scalar <$s>`,
		fmt.Sprintf(`print $s "x" x %d; close $s; print "ready\n"; await "stop"`, uploadBytes),
	} {
		server := s.listen()
		servers, jobs = append(servers, server), append(jobs, s.script(perlSockets+fmt.Sprintf(`await "go"; $s = tcp("%s"); %s`, server.Addr(), use)))
	}
	// With little room in the host's socket, most of the upload is in the relay when the job closes it.
	const sendBuffer = "/proc/sys/net/ipv4/tcp_wmem"
	uploader := jobs[2].hosts()[0]
	s.undo(uploader, "echo '"+s.root(uploader, "cat "+sendBuffer+"; echo 4096 4096 4096 >"+sendBuffer)+"' >"+sendBuffer)
	raw, err := servers[2].SyscallConn()
	s.must(err)
	s.must(raw.Control(func(fd uintptr) { err = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 4096) }))
	s.must(err)
	s.write("go", "")
	var desks []string
	for _, j := range jobs {
		j.awaitOutput("ready")
		desks = append(desks, j.hosts()[0])
	}
	desks = slices.Compact(slices.Sorted(slices.Values(desks)))

	s.login(desks...)

	for i, j := range jobs {
		s.contains(j.awaitState(model.JobSuspended).Reason, "TCP connection that leads outside the job, to "+servers[i].Addr().String())
	}
	s.logout(desks...)
	s.equal("bytes uploaded", len(s.readAll(s.accept(servers[2]))), uploadBytes)
	for i, j := range jobs[:2] {
		s.send(s.accept(servers[i]), "granted\n")
		s.equal("moves", j.awaitState(model.JobDone).Moves, 0)
		s.equal("output", j.output(), "ready\ngranted\n")
	}
}
