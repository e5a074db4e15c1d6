//go:build system

// Package scale runs the agents of a campus in one process, on a real Consul and with the real
// planner, to see how their traffic and an eviction's delay grow.
package scale

import (
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"lull/lab"
	"lull/model"
)

const (
	windows = 3
	// window is as long as an idle watch lasts on average, so that each window sees each end once.
	window = 31 * time.Second
)

var largest = flag.Int("scale.agents", 1000, "the desks of the larger campus; the smaller has a tenth")

// figures are those of one campus. The traffic is for a minute.
type figures struct {
	desks           int
	traffic         [purposes + 1]traffic
	placed, resumed []time.Duration
}

// BenchmarkThousandAgents has a person come to or leave a tenth of the desks each minute. Each who comes evicts a part.
func BenchmarkThousandAgents(b *testing.B) {
	defer slog.SetLogLoggerLevel(slog.SetLogLoggerLevel(slog.LevelError))
	var both []figures
	for _, desks := range []int{*largest / 10, *largest} {
		b.Run(fmt.Sprint(desks), func(b *testing.B) {
			both = append(both, measure(openCampus(b, desks), desks))
			b.ReportMetric(0, "ns/op")
		})
	}
	if len(both) == 2 {
		printFigures(both[0], both[1])
	}
}

func measure(c *campus, desks int) figures {
	gap := time.Minute * 10 / time.Duration(desks)
	began, events := time.Now(), 0
	var taken [][purposes + 1]traffic
	for c.meter.take(); len(taken) < windows; taken = append(taken, c.meter.take()) {
		end := time.Duration(len(taken)+1) * window
		for ; time.Duration(events)*gap < end; events++ {
			time.Sleep(time.Until(began.Add(time.Duration(events) * gap)))
			if events%2 == 0 {
				// No job is evicted twice, for which it would be made to rest.
				c.logIn(model.JobID(events + 1))
			} else {
				c.logOut()
			}
		}
		time.Sleep(time.Until(began.Add(end)))
	}
	c.eventually("every job to run", c.checkJobs)
	c.eventually("every host to be shown as it is", c.checkHosts)
	c.must(c.checkPlanner(c.Context()))

	result := figures{desks: desks}
	for p := range result.traffic {
		var requests, bytes []float64
		for _, one := range taken {
			requests, bytes = append(requests, one[p].requests), append(bytes, one[p].bytes)
		}
		result.traffic[p] = traffic{lab.Median(requests) / window.Minutes(), lab.Median(bytes) / window.Minutes()}
	}
	for _, m := range c.moves.all() {
		if m.placed == 0 || m.resumed == 0 {
			c.Fatalf("an eviction was not seen to end: %+v", m)
		}
		result.placed, result.resumed = append(result.placed, m.placed), append(result.resumed, m.resumed)
	}
	return result
}

func printFigures(small, large figures) {
	fmt.Printf("\n%-22s %28s %28s\n", "each minute", "requests", "MB")
	fmt.Printf("%-22s %9d %9d   growth %9[2]d %9[3]d   growth\n", "desks", small.desks, large.desks)
	for p := range purposes + 1 {
		name, few, many := "all (linear is 10)", small.traffic[p], large.traffic[p]
		if p < purposes {
			name = p.String()
		}
		fmt.Printf("%-22s %9.0f %9.0f %8.1f %9.2f %9.2f %8.1f\n", name,
			few.requests, many.requests, many.requests/few.requests, few.bytes/1e6, many.bytes/1e6, many.bytes/few.bytes)
	}
	fmt.Printf("\n%-45s %8s %8s %8s\n", "from a login (aim: placed in 1000 ms)", "median", "95th", "most")
	for _, f := range []figures{small, large} {
		printDelays(fmt.Sprintf("%d desks, %d evictions: placed", f.desks, len(f.placed)), f.placed)
		printDelays("  running again", f.resumed)
	}
}

func printDelays(name string, delays []time.Duration) {
	fmt.Printf("%-45s %5d ms %5d ms %5d ms\n", name,
		lab.Median(delays).Milliseconds(), lab.Percentile(delays, 95).Milliseconds(), slices.Max(delays).Milliseconds())
}

// moves times each job's eviction.
type moves struct {
	mu    sync.Mutex
	byJob map[model.JobID]*move
}

// A move is placed when the new host has heard that it is to restore the part, and resumed when it lets that run.
type move struct {
	began           time.Time
	placed, resumed time.Duration
}

func (m *moves) begin(id model.JobID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.byJob[id] = &move{began: time.Now()}
}

func (m *moves) placed(id model.JobID) {
	m.update(id, func(one *move) { one.placed = time.Since(one.began) })
}

func (m *moves) resumed(id model.JobID) {
	m.update(id, func(one *move) { one.resumed = time.Since(one.began) })
}

func (m *moves) count(id model.JobID) (count int) {
	m.update(id, func(*move) { count++ })
	return count
}

// update passes over a job that moves unasked, which checkJobs finds.
func (m *moves) update(id model.JobID, change func(*move)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if one := m.byJob[id]; one != nil {
		change(one)
	}
}

func (m *moves) all() (all []move) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, one := range m.byJob {
		all = append(all, *one)
	}
	return all
}
