package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

func (c *cli) hostsCommand() *cobra.Command {
	var needs string
	cmd := &cobra.Command{
		Use:     "hosts [NAME...]",
		Short:   "List the hosts, or show all the facts of those that are named",
		Example: "  lull hosts\n  lull hosts desk3\n  lull hosts --needs 'mem >= 8G && \"ocean\" in roles'",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) > 0 && needs != "" {
				return badInputf("hosts takes names or --needs, not both")
			}
			hosts, err := c.agent.Hosts(cmd.Context(), needs)
			if err != nil {
				return err
			}
			if len(names) > 0 {
				return c.reportFacts(hosts, names)
			}
			if len(hosts) == 0 && needs != "" {
				c.remark(`no host meets that; "lull hosts NAME" shows the facts of one`)
			}
			return c.reportTables(hosts, c.wholeOrBrief(hostsTable(hosts, rolesWidth, hostReason), briefHostsTable(hosts)))
		},
	}
	cmd.Flags().StringVar(&needs, "needs", "", "only hosts that meet `EXPR`")
	return c.withJSON(cmd)
}

const rolesWidth, leastRolesWidth = 30, 10

func hostsTable(hosts []api.Host, rolesWidth int, reason func(api.Host) string) table {
	rows := table{{"NAME", "STATE", "CORES", "MEMORY", "ROLES", "REASON"}}
	for _, host := range hosts {
		roles := cmp.Or(listSome(host.Roles, rolesWidth), "-")
		rows = append(rows, []string{host.Name, string(host.State), strconv.Itoa(host.Cores), model.FormatSize(host.MemBytes), roles, reason(host)})
	}
	return rows
}

func hostReason(host api.Host) string {
	if host.LastSeen.IsZero() {
		return host.Reason
	}
	return strings.TrimPrefix(host.Reason+"; last seen "+formatMoment(host.LastSeen), "; ")
}

// briefHostsTable gives up roles before it would cut what became of a host that is down.
func briefHostsTable(hosts []api.Host) table {
	for width := rolesWidth; ; width-- {
		rows := hostsTable(hosts, width, briefHostReason).cutToPipe(len("shut down; last seen " + time.DateOnly))
		if rows.fitsPipe() || width == leastRolesWidth {
			return rows
		}
	}
}

func briefHostReason(host api.Host) string {
	for _, fate := range []string{"vanished", "shut down"} {
		if host.State == model.HostDown && !host.LastSeen.IsZero() && strings.Contains(host.Reason, fate) {
			return fate + "; last seen " + formatRecent(host.LastSeen, time.Now())
		}
	}
	return hostReason(host)
}

func (c *cli) reportFacts(all []api.Host, names []string) error {
	var hosts []api.Host
	var tables []table
	for _, name := range names {
		i := slices.IndexFunc(all, func(host api.Host) bool { return host.Name == name })
		if i < 0 {
			return badInputf(`there is no host %q; "lull hosts" lists them, and --needs filters them`, name)
		}
		hosts, tables = append(hosts, all[i]), append(tables, hostsTable(all[i:i+1], rolesWidth, hostReason), hostFactsTable("", all[i].Facts))
	}
	return c.reportTables(hosts, tables...)
}

// hostFactsTable has a row for each fact of a group, under the name that expressions use.
func hostFactsTable(prefix string, facts map[string]any) (rows table) {
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		text := fmt.Sprint(facts[name])
		switch value := facts[name].(type) {
		case map[string]any:
			rows = append(rows, hostFactsTable(prefix+name+".", value)...)
			continue
		case []any:
			items := make([]string, len(value))
			for i, item := range value {
				items[i] = fmt.Sprint(item)
			}
			text = strings.Join(items, ", ")
		case float64:
			if text = strconv.FormatFloat(value, 'f', -1, 64); name == "mem" || name == "mem_available" || name == "disk" {
				text = model.FormatSize(int64(value))
			}
		}
		rows = append(rows, []string{prefix + name, cmp.Or(text, "-")})
	}
	return rows
}
