package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"lull/api"
	"lull/model"
)

// doctorsAtOnce keeps the probes of "doctor --all" from crowding any one host.
const doctorsAtOnce = 6

func (c *cli) doctorCommand() *cobra.Command {
	var all bool
	cmd := c.withJSON(&cobra.Command{
		Use:   "doctor [HOST...]",
		Short: "Check this host or others, and give a remedy for each fault",
		Long: `Check this host, and give a remedy for each fault. The checks include a real dump and
restore, and probes of the network to some other members. They may take a minute. The status
is 1 if one failed.

An admin may name other hosts, or give --all, and sees only their faults. Those that are in
use are spared the dump and restore.`,
		Example:           "  lull doctor\n  sudo lull doctor desk3\n  sudo lull doctor --all",
		ValidArgsFunction: c.hostsWhere(func(api.Host) bool { return true }),
		RunE: func(cmd *cobra.Command, names []string) error {
			switch {
			case all && len(names) > 0:
				return badInputf("--all takes no host names; give one or the other")
			case all || len(names) > 0:
				return c.examineHosts(cmd.Context(), names)
			}
			checks := c.examine(cmd.Context())
			var rows table
			for _, check := range checks {
				rows = append(rows, checkRow(check))
			}
			return c.concludeChecks(checks, c.reportTables(checks, rows))
		},
	})
	cmd.Flags().BoolVar(&all, "all", false, "check every member (for admins)")
	return cmd
}

func (c *cli) examine(ctx context.Context) (checks []model.Check) {
	// This tells a hung agent from one at its checks, without waiting as long as those may take.
	_, err := c.agent.Status(ctx)
	if err == nil {
		checks, err = c.agent.Doctor(ctx)
	}
	if err != nil {
		finding, remedy, _ := strings.Cut(err.Error(), "; ")
		return []model.Check{{Name: "agent", Result: model.CheckFailed, Detail: finding, Remedy: remedy}}
	}
	return checks
}

type hostChecks struct {
	Host   string        `json:"host"`
	Checks []model.Check `json:"checks"`
}

// examineHosts takes no names to mean all.
func (c *cli) examineHosts(ctx context.Context, names []string) error {
	if len(names) == 0 {
		hosts, err := c.agent.Hosts(ctx, "")
		if err != nil {
			return err
		}
		for _, host := range hosts {
			names = append(names, host.Name)
		}
	}
	c.remark("checking %s, up to %d at a time; each may take a minute", model.Count(len(names), "host"), doctorsAtOnce)
	found := make([]hostChecks, len(names))
	doctors, ctx := errgroup.WithContext(ctx)
	doctors.SetLimit(doctorsAtOnce)
	for i, name := range names {
		doctors.Go(func() (err error) {
			found[i].Host = name
			found[i].Checks, err = c.agent.DoctorOf(ctx, name)
			return err
		})
	}
	if err := doctors.Wait(); err != nil {
		return err
	}
	var every []model.Check
	for _, host := range found {
		every = append(every, host.Checks...)
	}
	return c.concludeChecks(every, c.reportTables(found, faultsTable(found)))
}

// faultsTable has each fault once, with all the hosts that have it, and the failures first.
func faultsTable(found []hostChecks) table {
	var faults []model.Check
	hosts := map[model.Check][]string{}
	sound := model.Check{Name: "all", Result: model.CheckPassed, Detail: "no fault"}
	for _, host := range found {
		own := slices.DeleteFunc(slices.Clone(host.Checks), func(check model.Check) bool { return check.Result == model.CheckPassed })
		if len(own) == 0 {
			own = append(own, sound)
		}
		for _, fault := range own {
			if hosts[fault] = append(hosts[fault], host.Host); len(hosts[fault]) == 1 {
				faults = append(faults, fault)
			}
		}
	}
	var rows table
	for _, result := range []model.CheckResult{model.CheckFailed, model.CheckWarning, model.CheckPassed} {
		for _, fault := range faults {
			if where := strings.Join(hosts[fault], ", "); fault.Result == result {
				fault.Detail = where + ": " + fault.Detail
				rows = append(rows, checkRow(fault))
			}
		}
	}
	return rows
}

func checkRow(check model.Check) []string {
	text := check.Detail
	if check.Remedy != "" {
		text += "; " + check.Remedy
	}
	return []string{string(check.Result), check.Name, text}
}

// concludeChecks ends a command that has printed the checks, or failed to.
func (c *cli) concludeChecks(checks []model.Check, printing error) error {
	has := func(result model.CheckResult) bool {
		return slices.ContainsFunc(checks, func(check model.Check) bool { return check.Result == result })
	}
	switch {
	case printing != nil:
		return printing
	case has(model.CheckFailed):
		return exitStatus(1)
	case has(model.CheckWarning):
		c.remark("no check failed; there are only warnings")
	}
	return nil
}
