package history_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lull/model"
	"lull/model/history"
)

func at(text string) time.Time {
	t, _ := time.Parse(time.DateTime, text)
	return t
}

// ended gives a job of two cores that waited a minute, and then ran and paused by turns. It moved in each pause.
func ended(start time.Time, lengths ...time.Duration) model.Job {
	job := model.Job{Owner: model.Owner{Name: "ada"}, Request: model.Request{Ranks: 2, Threads: 1}, Started: start, Ended: start, Moves: len(lengths) / 2}
	meter := model.Meter{Waited: time.Minute}
	for i, length := range lengths {
		if i%2 == 0 {
			meter.Runs = append(meter.Runs, model.Run{From: job.Ended.UnixMilli(), Length: length.Milliseconds(), Moves: min(i, 1)})
		}
		job.Ended = job.Ended.Add(length)
	}
	job.Parts, job.Meter = []model.Part{{}}, meter
	return job
}

func lines(sums map[history.Line]history.Sum) string {
	var all []string
	for line, sum := range sums {
		all = append(all, fmt.Sprintf("%s %.4gh %dj %dm %gs", line.Period, sum.CoreSeconds/3600, sum.Jobs, sum.Moves, sum.Waited))
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

func TestALongJobIsSplitOverTheCallersDaysWithoutItsPauses(t *testing.T) {
	jobs := []model.Job{ended(at("2027-03-26 22:00:00"), 50*time.Hour, 30*time.Hour, time.Hour)}
	for name, want := range map[string]string{
		"UTC":            "2027-03-26 4h 1j 0m 60s, 2027-03-27 48h 0j 0m 0s, 2027-03-28 48h 0j 0m 0s, 2027-03-30 2h 0j 1m 0s",
		"Europe/Oslo":    "2027-03-26 2h 1j 0m 60s, 2027-03-27 48h 0j 0m 0s, 2027-03-28 46h 0j 0m 0s, 2027-03-29 4h 0j 0m 0s, 2027-03-30 2h 0j 1m 0s",
		"Asia/Kathmandu": "2027-03-27 40.5h 1j 0m 60s, 2027-03-28 48h 0j 0m 0s, 2027-03-29 11.5h 0j 0m 0s, 2027-03-30 2h 0j 1m 0s",
	} {
		zone, _ := time.LoadLocation(name)
		w := history.Window{From: at("2027-03-01 00:00:00").In(zone), Until: at("2027-05-01 00:00:00"), By: model.Day}
		for _, books := range []history.Books{{Jobs: jobs}, {Pages: history.PagesOf(jobs, 1)}} {
			if got := lines(w.Sums(books, w.Until)); got != want {
				t.Errorf("%s, with %d pages:\ngot  %s\nwant %s", name, len(books.Pages), got, want)
			}
		}
	}
}

func TestEachKindOfJobCountsOnce(t *testing.T) {
	start, now := at("2027-01-04 10:00:00"), at("2027-01-04 13:00:00")
	plain := ended(start, time.Hour, time.Minute, 30*time.Minute)
	worker, task, running, old := plain, plain, plain, plain
	worker.Task, task.Task, running.RunningSince = &model.Task{Worker: true}, &model.Task{}, now.Add(-time.Hour)
	old.Meter, old.Submitted, old.RanFor, old.PausedSince = model.Meter{}, start.Add(-time.Second), time.Hour, old.Ended
	series := func(s model.Series) model.Job {
		return model.Job{Series: &s, Request: plain.Request, Submitted: start.Add(-time.Second), Started: start, Moves: 1}
	}
	for what, c := range map[string]struct {
		job  model.Job
		want string
	}{
		"a job":                 {plain, " 3h 1j 1m 60s"},
		"one that runs":         {running, " 5h 1j 1m 60s"},
		"one that waits":        {model.Job{Submitted: start}, ""},
		"a very short one":      {ended(start, 18*time.Millisecond), " 1e-05h 1j 0m 60s"},
		"one on a clock ahead":  {ended(now.Add(time.Hour), time.Hour), " 2h 1j 0m 60s"},
		"an earlier release's":  {old, " 2h 1j 1m 1s"},
		"an array":              {series(model.Series{}), ""},
		"its task":              {task, " 3h 1j 1m 60s"},
		"a farm":                {series(model.Series{Farm: &model.Farm{}}), " 0h 1j 0m 1s"},
		"its worker":            {worker, " 3h 0j 1m 0s"},
		"one before the window": {ended(start.Add(-2*time.Hour), time.Hour), ""},
	} {
		if got := lines(history.Window{From: start, Until: now}.Sums(history.Books{Jobs: []model.Job{c.job}}, now)); got != c.want {
			t.Errorf("%s: got %q, want %q", what, got, c.want)
		}
	}
}

func TestTwoWindowsAddUpToTheWholeInTheLedgerAsInTheRecords(t *testing.T) {
	start := at("2027-01-04 10:00:00")
	length := rapid.Map(rapid.Int64Range(1, 40*3600_000), func(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond })
	rapid.Check(t, func(t *rapid.T) {
		a, b := length.Draw(t, "first run"), length.Draw(t, "second run")
		jobs := []model.Job{ended(start.Add(length.Draw(t, "start")), a, length.Draw(t, "pause"), b)}
		cut, end := start.Add(length.Draw(t, "cut")), start.AddDate(0, 1, 0)
		for _, books := range []history.Books{{Jobs: jobs}, {Pages: history.PagesOf(jobs, 1)}} {
			var total history.Sum
			for _, w := range []history.Window{{From: start, Until: cut, By: model.Week}, {From: cut, Until: end, By: model.Day}} {
				for _, sum := range w.Sums(books, end) {
					total = total.Plus(sum)
				}
			}
			if math.Abs(total.CoreSeconds-2*(a+b).Seconds()) > 0.01 || total.Jobs != 1 || total.Moves != 1 {
				t.Fatalf("with %d pages, the total is %+v", len(books.Pages), total)
			}
		}
	})
}

func TestTheContentsKeepRangesAndBookNoJobTwice(t *testing.T) {
	var c history.Contents
	c.Begin([]model.JobID{1, 2, 4, 7})
	c.Begin([]model.JobID{9})
	c.Pending = nil
	if c.Begin([]model.JobID{2, 3}); fmt.Sprint(c) != "{[[1 4] [7 7]] 2 [3]}" || c.Has(5) || !c.Has(7) || c.Has(9) {
		t.Errorf("got %v", c)
	}
}

func desk(name string, state model.HostState, since time.Time) model.Host {
	return model.Host{Name: name, State: state, Since: since, Offer: model.Room{Cores: 4}}
}

func hoursOf(host string, censuses ...history.Census) (text string) {
	for _, census := range censuses {
		text += fmt.Sprint(census.Start.Hour(), census.Seconds(host), " ")
	}
	return text
}

func TestACensusCountsEachStateHourByHour(t *testing.T) {
	var c history.Census
	var hours []history.Census
	for _, change := range []struct {
		time  string
		state model.HostState
	}{{"09:50", model.HostFree}, {"10:10", model.HostInUse}, {"10:20", model.HostDown}, {"11:30", model.HostAsleep}, {"11:45", model.HostFree}} {
		hours = append(hours, c.Follow([]model.Host{desk("desk1", change.state, time.Time{})}, at("2027-01-04 "+change.time+":00"))...)
	}
	if got := hoursOf("desk1", append(hours, c)...); got != "9 map[free:600] 10 map[down:2400 free:600 in-use:600] 11 map[asleep:900 down:1800] " {
		t.Errorf("got %s", got)
	}
	var slots history.Slots
	for _, hour := range hours {
		hour.CopyOffered(&slots)
	}
	if got := (history.Window{From: c.Start.Truncate(24 * time.Hour), Until: c.Until}).Offered(map[string]history.Slots{"2027-01-04": slots}, c.Until); math.Abs(got-4*1200) > 0.001 {
		t.Errorf("%g core-seconds were offered", got)
	}
	if c.Follow(nil, c.Until.Add(time.Second)); len(c.Hosts)+len(c.Latest) > 0 {
		t.Errorf("a host that was removed is still in %+v", c)
	}
}

func TestANewPlannerCountsOnlyWhatIsKnown(t *testing.T) {
	var c history.Census
	stored := at("2027-01-04 09:30:00")
	hosts := []model.Host{desk("steady", model.HostFree, stored.Add(-time.Hour)), desk("rebooted", model.HostWorking, stored)}
	hosts = append(hosts, desk("vanished", model.HostFree, stored))
	c.Follow(hosts, stored)
	hosts[2] = desk("vanished", model.HostDown, time.Time{})
	hosts[1] = desk("rebooted", model.HostFree, at("2027-01-04 12:10:00"))
	hours := c.CatchUp(hosts, at("2027-01-04 12:15:00"))
	for host, want := range map[string]string{
		"steady":   "9 map[free:1800] 10 map[free:3600] 11 map[free:3600] 12 map[free:900] ",
		"vanished": "9 map[free:1800] 10 map[free:1800] 11 map[] 12 map[] ",
		"rebooted": "9 map[working:1800] 10 map[working:1800] 11 map[] 12 map[free:300] ",
	} {
		if got := hoursOf(host, append(hours, c)...); got != want {
			t.Errorf("%s: got %s, want %s", host, got, want)
		}
	}
	if hours = c.CatchUp(hosts, stored.AddDate(5, 0, 0)); len(hours) != history.KeptHours {
		t.Errorf("after five years, %d hours are counted", len(hours))
	}
	if c.Follow(hosts, stored); !c.Until.Equal(stored) {
		t.Errorf("after the clock is put right, the census is at %s", c.Until)
	}
}

func TestACensusOfAThousandRestlessHostsFitsInATransaction(t *testing.T) {
	var c history.Census
	hosts, now := make([]model.Host, 1000), at("2027-01-04 09:00:00")
	for _, state := range []model.HostState{"free", "working", "in-use", "down", "asleep", "drained", "converging", "working"} {
		for i := range hosts {
			hosts[i] = desk(fmt.Sprintf("%063d", i), state, now)
		}
		c.Follow(hosts, now)
		now = now.Add(500 * time.Second)
	}
	if text, _ := json.Marshal(c); len(text) > 256<<10 || len(c.Seconds(hosts[0].Name)) != 7 {
		t.Errorf("it takes %d bytes, and a host has %v", len(text), c.Seconds(hosts[0].Name))
	}
}
