package main

import (
	"context"
	"fmt"
	"slices"

	"lull/api"
	"lull/model"
)

// A node is a host, with the parts of jobs that it has.
type node struct {
	api.Host
	parts []row
	// used counts their cores.
	used int
}

// nodes lists those with these names, or with none all.
func (p *program) nodes(ctx context.Context, names []string) ([]node, error) {
	hosts, err := ask(p, func() ([]api.Host, error) { return p.agent.Hosts(ctx, "") })
	if err != nil {
		return nil, err
	}
	jobs, err := p.jobs(ctx)
	if err != nil {
		return nil, err
	}
	parts := map[string][]row{}
	for _, job := range jobs {
		for _, part := range newRow(job).parts() {
			parts[part.host] = append(parts[part.host], part)
		}
	}
	var nodes []node
	for _, host := range hosts {
		if len(names) == 0 || slices.Contains(names, host.Name) {
			n := node{Host: host, parts: parts[host.Name]}
			for _, part := range n.parts {
				n.used += part.slots
			}
			nodes = append(nodes, n)
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(nodes, func(n node) bool { return n.Name == name }) {
			p.fail(fmt.Errorf(`there is no host %q; "lull hosts" lists them`, name))
		}
	}
	return nodes, nil
}

// fact gives one that is a number, or 0 if it is not known.
func (n node) fact(name string) int64 {
	value, _ := n.Facts[name].(float64)
	return int64(value)
}

// queueType is for batch and parallel jobs.
const queueType = "BP"

// queueState is Grid Engine's: in alarm, disabled, or unreachable.
func (n node) queueState() string {
	return map[model.HostState]string{
		model.HostInUse: "a", model.HostConverging: "a", model.HostDrained: "d", model.HostAsleep: "u", model.HostDown: "u",
	}[n.State]
}

func (n node) slots() string { return fmt.Sprintf("0/%d/%d", n.used, n.Cores) }

// load is the cores that jobs hold, since hosts publish no load average.
func (n node) load() string { return fmt.Sprintf("%d.00", n.used) }

func (n node) arch() string {
	if arch := n.Facts["arch"]; arch != "x86_64" && arch != "amd64" {
		return fmt.Sprint("lx-", arch)
	}
	return "lx-amd64"
}
