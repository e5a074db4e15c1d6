package schedule_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lull/model"
	"lull/schedule"
)

// campus has unlike hosts, and ten times as many unlike queued jobs of 100 users. In a busy one,
// a job runs on every pair of cores.
func campus(hosts int, busy bool) schedule.Snapshot {
	random := rand.New(rand.NewPCG(1, 2))
	s := schedule.Snapshot{ParkAfter: parkAfter, ShortStay: shortStay, Lease: lease}
	add := func(request model.Request) *model.Job {
		request.TimeLimit = time.Duration(random.IntN(48)) * time.Hour
		job := queued(len(s.Jobs)+1, request)
		job.Owner.Name = fmt.Sprint("user", random.IntN(100))
		s.Jobs = append(s.Jobs, job)
		return &s.Jobs[len(s.Jobs)-1]
	}
	for number := range hosts {
		host := desk(number, pick(random, 4, 8))
		host.State, host.Facts.Speed = pick(random, model.HostFree, model.HostFree, model.HostFree, model.HostInUse), 60+random.IntN(100)
		host.Facts.Cores, host.Facts.MemBytes, host.IdleSince = host.Offer.Cores, pick[int64](random, 8, 16)*gib, noon.Add(-time.Duration(random.IntN(9000))*time.Minute)
		host.Labels = map[string]string{"room": fmt.Sprint(number / 40), "switch": fmt.Sprint(number / 20)}
		s.Hosts = append(s.Hosts, host)
		for cores := 0; busy && host.TakesJobs() && cores < host.Offer.Cores; cores += 2 {
			job := add(model.Request{Ranks: 2})
			job.Started, job.Parts = noon.Add(-time.Duration(random.IntN(3000))*time.Second), []model.Part{{Ranks: 2, State: model.PartRunning, Host: host.Place(), Epoch: 1, Offer: 1}}
			job.RunningSince = job.Started
		}
	}
	for range 10 * hosts {
		add(model.Request{
			Ranks: pick(random, 1, 1, 1, 2, 4, 8, 16, 64), Threads: pick(random, 1, 1, 2), MemPerRank: int64(random.IntN(8)) * gib / 4,
			Needs: pick(random, "", "", "mem >= 16G", fmt.Sprint("speed > ", 60+10*random.IntN(8))), Same: pick(random, "", "", "", "labels.room"),
		})
	}
	return s
}

// farmed makes the jobs that run into the workers of ten farms, each of which wants more.
func farmed(s schedule.Snapshot) schedule.Snapshot {
	running := slices.IndexFunc(s.Jobs, func(job model.Job) bool { return len(job.Parts) == 0 })
	for number := range 10 {
		farm := queued(len(s.Jobs)+1, model.Request{Ranks: 1, Threads: 2})
		farm.Owner.Name, farm.Series = fmt.Sprint("user", number), &model.Series{Farm: &model.Farm{Progress: model.FarmProgress{Wanted: running}}}
		for i := number; i < running; i += 10 {
			old := s.Jobs[i]
			s.Jobs[i] = farm.MakeTasks(1, old.ID, noon)[0]
			s.Jobs[i].Parts, s.Jobs[i].Started, s.Jobs[i].RunningSince = old.Parts, old.Started, old.RunningSince
			s.Jobs[i].Parts[0].Ranks = 1
		}
		s.Jobs = append(append(s.Jobs, farm), farm.MakeTasks(16, farm.ID+1, noon)...)
	}
	return s
}

// BenchmarkPlan has, as its baseline, what n log n costs here: sorting the same jobs by owner.
func BenchmarkPlan(b *testing.B) {
	for _, lab := range []string{"idle", "busy", "farms"} {
		for _, hosts := range []int{1000, 10_000} {
			s := campus(hosts, lab != "idle")
			if lab == "farms" {
				s = farmed(s)
			}
			b.Run(fmt.Sprintf("%s/hosts=%d/plan", lab, hosts), func(b *testing.B) {
				var changes []schedule.Change
				b.ReportMetric(medianMillis(func() { changes = schedule.Plan(s, noon).Changes }), "ms")
				b.ReportMetric(float64(len(changes)), "changes")
			})
			b.Run(fmt.Sprintf("%s/hosts=%d/sort", lab, hosts), func(b *testing.B) {
				b.ReportMetric(medianMillis(func() {
					slices.SortFunc(slices.Clone(s.Jobs), func(a, b model.Job) int {
						return cmp.Or(cmp.Compare(a.Owner.Name, b.Owner.Name), cmp.Compare(a.ID, b.ID))
					})
				}), "ms")
			})
		}
	}
}

func medianMillis(work func()) float64 {
	var millis []float64
	for range 11 {
		began := time.Now()
		work()
		millis = append(millis, time.Since(began).Seconds()*1000)
	}
	slices.Sort(millis)
	return millis[len(millis)/2]
}
