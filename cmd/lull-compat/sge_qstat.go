package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"lull/api"
)

var stateList = regexp.MustCompile(`^(?:[prsza]|h[uosdja]?)+$`)

func checkGridEngineQstat(line commandLine) error {
	if line.has("s") && !stateList.MatchString(line.value("s")) {
		return fmt.Errorf("-s takes some of p, r, s, h, z and a, not %q", line.value("s"))
	}
	if i := slices.IndexFunc(line.values["g"], func(g string) bool { return g == "" || strings.Trim(g, "cdt") != "" }); i >= 0 {
		return fmt.Errorf("-g takes c, d or t, not %q", line.values["g"][i])
	}
	if line.has("j") && len(line.list("j")) == 0 {
		return fmt.Errorf("-j takes the ids or names of jobs, not %q", line.value("j"))
	}
	return nil
}

func (p *program) gridEngineQstat(ctx context.Context, line commandLine) error {
	grouping := strings.Join(line.values["g"], "")
	if strings.Contains(grouping, "c") {
		return p.printClusterQueue(ctx, line)
	}
	users, queues := line.list("u"), line.list("q")
	jobs, err := p.submitted(ctx, func(job api.Job) bool {
		return (matchesAny(users, job.Owner) || len(users) == 0 && job.Owner == p.user) && (len(queues) == 0 || matchesAny(queues, queueOf(job)))
	})
	if err != nil {
		return err
	}
	rows, err := p.rows(ctx, jobs, strings.Contains(grouping, "d"))
	if err != nil {
		return err
	}
	wanted := stateFilter(line.value("s"))
	rows = slices.DeleteFunc(rows, func(r row) bool { return !wanted(r) })
	view := gridEngineView{p, line, line.has("t") || strings.Contains(grouping, "t")}
	if view.byPart || line.has("f") {
		var parts []row
		for _, r := range rows {
			parts = append(parts, r.parts()...)
		}
		rows = parts
	}
	switch {
	case line.has("f"):
		return view.printByHost(ctx, rows)
	case line.has("xml"):
		started := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.pending() || r.Over() })
		view.printXML(view.elements(started), slices.DeleteFunc(rows, func(r row) bool { return !r.pending() && !r.Over() }))
	case len(rows) > 0:
		slots := "slots"
		if view.byPart {
			slots = "master"
		}
		heading := "job-ID  prior   name       user         state submit/start at     queue                          " + slots + " ja-task-ID "
		p.printf("%s\n%s\n", heading, strings.Repeat("-", len(heading)-1))
		view.printRows(rows)
	}
	return nil
}

// stateFilter reads the value of -s. A suspended job counts as running, so that "-s pr" finds every unfinished job.
func stateFilter(list string) func(row) bool {
	states := regexp.MustCompile(`h[uosdja]?|.`).FindAllString(list, -1)
	if list == "" {
		states = []string{"a"}
	}
	return func(r row) bool {
		return slices.ContainsFunc(states, func(state string) bool {
			switch state {
			case "a":
				return !r.Over()
			case "z":
				return r.Over()
			case "p":
				return r.pending()
			case "r":
				return !r.pending() && !r.Over()
			case "s":
				return strings.EqualFold(r.state, "s")
			}
			anyHold := state == "h"
			return !r.Over() && ((anyHold || state == "hu") && r.Held != "" || (anyHold || state == "hj") && len(r.After) > 0 || (anyHold || state == "ha") && !r.Begin.IsZero())
		})
	}
}

// A gridEngineView prints rows as the options ask.
type gridEngineView struct {
	*program
	line   commandLine
	byPart bool
}

func (v gridEngineView) printRows(rows []row) {
	for _, r := range rows {
		v.printf("%s ", r.lead())
		if !v.line.has("f") {
			v.printf("%-30.30s ", cell(r.queue()))
		}
		switch {
		case !v.byPart:
			v.printf("%5d", r.slots)
		case r.host != "":
			v.printf("%-6s", r.role())
		default:
			v.printf("%6s", "")
		}
		v.printf(" %s\n", r.tasks)
		if v.line.has("r") {
			v.printf("       Full jobname:     %s\n       Hard Resources:   %s\n", cell(r.Name), resourceList(*r.Job))
		}
	}
}

