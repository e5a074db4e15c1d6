//go:build system

package e2e

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"lull/lab"
	"lull/lab/programs"
)

var (
	moveRuns = flag.Int("move.runs", 5, "how often to move each part")
	movePlot = flag.String("move.plot", "", "an SVG `file` in which to plot pause against size")
)

// A cargo is a part to be moved, and the link that it goes over.
type cargo struct {
	mib           int
	shaped, ocean bool
}

func (c cargo) String() string {
	link, content := "unshaped", "noise"
	if c.shaped {
		link = "gigabit"
	}
	if c.ocean {
		content = "ocean"
	}
	return fmt.Sprintf("%s-%s-%dMiB", link, content, c.mib)
}

// A passage has the times of each move of a cargo, and of the bare operations beside them.
type passage struct {
	cargo
	pause, memoryBack, bareWrite, bareSend []time.Duration
	agentPeak                              float64
}

// BenchmarkMove moves parts of several sizes, over a link that is as fast as it can be and one that is shaped.
func BenchmarkMove(b *testing.B) {
	var cargoes []cargo
	for _, shaped := range []bool{false, true} {
		for _, mib := range []int{52, 256, 512, 1024} {
			cargoes = append(cargoes, cargo{mib: mib, shaped: shaped})
		}
	}
	var passages []passage
	for _, c := range append(cargoes, cargo{mib: 1024, shaped: true, ocean: true}, cargo{mib: 2048, shaped: true}) {
		b.Run(c.String(), func(b *testing.B) {
			p := begin(b).ship(c)
			passages = append(passages, p)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(inMilliseconds(lab.Median(p.pause)), "ms-pause")
		})
	}
	fmt.Printf("\nMedians of %d, in ms        pause  (least  most)    send  memory back  write+sync  agents' peak\n", *moveRuns)
	for _, p := range passages {
		fmt.Printf("%-24s %7.0f %7.0f %6.0f %7.0f %12.0f %11.0f  %.0f MB\n", p.cargo,
			inMilliseconds(lab.Median(p.pause)), inMilliseconds(slices.Min(p.pause)), inMilliseconds(slices.Max(p.pause)),
			inMilliseconds(lab.Median(p.bareSend)), inMilliseconds(lab.Median(p.memoryBack)), inMilliseconds(lab.Median(p.bareWrite)), p.agentPeak)
	}
	if *movePlot != "" && len(passages) > 0 {
		if err := os.WriteFile(*movePlot, plotPauses(passages), 0o644); err != nil {
			b.Fatal(err)
		}
	}
}

func (s *story) ship(c cargo) passage {
	const part = 1
	command := fmt.Sprintf("mpirun ./ballast -m %d", c.mib)
	if c.ocean {
		command += " -o"
	}
	if c.shaped {
		s.must(s.lab.Shape(lab.Gigabit))
		s.Cleanup(func() { s.must(s.lab.Shape(0)) })
	}
	s.configure(brisk, s.lab.Hosts()...)
	ballast, p := s.solve(programs.Ballast(), command, "-u stop", 2, "--hosts", "2"), passage{cargo: c}
	for range *moveRuns {
		hosts := ballast.hosts()
		// A move has the machine to itself too.
		ballast.whileFrozen(hosts, func() {
			p.bareSend = append(p.bareSend, s.timeBareSend(hosts[part], hosts[0], c.mib))
			s.warmMemory(c.mib)
			p.bareWrite = append(p.bareWrite, s.timeBareWrite(c.mib))
		})
		ballast.awaitProgress()
		s.warmMemory(c.mib)
		emptied := ballast.whenCgroupSays(hosts[part], part, noProcesses)
		loggedIn, pause := ballast.timeMove(hosts[part])
		p.pause, p.memoryBack = append(p.pause, pause), append(p.memoryBack, <-emptied-loggedIn)
		s.awaitNoTrace(hosts[part])
	}
	s.equal("moves", ballast.finish().Moves, *moveRuns)
	p.agentPeak = s.largestAgent("VmHWM", s.lab.Desks())
	return p
}

func (j job) whileFrozen(hosts []string, do func()) {
	set := func(state string) {
		for part, host := range hosts {
			j.must(os.WriteFile(j.cgroup(host, part, "cgroup.freeze"), []byte(state), 0))
		}
	}
	set("1")
	defer set("0")
	do()
}

// warmMemory uses and frees what three copies of a part need. A virtual machine may give free memory
// back to its host, and then takes ten times as long as a real one to touch it, or not, as it happens.
func (s *story) warmMemory(mib int) {
	memory, err := unix.Mmap(-1, 0, (3*mib+256)<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	s.must(err)
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // it only saves time
	s.must(errors.Join(unix.Madvise(memory, unix.MADV_POPULATE_WRITE), unix.Munmap(memory)))
}

// writeNoise writes a mebibyte at a time, as "dd bs=1M" does.
func writeNoise(w io.Writer, mib int) error {
	block := make([]byte, 1<<20)
	rand.Read(block)
	for range mib {
		if _, err := w.Write(block); err != nil {
			return err
		}
	}
	return nil
}

// timeBareWrite writes to the disk that holds the lab, and syncs.
func (s *story) timeBareWrite(mib int) time.Duration {
	file, err := os.Create(filepath.Join(s.lab.HomeDir(), "baseline"))
	s.must(err)
	defer os.Remove(file.Name())
	defer file.Close()
	start := time.Now()
	s.must(errors.Join(writeNoise(file, mib), file.Sync()))
	return time.Since(start)
}

// timeBareSend sends from memory over plain TCP, to a reader that keeps nothing.
func (s *story) timeBareSend(from, to string, mib int) time.Duration {
	var listener net.Listener
	var conn net.Conn
	s.must(s.lab.InNetwork(to, func() (err error) {
		listener, err = net.Listen("tcp", s.lab.Address(to).String()+":0")
		return err
	}))
	defer listener.Close()
	s.must(s.lab.InNetwork(from, func() (err error) {
		conn, err = net.Dial("tcp", listener.Addr().String())
		return err
	}))
	defer conn.Close()
	accepted, err := listener.Accept()
	s.must(err)
	defer accepted.Close()
	start := time.Now()
	var sending errgroup.Group
	sending.Go(func() error { return writeNoise(conn, mib) })
	for block, left := make([]byte, 1<<20), mib; left > 0 && err == nil; left-- {
		_, err = io.ReadFull(accepted, block)
	}
	s.must(err)
	s.must(sending.Wait())
	return time.Since(start)
}
