package presence

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"lull/model/clock"
)

const (
	sampleInterval = 2 * time.Second
	busyCores      = 0.5
	// Load begins when all but one of loadWindow samples are busy, and ends when all but one are
	// quiet. A mean would let a short burst on many cores through.
	loadWindow = 5
)

// load decides whether users' programs are loading the host.
type load struct {
	recent [loadWindow]cpuSample
	heavy  bool
	// owner is the uid to blame. It holds until another has led for a whole window.
	owner string
}

func (l *load) add(sample cpuSample) {
	copy(l.recent[:], l.recent[1:])
	l.recent[loadWindow-1] = sample
	busy, led := 0, 0
	for _, earlier := range l.recent {
		if earlier.cores >= busyCores {
			busy++
		}
		if earlier.heaviest == sample.heaviest {
			led++
		}
	}
	if sample.heaviest != "" && (!l.heavy || l.owner == "" || led == loadWindow) {
		l.owner = sample.heaviest
	}
	switch {
	case busy >= loadWindow-1:
		l.heavy = true
	case busy <= 1:
		l.heavy, l.owner = false, ""
	}
}

func (m machine) watchLoad(ctx context.Context, report func(observation)) {
	meter, blind := cpuMeter{slice: m.userSlice()}, false
	for {
		sample, err := meter.sample(monotonicNow())
		if blind != (err != nil) {
			if blind = !blind; blind {
				slog.Warn("cannot measure users' load, so the host counts as in use", "error", err)
			}
			report(sight{loadSource, blind})
		}
		report(sample)
		if !clock.Sleep(ctx, sampleInterval) {
			return
		}
	}
}

// userSlice holds every session and user service, and none of Lull's jobs.
func (m machine) userSlice() string { return filepath.Join(m.cgroups, "user.slice") }

// A cpuMeter turns a slice's running totals into rates.
type cpuMeter struct {
	slice  string
	at     instant
	total  time.Duration
	byUser map[string]time.Duration
}

func (m *cpuMeter) sample(now instant) (cpuSample, error) {
	total, err := cpuTime(m.slice)
	if err != nil {
		return cpuSample{}, err
	}
	var sample cpuSample
	if m.at != 0 && total > m.total {
		sample.cores = float64(total-m.total) / float64(now-m.at)
	}
	m.at, m.total = now, total
	if sample.cores >= busyCores {
		sample.heaviest = m.heaviestUser()
	} else {
		m.byUser = nil
	}
	return sample, nil
}

// heaviestUser compares with its last call, so it knows nothing at the first of a busy spell.
func (m *cpuMeter) heaviestUser() (heaviest string) {
	earlier, most := m.byUser, time.Duration(0)
	m.byUser = map[string]time.Duration{}
	slices, _ := filepath.Glob(filepath.Join(m.slice, "user-*.slice"))
	for _, slice := range slices {
		total, err := cpuTime(slice)
		if err != nil {
			continue // the user has just left
		}
		uid := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(slice), "user-"), ".slice")
		m.byUser[uid] = total
		if before, known := earlier[uid]; known && total-before > most {
			heaviest, most = uid, total-before
		}
	}
	return heaviest
}

// cpuTime returns what a cgroup has used, which the kernel counts even with no CPU controller.
func cpuTime(cgroup string) (time.Duration, error) {
	path := filepath.Join(cgroup, "cpu.stat")
	stat, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil // systemd makes a slice when it first needs it
	} else if err != nil {
		return 0, err
	}
	var microseconds int64
	if _, err := fmt.Sscanf(string(stat), "usage_usec %d", &microseconds); err != nil {
		return 0, fmt.Errorf("%s does not begin with usage_usec: %w", path, err)
	}
	return time.Duration(microseconds) * time.Microsecond, nil
}
