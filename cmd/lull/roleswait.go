package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
	"lull/model/clock"
)

const (
	// stallLimit outlasts a restart of an agent, which a role may cause, and a host's first look at its roles.
	stallLimit = time.Minute
	// pausePerHost spares the servers of a large lab.
	pausePerHost = 3 * time.Millisecond
	namedHosts   = 3
)

// withWait gives --wait to a command that publishes a revision.
func withWait(cmd *cobra.Command, wait *bool) *cobra.Command {
	cmd.Flags().BoolVar(wait, "wait", false, "follow the hosts that can converge now, and give their states")
	cmd.Long += "\n\n" + `--wait does not wait for hosts that are in use or down. With it, the status is 1 if a host
failed, or the revision was halted or replaced.`
	return cmd
}

// A spread follows one revision through the lab.
type spread struct {
	// seenUp has the hosts that have not been down all along.
	seenUp map[string]bool
	// stirred is when a host was last at work, or when last there was one fewer or more to await.
	stirred time.Time
	last    []string
}

// awaited names the hosts that are at work on the revision, or soon will be.
func (s *spread) awaited(status api.RolesStatus, hosts []api.Host, now time.Time) (names []string) {
	states := map[string]model.HostState{}
	for _, host := range hosts {
		states[host.Name] = host.State
	}
	for _, standing := range status.Hosts {
		var working, expected bool
		switch state := states[standing.Host]; state {
		case model.HostDown:
			expected = s.seenUp[standing.Host]
		case model.HostAsleep:
			working = standing.State == model.RolesWaiting && status.Halted == ""
		default:
			s.seenUp[standing.Host] = true
			// A role counts for jobs only when the host's own record has caught up.
			working = standing.Aim != status.Revision || standing.State == model.RolesConverging || state == model.HostConverging
			expected = standing.WaitsForAPeer()
		}
		if working {
			s.stirred = now
		}
		if working || expected && status.Halted == "" {
			names = append(names, standing.Host)
		}
	}
	if !slices.Equal(names, s.last) {
		s.stirred, s.last = now, names
	}
	if now.Sub(s.stirred) > stallLimit {
		return nil
	}
	return names
}

// awaitRevision tells of a revision's progress, and reports how the hosts stand when it has got as far as it can.
func (c *cli) awaitRevision(ctx context.Context, revision int) error {
	c.tell("published revision %d; Ctrl-C ends only this wait", revision)
	progress, told := spread{seenUp: map[string]bool{}}, ""
	for heard := time.Now(); ; clock.Sleep(ctx, watchPause+pausePerHost*time.Duration(len(progress.seenUp))) {
		status, statusErr := c.agent.RolesStatus(ctx)
		hosts, hostsErr := c.agent.Hosts(ctx, "")
		switch err := cmp.Or(statusErr, hostsErr); {
		case api.Temporary(err) && time.Since(heard) < stallLimit:
			continue
		case err != nil:
			return fmt.Errorf("cannot follow revision %d, which stays published: %w", revision, err)
		case status.Revision != revision:
			return fmt.Errorf(`revision %d has replaced revision %d; "lull roles history" says who published it`, status.Revision, revision)
		}
		heard = time.Now()
		awaited := progress.awaited(status, hosts, heard)
		if len(awaited) == 0 {
			return c.concludeRevision(status)
		}
		if line := describeSpread(status, awaited); line != told {
			c.tell("%s", line)
			told = line
		}
	}
}

func describeSpread(status api.RolesStatus, awaited []string) string {
	if more := len(awaited) - namedHosts; more > 0 {
		awaited = append(awaited[:namedHosts:namedHosts], fmt.Sprint("+", more))
	}
	return tallyStandings(status) + "; awaiting " + strings.Join(awaited, ",")
}

func tallyStandings(status api.RolesStatus) string {
	counts := map[model.RolesState]int{}
	for _, host := range status.Hosts {
		counts[host.State]++
	}
	return tally(counts, []model.RolesState{model.RolesCurrent, model.RolesFailed, model.RolesConverging, model.RolesWaiting})
}

func (c *cli) concludeRevision(status api.RolesStatus) error {
	if err := c.reportStandings(status); err != nil {
		return err
	}
	has := func(state model.RolesState) bool {
		return slices.ContainsFunc(status.Hosts, func(host model.Standing) bool { return host.State == state })
	}
	switch {
	case status.Halted != "" || has(model.RolesFailed):
		return exitStatus(1)
	case has(model.RolesWaiting):
		c.tell(`hosts that wait will catch up by themselves; see "lull roles status"`)
	}
	return nil
}
