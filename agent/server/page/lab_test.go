package page

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"lull/api"
	"lull/model"
)

// afternoon is the present of every page here. It is a Thursday.
func afternoon() time.Time { return time.Date(2027, 1, 14, 15, 20, 0, 0, time.UTC) }

func ago(hours float64) time.Time { return afternoon().Add(-time.Duration(hours * float64(time.Hour))) }

// A lab is made-up answers of the routes.
type lab struct {
	hosts []api.Host
	jobs  []api.Job
	tasks []api.Job
	week  []api.Availability
	roles api.RolesStatus
	use   api.UsageReport
	// refusals are by path.
	refusals map[string]error
}

func (l lab) source(path string) (any, error) {
	path, rawQuery, _ := strings.Cut(path, "?")
	query, err := url.ParseQuery(rawQuery)
	if err := cmp.Or(err, l.refusals[path], l.refusals["*"]); err != nil {
		return nil, err
	}
	answers := map[string]any{
		"/v1/hosts": pageOf(l.hosts, query), "/v1/jobs": pageOf(l.jobs, query), "/v1/availability": pageOf(l.week, query),
		"/v1/roles": l.roles, "/v1/usage/report": l.use,
	}
	for _, job := range l.jobs[:min(len(l.jobs), 10)] {
		answers[fmt.Sprint("/v1/jobs/", job.ID)] = job
	}
	if strings.HasSuffix(path, "/tasks") {
		return pageOf(l.tasks, query), nil
	}
	return answers[path], nil
}

func pageOf[Item any](items []Item, query url.Values) (page api.Page[Item]) {
	limit, _ := strconv.Atoi(query.Get("limit"))
	from, _ := strconv.Atoi(query.Get("cursor"))
	if page.Items = append(page.Items, items[min(from, len(items)):min(from+limit, len(items))]...); from+limit < len(items) {
		page.Next = strconv.Itoa(from + limit)
	}
	return page
}

func (l lab) render(t testing.TB, rawQuery string) string {
	t.Helper()
	query, _ := url.ParseQuery(rawQuery)
	view, err := ParseView(query)
	if err != nil {
		t.Fatal(err)
	}
	html, err := Render(view, api.Status{Host: "head", Version: "0.1.0"}, l.source, afternoon())
	if err != nil {
		t.Fatal(err)
	}
	return string(html)
}

func everyView() []string {
	return []string{"", "show=hosts", "show=jobs", "show=week", "show=roles", "show=use", "job=41"}
}

const seated = "student is active at the desk; free after 15 minutes without input"

// teachingLab is ten desks on a weekday.
func teachingLab() lab {
	l := lab{roles: api.RolesStatus{Revision: 7}}
	dice := rand.New(rand.NewPCG(1, 2))
	for i, host := range []api.Host{
		{State: model.HostWorking, Reason: "job 41"}, {State: model.HostInUse, Reason: seated}, {State: model.HostWorking, Reason: "job 44"},
		{State: model.HostFree}, {State: model.HostWorking, Reason: "job 41"}, {State: model.HostInUse, Reason: seated},
		{State: model.HostDown, Reason: "vanished without shutting down", LastSeen: ago(5.2)}, {State: model.HostConverging, Reason: "it is applying revision 7"},
		{State: model.HostDrained, Reason: "drained by root: new disk on Friday"}, {State: model.HostFree},
	} {
		host.Name, host.Cores, host.MemBytes, host.Roles, host.CPUModel = fmt.Sprint("desk", i+1), 4, 7<<30, []string{"base"}, "Intel(R) Core(TM) i5-6500"
		if i < 6 {
			host.Cores, host.MemBytes, host.Roles, host.CPUModel = 8, 15<<30, []string{"base", "ocean"}, "AMD Ryzen 7 5700G"
		}
		l.hosts, l.week = append(l.hosts, host), append(l.week, weekAt(host, dice))
		l.roles.Hosts = append(l.roles.Hosts, model.Standing{Host: host.Name, Revision: 7, State: model.RolesCurrent})
	}
	l.roles.Hosts[6] = model.Standing{Host: "desk7", Revision: 6, State: model.RolesWaiting, Reason: "it is down, and catches up when it is back"}
	l.roles.Hosts[7] = model.Standing{Host: "desk8", Revision: 6, State: model.RolesConverging, Reason: "it is applying revision 7"}
	l.roles.Hosts[3].RebootNeeded = true
	stay := func(part int, host string, from, until float64) model.Stay {
		if until == 0 {
			return model.Stay{Part: part, Host: host, From: ago(from)}
		}
		return model.Stay{Part: part, Host: host, From: ago(from), Until: ago(until).Add(-1800 * time.Millisecond), Left: "student is active at the desk"}
	}
	l.jobs = []api.Job{
		{ID: 41, Name: "north-atlantic", Owner: "modeller", State: model.JobRunning, Request: api.Request{Ranks: 16}, Started: ago(30), RunSeconds: 107_990, Moves: 4, Stays: []model.Stay{
			stay(0, "desk1", 30, 24.5), stay(1, "desk2", 30, 6.1), stay(0, "desk4", 24.5, 4.4), stay(1, "desk6", 6.1, 1.3), stay(0, "desk1", 4.4, 0), stay(1, "desk5", 1.3, 0),
		}},
		{ID: 44, Name: "regrid", Owner: "analyst", State: model.JobRunning, Request: api.Request{Ranks: 1}, Started: ago(2), RunSeconds: 7198, Moves: 1, Stays: []model.Stay{
			stay(0, "desk2", 2, 0.6), stay(0, "desk3", 0.6, 0),
		}},
		{ID: 45, Name: "arctic", Owner: "modeller", State: model.JobQueued, Request: api.Request{Ranks: 32}, Submitted: ago(0.4), Reason: "it needs 32 cores, and 12 are free"},
	}
	l.use = api.UsageReport{IdleCoreHours: 8420, Total: api.UsageRow{CoreHours: 4310.5}, Rows: []api.UsageRow{
		{User: "analyst", CoreHours: 1104.2, Jobs: 58, Moves: 21, MeanWaitSeconds: 42},
		{User: "modeller", CoreHours: 2930.8, Jobs: 9, Moves: 37, MeanWaitSeconds: 780},
		{User: "student", CoreHours: 275.5, Jobs: 112, Moves: 6, MeanWaitSeconds: 3.2},
	}}
	return l
}

