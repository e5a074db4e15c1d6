package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"lull/api"
)

// A tally counts unfinished jobs by state.
type tally struct{ queued, running, held, waiting int }

func (t tally) total() int { return t.queued + t.running + t.held + t.waiting }

func (t tally) plus(state string) tally {
	switch state {
	case "Q":
		t.queued++
	case "H":
		t.held++
	case "W":
		t.waiting++
	default:
		t.running++
	}
	return t
}

func (t tally) record(name string, more ...attribute) record {
	counts := fmt.Sprintf("Transit:0 Queued:%d Held:%d Waiting:%d Running:%d Exiting:0", t.queued, t.held, t.waiting, t.running)
	return record{name, append(more, attribute{"total_jobs", t.total()}, attribute{"state_count", counts})}
}

// pbsQueues lists the default queue and those that jobs have named, or the server.
func (p *program) pbsQueues(ctx context.Context, line commandLine) error {
	jobs, err := p.submitted(ctx, func(job api.Job) bool { return !job.Over() })
	if err != nil {
		return err
	}
	all, queues := tally{}, map[string]tally{server: {}}
	for _, job := range jobs {
		all, queues[queueOf(job)] = all.plus(p.pbsState(job)), queues[queueOf(job)].plus(p.pbsState(job))
	}
	var names []string
	for _, operand := range line.operands {
		if name := beforeAt(operand); name != "" {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(queues))
	}
	switch {
	case line.has("B") && line.has("f"):
		return p.printRecords(line, "Server", all.record(server, attribute{"server_state", "Active"}, attribute{"scheduling", "True"}, attribute{"default_queue", server}))
	case line.has("B"):
		const row = "%-16v %5v %5v %5v %5v %5v %5v %5v %5v %5v %v\n"
		p.printf(row, "Server", "Max", "Tot", "Que", "Run", "Hld", "Wat", "Trn", "Ext", "Com", "Status")
		p.printf(row, "----------------", "---", "---", "---", "---", "---", "---", "---", "---", "---", "----------")
		p.printf(row, server, 0, all.total(), all.queued, all.running, all.held, all.waiting, 0, 0, 0, "Active")
	case line.has("Q") && line.has("f"):
		var records []record
		for _, name := range names {
			records = append(records, queues[name].record(name, attribute{"queue_type", "Execution"}, attribute{"enabled", "True"}, attribute{"started", "True"}))
		}
		return p.printRecords(line, "Queue", records...)
	case line.has("Q"):
		const row = "%-16v %5v %6v %5v %5v %5v %5v %5v %5v %5v %5v %v %5v\n"
		p.printf(row, "Queue", "Max", "Tot", "Ena", "Str", "Que", "Run", "Hld", "Wat", "Trn", "Ext", "T", "Cpt")
		p.printf(row, "----------------", "---", "----", "--", "--", "---", "---", "---", "---", "---", "---", "-", "---")
		for _, name := range names {
			t := queues[name]
			p.printf(row, cell(name), 0, t.total(), "yes", "yes", t.queued, t.running, t.held, t.waiting, 0, 0, "E", 0)
		}
	default:
		p.printQueueLimits(names, queues)
	}
	return nil
}

func (p *program) printRecords(line commandLine, kind string, records ...record) error {
	if line.has("F") {
		return p.printJSON(kind, records)
	}
	for _, r := range records {
		p.printRecord(r, kind+": ", "    ")
	}
	return nil
}

func (p *program) printQueueLimits(names []string, queues map[string]tally) {
	p.printf("\nserver: %s\n\n", server)
	p.printf("Queue            Memory CPU Time Walltime Node  Run Que Lm  State\n")
	p.printf("---------------- ------ -------- -------- ----  --- --- --  -----\n")
	running, waiting := 0, 0
	for _, name := range names {
		t := queues[name]
		p.printf("%-16.16s   --      --       --      --  %3d %3d --   E R\n", cell(name), t.running, t.total()-t.running)
		running, waiting = running+t.running, waiting+t.total()-t.running
	}
	p.printf("%46s ----- -----\n%46s %5d %5d\n", "", "", running, waiting)
}
