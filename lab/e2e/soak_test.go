//go:build system

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"lull/api"
	"lull/lab"
	"lull/lab/programs"
	"lull/model"
)

var (
	soakSeed   = flag.Uint64("soak.seed", 1, "the seed of the soak's choices; the timing differs all the same")
	soakMoves  = flag.Int("soak.moves", 8, "the soak goes on until parts have moved this often")
	soakOutage = flag.Duration("soak.outage", 0, "after the soak, stop all of Consul for this long")
)

func TestSoak(t *testing.T) {
	t.Run("faults", func(t *testing.T) { newSoak(begin(t), *soakSeed).runTo(*soakMoves) })
	if *soakOutage > 0 {
		t.Run("outage", func(t *testing.T) { rideOutConsul(begin(t), *soakOutage) })
	}
}

// A soak keeps two jobs going, and deals them one fault after another.
type soak struct {
	*story
	random *rand.Rand
	// want is the checksum of an undisturbed run.
	want string
	// jobs has every job so far, and going those that have not been checked yet.
	jobs, going []*soakJob
	occupied    []string
	dealt       map[string]int
	forgiven    int
}

func newSoak(s *story, seed uint64) *soak {
	s.Logf("seed %d", seed)
	s.configure(brisk, s.lab.Hosts()...)
	s.must(programs.Wave().Build(s.ctx, s.Workspace))
	calm := s.script("mpirun ./"+smallWave, "--ranks", "2", "--hosts", "2")
	s.equal("moves of the undisturbed run", calm.awaitState(model.JobDone).Moves, 0)
	sums := programs.Checksums(calm.output())
	if len(sums) != 1 {
		s.Fatalf("the undisturbed run printed:\n%s", calm.output())
	}
	for _, desk := range s.lab.Desks() {
		s.undo(lab.Head, "lull undrain "+desk)
		s.bootLater(desk)
	}
	return &soak{story: s, random: rand.New(rand.NewPCG(seed, 0)), want: sums[0], dealt: map[string]int{}}
}

func (k *soak) runTo(moves int) {
	began := time.Now()
	defer func() { k.printFigures(time.Since(began)) }()
	kinds := faultsFor(moves)
	// However short the soak is, it has one of each.
	for _, f := range k.shuffled(kinds) {
		k.deal(f)
	}
	var deck []fault
	for _, f := range kinds {
		deck = append(deck, slices.Repeat([]fault{f}, f.share)...)
	}
	for k.moves() < moves {
		for _, f := range k.shuffled(deck) {
			if k.moves() < moves {
				k.deal(f)
			}
		}
	}
	for _, j := range k.going {
		j.stop()
	}
	k.settle()
	k.awaitNothingLeft()
}

func (k *soak) shuffled(faults []fault) []fault {
	faults = slices.Clone(faults)
	k.random.Shuffle(len(faults), func(a, b int) { faults[a], faults[b] = faults[b], faults[a] })
	return faults
}

// deal waits for no job to start or to end before the fault, so that some are struck at those times.
func (k *soak) deal(f fault) {
	began := time.Now()
	for len(k.going) < 2 {
		j := k.submitNext()
		k.jobs, k.going = append(k.jobs, j), append(k.going, j)
	}
	for _, j := range k.going {
		if j.faultsLeft--; j.faultsLeft == 0 {
			j.stop()
		}
	}
	k.dawdle(500 * time.Millisecond)
	where := f.strike(k)
	k.dealt[f.name]++
	k.settle()
	k.logout(k.occupied...)
	k.occupied = nil
	k.Logf("%s %s on %s: %s, %d moves so far", began.Format(time.TimeOnly), f.name, where, time.Since(began).Round(100*time.Millisecond), k.moves())
}

// settle sees each job at work on desks that are not occupied, or else ended, and checks those that are.
func (k *soak) settle() {
	k.going = slices.DeleteFunc(k.going, func(j *soakJob) bool {
		k.awaitWorkOrEnd(j)
		if j.shown.Over() {
			j.check(k.want)
		}
		return j.shown.Over()
	})
	if k.Failed() {
		k.FailNow()
	}
}

// forgive takes back the desks that have lost parts too often. That was not their fault.
func (k *soak) forgive() {
	var hosts []api.Host
	k.eventually("the list of hosts", func() error { return k.report(&hosts, "hosts") })
	for _, host := range hosts {
		if strings.Contains(host.Reason, "set aside") {
			k.root(lab.Head, "lull undrain "+host.Name)
			k.forgiven++
		}
	}
}

func (k *soak) moves() (moves int) {
	for _, j := range k.jobs {
		moves += j.shown.Moves
	}
	return moves
}

func (k *soak) printFigures(took time.Duration) {
	restarts, rounds, ends := 0, 0, map[string]int{}
	for _, j := range k.jobs {
		restarts, rounds = restarts+j.shown.Restarts, rounds+j.rounds
		ends[fmt.Sprint(j.kind, " ", j.shown.State)]++
	}
	k.Logf("seed %d: %d moves and %d restarts in %s, %d rounds checked\n%d jobs: %s\nfaults: %s\ndesks set aside: %d",
		*soakSeed, k.moves(), restarts, took.Round(time.Second), rounds, len(k.jobs), tally(ends), tally(k.dealt), k.forgiven)
}

func tally(counts map[string]int) string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		items = append(items, fmt.Sprint(counts[name], " ", name))
	}
	return strings.Join(items, ", ")
}