// weekAt has people come in working hours, and jobs run for spells.
func weekAt(host api.Host, dice *rand.Rand) api.Availability {
	week, idle := api.Availability{Host: host.Name}, model.HostFree
	for back := weekHours - 1; back >= 0; back-- {
		start, used := afternoon().Truncate(time.Hour).Add(-time.Duration(back)*time.Hour), 0
		if weekday := start.Weekday(); weekday != time.Saturday && weekday != time.Sunday && start.Hour() >= 9 && start.Hour() < 17 {
			used = min(max(dice.IntN(9000)-2400, 0), 3600)
		}
		if dice.IntN(8) == 0 {
			idle = []model.HostState{model.HostFree, model.HostWorking}[dice.IntN(2)]
		}
		seconds := map[model.HostState]int{model.HostInUse: used, idle: 3600 - used}
		if back == 0 || back < 6 && host.State == model.HostDown || back < 28 && host.State == model.HostDrained {
			seconds = map[model.HostState]int{host.State: 3600}
		}
		week.Hours = append(week.Hours, api.Hour{Start: start, Seconds: seconds})
	}
	return week
}

// labSaying has the same text wherever a user or a host can put any.
func labSaying(text string) lab {
	stays := []model.Stay{{Host: text, From: ago(2), Until: ago(1), Left: text}, {Host: text + "2", From: ago(1)}}
	return lab{
		hosts: []api.Host{{Name: text, State: model.HostState(text), Reason: text, CPUModel: text, Roles: []string{text}}},
		jobs: []api.Job{
			{ID: 41, Name: text, Owner: text, State: model.JobRunning, Reason: text, Stays: stays},
			{ID: 42, Name: text, Owner: text, State: model.JobRunning, Reason: text, Parts: []api.Part{{Host: text}}},
		},
		week: []api.Availability{{Host: text}},
		roles: api.RolesStatus{Revision: 1, Halted: text, Hosts: []model.Standing{
			{Host: text, State: model.RolesFailed, Reason: text, Warnings: []string{text}, Failures: []model.ResourceResult{{ID: text, Reason: text}}},
		}},
		use: api.UsageReport{Rows: []api.UsageRow{{User: text}}},
	}
}

// largeLab has 1,000 hosts and 10,000 jobs, each of which has moved 50 times.
func largeLab() lab {
	small := teachingLab()
	l, job := lab{roles: api.RolesStatus{Revision: 7}}, small.jobs[0]
	job.Stays = nil
	for i := range 1000 {
		host, week, name := small.hosts[i%10], small.week[i%10], fmt.Sprint("desk", i)
		host.Name, week.Host = name, name
		l.hosts, l.week = append(l.hosts, host), append(l.week, week)
		l.roles.Hosts = append(l.roles.Hosts, model.Standing{Host: name, State: model.RolesWaiting, Reason: seated})
		l.use.Rows = append(l.use.Rows, api.UsageRow{User: fmt.Sprint("user", i), CoreHours: float64(i)})
	}
	for i := range 50 {
		job.Stays = append(job.Stays, model.Stay{Host: fmt.Sprint("desk", i), From: ago(float64(50 - i)), Until: ago(float64(49 - i)), Left: seated})
	}
	for range 10_000 {
		l.jobs = append(l.jobs, job)
		job.ID++
	}
	return l
}
