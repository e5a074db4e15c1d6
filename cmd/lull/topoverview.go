package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/model"
)

// lingerTime is how long a job that has ended stays in view, so that it does not just vanish.
const lingerTime = time.Minute

// An overview is the lab at one moment, and what "top --json" prints.
type overview struct {
	At    time.Time  `json:"at"`
	Hosts []api.Host `json:"hosts"`
	Jobs  []*api.Job `json:"jobs"`
	Moves []partMove `json:"moves"`

	listed  bool
	contact contact
}

// A topList is one of an overview's three, in words.
type topList struct {
	title    string
	headings []string
	rows     table
	// keyCells is how many of a row's first cells tell it from the others.
	keyCells int
}

// jobOrder puts first what is happening, and a long queue after it.
func jobOrder() []model.JobState {
	return []model.JobState{
		model.JobMoving, model.JobSuspended, model.JobRunning, model.JobParked,
		model.JobFailed, model.JobCancelled, model.JobDone, model.JobQueued, model.JobHeld,
	}
}

func newOverview(hosts []api.Host, jobs []*api.Job, now time.Time) overview {
	seen := overview{At: now, Hosts: append([]api.Host{}, hosts...), Jobs: []*api.Job{}, Moves: latestMoves(jobs)}
	for _, job := range jobs {
		if !unstartedTask(*job) && (!job.Over() || job.KeptParked && job.State == model.JobFailed || now.Sub(job.Ended) < lingerTime) {
			seen.Jobs = append(seen.Jobs, job)
		}
	}
	order := jobOrder()
	slices.SortFunc(seen.Jobs, func(a, b *api.Job) int {
		if a.State == b.State {
			return cmp.Compare(a.ID, b.ID)
		}
		return cmp.Compare(slices.Index(order, a.State), slices.Index(order, b.State))
	})
	// desk2 comes before desk10.
	slices.SortFunc(seen.Hosts, func(a, b api.Host) int {
		const digits = "0123456789"
		return cmp.Or(cmp.Compare(strings.TrimRight(a.Name, digits), strings.TrimRight(b.Name, digits)), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	return seen
}

func (o overview) lists() [3]topList { return [3]topList{o.hostList(), o.jobList(), o.moveList()} }

func (o overview) hostList() topList {
	cores, guests := map[string]int{}, map[string][]string{}
	for _, job := range o.Jobs {
		for _, part := range job.Parts {
			if job.Over() || part.State == model.PartWaiting || part.State == model.PartEnded {
				continue
			}
			cores[part.Host] += part.Ranks * job.Request.Threads
			if id := fmt.Sprint(job.ID); !slices.Contains(guests[part.Host], id) {
				guests[part.Host] = append(guests[part.Host], id)
			}
		}
	}
	list, states := topList{headings: []string{"HOST", "STATE", "CORES", "MEMORY", "JOBS", "REASON"}, keyCells: 1}, map[model.HostState]int{}
	for _, host := range o.Hosts {
		// A working host's reason repeats its jobs, with workers' ids in place of their farm's.
		if states[host.State]++; host.State == model.HostWorking && strings.HasPrefix(host.Reason, "job ") {
			host.Reason = ""
		}
		list.rows = append(list.rows, []string{
			host.Name, string(host.State), fmt.Sprintf("%d/%d", cores[host.Name], host.Cores), model.FormatSize(host.MemBytes),
			cmp.Or(listSome(guests[host.Name], nameWidth), "-"), hostReason(host),
		})
	}
	order := []model.HostState{model.HostWorking, model.HostFree, model.HostInUse, model.HostDown, model.HostConverging, model.HostDrained, model.HostAsleep}
	list.title = "Hosts: " + cmp.Or(tally(states, order), "none")
	return list
}

func (o overview) jobList() topList {
	list, states := topList{headings: jobHeadings("WHERE OR WHY"), keyCells: 1}, map[model.JobState]int{}
	for _, job := range o.Jobs {
		states[job.State]++
		list.rows = append(list.rows, jobRow(*job, whereOrWhy(*job)))
	}
	list.title = "Jobs: " + cmp.Or(tally(states, jobOrder()), "none")
	return list
}

func whereOrWhy(job api.Job) string {
	where := strings.Join(hostsOf(job), ",")
	if job.State != model.JobRunning {
		where = cmp.Or(job.Reason, where)
	}
	// The reason of one that failed counts its tasks too.
	if job.Tasks != nil && job.State != model.JobFailed {
		return strings.TrimSuffix(progress(job)+"; "+where, "; ")
	}
	return where
}

func (o overview) moveList() topList {
	list, states := topList{headings: []string{"LEFT AT", "JOB", "PART", "FROM", "TO", "STATE", "TRANSIT", "WHY"}, keyCells: 4}, map[string]int{}
	for _, move := range o.Moves {
		left, transit := "-", "-"
		if !move.Left.IsZero() {
			left, transit = formatRecent(move.Left, o.At), formatSeconds(max(cmp.Or(move.Arrived, o.At).Sub(move.Left), 0).Seconds())
		}
		if move.Arrived.IsZero() {
			states["under way"]++
		} else {
			states["recent"]++
		}
		list.rows = append(list.rows, []string{left, fmt.Sprint(move.Job), fmt.Sprint(move.Part), cmp.Or(move.From, "-"), cmp.Or(move.To, "-"), move.State, transit, move.Why})
	}
	list.title = "Moves: " + cmp.Or(tally(states, []string{"under way", "recent"}), "none")
	return list
}