func (v gridEngineView) elements(rows []row) (elements []element) {
	for _, r := range rows {
		phase, moment := "running", "JAT_start_time"
		if r.pending() {
			phase, moment = "pending", "JB_submission_time"
		} else if r.Over() {
			phase = "zombie"
		}
		fields := []element{
			leaf("JB_job_number", number(*r.Job)), leaf("JAT_prio", fmt.Sprintf("%.5f", r.priority())), leaf("JB_name", r.Name),
			leaf("JB_owner", r.Owner), leaf("state", r.state), leaf(moment, r.time().Format("2006-01-02T15:04:05")), leaf("queue_name", r.queue()),
		}
		if v.byPart && r.host != "" {
			fields = append(fields, leaf("master", r.role()))
		}
		fields = append(fields, leaf("slots", r.slots))
		if r.tasks != "" {
			fields = append(fields, leaf("tasks", r.tasks))
		}
		if v.line.has("r") {
			fields = append(fields, leaf("full_job_name", r.Name))
			for _, resource := range resources(*r.Job) {
				fields = append(fields, leaf("hard_request", resource.value, "name", resource.name))
			}
		}
		elements = append(elements, branch("job_list", fields...).with("state", phase))
	}
	return elements
}

func (v gridEngineView) printXML(queues []element, rest []row) {
	v.printGridEngineXML(branch("job_info", branch("queue_info", queues...), branch("job_info", v.elements(rest)...)), `"`)
}

// printByHost lists a job that has no host among the pending ones, even if it has begun.
func (v gridEngineView) printByHost(ctx context.Context, rows []row) error {
	nodes, err := v.nodes(ctx, nil)
	if err != nil {
		return err
	}
	byHost := map[string][]row{}
	for _, n := range nodes {
		byHost[n.Name] = nil
	}
	var rest []row
	for _, r := range rows {
		if _, listed := byHost[r.host]; listed {
			byHost[r.host] = append(byHost[r.host], r)
		} else {
			rest = append(rest, r)
		}
	}
	nodes = slices.DeleteFunc(nodes, func(n node) bool { return v.line.has("ne") && len(byHost[n.Name]) == 0 })
	if v.line.has("xml") {
		var queues []element
		for _, n := range nodes {
			fields := []element{
				leaf("name", server+"@"+n.Name), leaf("qtype", queueType), leaf("slots_used", n.used), leaf("slots_resv", 0), leaf("slots_total", n.Cores),
				leaf("load_avg", n.load()), leaf("arch", n.arch()),
			}
			if n.queueState() != "" {
				fields = append(fields, leaf("state", n.queueState()))
			}
			queues = append(queues, branch("Queue-List", append(fields, v.elements(byHost[n.Name])...)...))
		}
		v.printXML(queues, rest)
		return nil
	}
	v.printf("queuename                      qtype resv/used/tot. load_avg arch          states\n")
	for _, n := range nodes {
		v.printf("%s\n%-30s %-5s %-14s %-8s %-13s %s\n", strings.Repeat("-", 81), cell(server+"@"+n.Name), queueType, n.slots(), n.load(), cell(n.arch()), n.queueState())
		v.printRows(byHost[n.Name])
	}
	if len(rest) > 0 {
		v.printf("\n%s\n%s\n%[1]s\n", strings.Repeat("#", 76), strings.Repeat(" - PENDING JOBS", 5))
		v.printRows(rest)
	}
	return nil
}

func (p *program) printClusterQueue(ctx context.Context, line commandLine) error {
	nodes, err := p.nodes(ctx, nil)
	if err != nil {
		return err
	}
	var used, available, total, busy, out int
	for _, n := range nodes {
		used, total = used+n.used, total+n.Cores
		switch n.queueState() {
		case "":
			available += max(n.Cores-n.used, 0)
		case "a":
			busy += n.Cores
		default:
			out += n.Cores
		}
	}
	load := fmt.Sprintf("%.2f", float64(used)/float64(max(total, 1)))
	if line.has("xml") {
		p.printGridEngineXML(branch("job_info", branch("cluster_queue_summary", leaf("name", server), leaf("load", load), leaf("used", used), leaf("resv", 0),
			leaf("available", available), leaf("total", total), leaf("temp_disabled", busy), leaf("manual_intervention", out))), `"`)
		return nil
	}
	p.printf("CLUSTER QUEUE                   CQLOAD   USED    RES  AVAIL  TOTAL aoACDS  cdsuE  \n%s\n", strings.Repeat("-", 80))
	p.printf("%-30s %7s %6d %6d %6d %6d %6d %6d\n", server, load, used, 0, available, total, busy, out)
	return nil
}
