package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lull/api"
	"lull/model"
)

const pbsnodesUsage = `pbsnodes [-a] [-x | -F json] [NODE...]    all about each node, also as XML or JSON
pbsnodes -l [-n] [STATE] [NODE...]        those that are down or offline, with -n why
                                          STATE is all, up, free, active, busy, offline or down
pbsnodes -o [-N NOTE | -C NOTE] NODE...   drain
pbsnodes -c | -r NODE...                  undrain`

func checkPbsnodes(line commandLine) error {
	switch {
	case line.has("o", "c", "r") && len(line.operands) == 0:
		return errors.New("no node is named")
	case line.has("o") && line.has("c", "r"):
		return errors.New("-o undoes -c and -r, so give only one")
	case line.has("N", "C") && !line.has("o", "c", "r"):
		return errors.New("only a node that is offline has a note, so give -o too")
	}
	return checkJSONFormat(line)
}

func (p *program) pbsnodes(ctx context.Context, args []string) error {
	lines, open, err := p.parse(args, grammars{
		model.Torque: {options: "a c l n o q r x N:", clustered: true, check: checkPbsnodes},
		model.PBSPro: {options: "a c l o q r v C: F:", clustered: true, check: checkPbsnodes},
	})
	if err == nil {
		err = p.choose(open, nil, nil)
	}
	line := lines[p.flavour]
	switch {
	case err != nil:
		return err
	case line.has("o", "c", "r"):
		p.drain(ctx, line)
		return nil
	case line.has("l"):
		return p.listNodes(ctx, line)
	}
	nodes, err := p.nodes(ctx, line.operands)
	if err != nil || len(nodes) == 0 && p.status != 0 {
		return err
	}
	var records []record
	var elements []element
	for _, n := range nodes {
		r := p.nodeRecord(n)
		records, elements = append(records, r), append(elements, r.xml("Node", "name"))
	}
	switch {
	case line.has("F"):
		return p.printJSON("nodes", records)
	case line.has("x"):
		p.printTorqueXML(elements)
	default:
		for _, r := range records {
			p.printRecord(r, "", "     ")
		}
	}
	return nil
}

func (p *program) drain(ctx context.Context, line commandLine) {
	for _, name := range line.operands {
		if line.has("o") {
			_, err := p.agent.Drain(ctx, name, api.Drain{Reason: line.value("N") + line.value("C")})
			p.fail(err)
		} else {
			p.fail(p.agent.Undrain(ctx, name))
		}
	}
}

func (p *program) listNodes(ctx context.Context, line commandLine) error {
	full := p.either("job-exclusive", "job-busy")
	filters := map[string][]string{
		"all": {"free", full, "busy", "offline", "down", "sleep"}, "up": {"free", full, "busy"}, "active": {full, "busy"},
		"free": {"free"}, "busy": {"busy"}, "offline": {"offline"}, "down": {"down"}, "unknown": {},
	}
	states, names := []string{"down", "offline"}, line.operands
	if len(names) > 0 && filters[names[0]] != nil {
		states, names = filters[names[0]], names[1:]
	}
	nodes, err := p.nodes(ctx, names)
	for _, n := range nodes {
		switch state := p.nodeState(n); {
		case !slices.Contains(states, state):
		case (line.has("n") || p.pro()) && n.note() != "":
			p.printf("%-20s %-26s %s\n", cell(n.Name), state, model.Printable(n.note()))
		default:
			p.printf("%-20s %s\n", cell(n.Name), state)
		}
	}
	return err
}

func (p *program) nodeState(n node) string {
	switch n.State {
	case model.HostFree, model.HostWorking:
		if n.used >= n.Cores {
			return p.either("job-exclusive", "job-busy")
		}
		return "free"
	case model.HostInUse, model.HostConverging:
		return "busy"
	case model.HostDrained:
		return "offline"
	case model.HostAsleep:
		return p.either("down", "sleep")
	}
	return "down"
}

func (p *program) nodeRecord(n node) record {
	// Lull binds no job to a core, so they are numbered in turn.
	var jobs []string
	for _, part := range n.parts {
		for range part.slots {
			jobs = append(jobs, fmt.Sprintf(p.either("%d/%s", "%[2]s/%[1]d"), len(jobs), pbsName(*part.Job)))
		}
	}
	r := record{name: n.Name}
	if p.pro() {
		r.add("Mom", n.Name)
		r.add("ntype", "PBS")
		r.add("state", p.nodeState(n))
		r.add("pcpus", int(n.fact("cores")))
		if len(jobs) > 0 {
			r.add("jobs", list(jobs))
		}
		r.add("resources_available.arch", "linux")
		r.add("resources_available.host", n.Name)
		r.add("resources_available.mem", kilobytes(n.MemBytes))
		r.add("resources_available.ncpus", n.Cores)
		r.add("resources_available.ngpus", int(n.fact("gpus")))
		r.add("resources_assigned.ncpus", n.used)
		r.add("comment", n.note())
		return r
	}
	r.add("state", p.nodeState(n))
	r.add("power_state", wordFor(n.State == model.HostAsleep, "Sleep", "Running"))
	r.add("np", n.Cores)
	r.add("properties", strings.Join(properties(n), ","))
	r.add("ntype", "cluster")
	r.add("jobs", strings.Join(jobs, ","))
	r.add("status", fmt.Sprintf("opsys=linux,state=%s,ncpus=%d,physmem=%s,availmem=%s",
		p.nodeState(n), n.fact("threads"), kilobytes(n.fact("mem")), kilobytes(n.fact("mem_available"))))
	r.add("note", n.note())
	if gpus := n.fact("gpus"); gpus > 0 {
		r.add("gpus", gpus)
	}
	return r
}

// note says why a host takes no jobs. Monitors take any note for trouble, so one that does has none.
func (n node) note() string {
	if n.queueState() == "" {
		return ""
	}
	return n.Reason
}

// properties are the words that a request such as nodes=2:ocean can name.
func properties(n node) (words []string) {
	tags, _ := n.Facts["tags"].([]any)
	for _, tag := range tags {
		if tag != n.Name {
			words = append(words, cell(fmt.Sprint(tag)))
		}
	}
	return words
}
