package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"lull/model"
)

const qhostUsage = `qhost [-h HOSTS] [-j] [-u USERS] [-q] [-ncb] [-xml]
  -h    only these hosts
  -j    their jobs; -u, those of some users
  -q    their slots
  -ncb  no sockets, cores and threads`

// A hostColumn has a name in XML, and a heading and a format in the table.
type hostColumn struct {
	name, heading, format string
	value                 func(node) any
}

func hostColumns(line commandLine) []hostColumn {
	fact := func(name string) func(node) any { return func(n node) any { return n.fact(name) } }
	unknown := func(node) any { return "-" }
	columns := []hostColumn{
		{"arch_string", "ARCH", " %-12v", func(n node) any { return n.arch() }},
		{"num_proc", "NCPU", " %4v", func(n node) any { return n.Cores }},
		{"m_socket", "NSOC", " %4v", fact("sockets")},
		{"m_core", "NCOR", " %4v", fact("cores")},
		{"m_thread", "NTHR", " %4v", fact("threads")},
		{"load_avg", "LOAD", " %5v", func(n node) any { return whileUp(n, n.load()) }},
		{"mem_total", "MEMTOT", " %7v", func(n node) any { return gridEngineSize(n.fact("mem")) }},
		{"mem_used", "MEMUSE", " %7v", memoryInUse},
		{"swap_total", "SWAPTO", " %7v", unknown},
		{"swap_used", "SWAPUS", " %7v", unknown},
	}
	if line.has("ncb") {
		return slices.Delete(columns, 2, 5)
	}
	return columns
}

// memoryInUse is not known of a host that takes no jobs.
func memoryInUse(n node) any {
	if n.fact("mem_available") == 0 {
		return "-"
	}
	return whileUp(n, gridEngineSize(n.fact("mem")-n.fact("mem_available")))
}

func whileUp(n node, value string) string {
	if n.queueState() == "u" {
		return "-"
	}
	return value
}

func gridEngineSize(bytes int64) string {
	if bytes >= 1<<30 {
		return fmt.Sprintf("%.1fG", float64(bytes)/(1<<30))
	}
	return fmt.Sprintf("%.1fM", float64(bytes)/(1<<20))
}

func (p *program) qhost(ctx context.Context, args []string) error {
	lines, _, err := p.parse(args, grammars{model.GridEngine: {options: "h: j ncb q u: xml"}})
	if err != nil {
		return err
	}
	line := lines[model.GridEngine]
	if !line.has("h") && len(line.operands) > 0 {
		return usageErrorf("%q belongs to no option; name hosts after -h", line.operands[0])
	}
	nodes, err := p.nodes(ctx, append(line.list("h"), items(line.operands)...))
	if err != nil || p.status != 0 {
		return err
	}
	for i := range nodes {
		nodes[i].parts = slices.DeleteFunc(nodes[i].parts, func(r row) bool {
			return !line.has("j", "u") || line.has("u") && !matchesAny(line.list("u"), r.Owner)
		})
	}
	if line.has("xml") {
		p.printHostsXML(nodes, line)
	} else {
		p.printHosts(nodes, line)
	}
	return nil
}

func (p *program) printHosts(nodes []node, line commandLine) {
	text := func(name string, value func(hostColumn) any) string {
		text := fmt.Sprintf("%-23s", cell(name))
		for _, column := range hostColumns(line) {
			text += fmt.Sprintf(column.format, cell(fmt.Sprint(value(column))))
		}
		return text
	}
	heading := text("HOSTNAME", func(c hostColumn) any { return c.heading })
	p.printf("%s\n%s\n%s\n", heading, strings.Repeat("-", len(heading)), text("global", func(hostColumn) any { return "-" }))
	heading = "   job-ID  prior   name       user         state submit/start at     queue      master ja-task-ID \n   " + strings.Repeat("-", 94) + "\n"
	for _, n := range nodes {
		p.printf("%s\n", text(n.Name, func(c hostColumn) any { return c.value(n) }))
		if line.has("q") {
			p.printf("   %-20s %-5s %-13s %s\n", server, queueType, n.slots(), n.queueState())
		}
		for _, r := range n.parts {
			p.printf("%s   %s %-10.10s %-6s %s\n", heading, r.lead(), cell(r.queue()), r.role(), r.tasks)
			heading = ""
		}
	}
}

func (p *program) printHostsXML(nodes []node, line commandLine) {
	host := func(name string, value func(hostColumn) any) element {
		e := branch("host").with("name", name)
		for _, column := range hostColumns(line) {
			e.children = append(e.children, leaf("hostvalue", value(column), "name", column.name))
		}
		return e
	}
	hosts := []element{host("global", func(hostColumn) any { return "-" })}
	for _, n := range nodes {
		e := host(n.Name, func(c hostColumn) any { return c.value(n) })
		if line.has("q") {
			e.children = append(e.children, namedValues("queue", "qname", server, []attribute{
				{"qtype_string", queueType}, {"slots_used", n.used}, {"slots", n.Cores}, {"slots_resv", 0}, {"state_string", n.queueState()},
			}))
		}
		for _, r := range n.parts {
			values := record{attributes: []attribute{
				{"priority", fmt.Sprintf("'%f'", r.priority())}, {"qinstance_name", r.queue()}, {"job_name", r.Name}, {"job_owner", r.Owner},
				{"job_state", r.state}, {"start_time", r.time().Unix()}, {"pe_master", r.role()},
			}}
			values.add("taskid", r.tasks)
			e.children = append(e.children, namedValues("job", "jobid", fmt.Sprint(number(*r.Job)), values.attributes))
		}
		hosts = append(hosts, e)
	}
	p.printGridEngineXML(branch("qhost", hosts...), "'")
}

func namedValues(kind, key, name string, values []attribute) element {
	e := branch(kind).with("name", name)
	for _, a := range values {
		e.children = append(e.children, leaf(kind+"value", a.value, key, name, "name", a.name))
	}
	return e
}
