package main

import (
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
	// drainPatience is how long a host that is up gets to show an order.
	drainPatience = 5 * time.Second
	drainPause    = 50 * time.Millisecond
)

func (c *cli) drainCommand() *cobra.Command {
	var order api.Drain
	cmd := &cobra.Command{
		Use:     "drain HOST",
		Short:   "Move jobs off a host and keep them off (for admins)",
		Example: "  sudo lull drain desk3 --reason \"new disk on Friday\"",
		Args:    takes("one host name", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			stored, err := c.agent.Drain(cmd.Context(), args[0], order)
			if err != nil {
				return err
			}
			return c.awaitHost(cmd.Context(), args[0], func(host api.Host) bool {
				olderOrder := strings.Contains(host.Reason, api.DrainedBy) && !strings.Contains(host.Reason, stored.Reason)
				return host.State == model.HostDrained && !olderOrder
			})
		},
	}
	cmd.Flags().StringVar(&order.Reason, "reason", "", "`TEXT` for \"lull hosts\" to show")
	return c.withJSON(cmd)
}

func (c *cli) undrainCommand() *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     "undrain HOST",
		Short:   "Let a drained host take jobs again (for admins)",
		Example: "  sudo lull undrain desk3",
		Args:    takes("one host name", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := c.agent.Undrain(cmd.Context(), args[0]); err != nil {
				return err
			}
			// A host may stay drained for a reason of its own, such as a failed self-test.
			return c.awaitHost(cmd.Context(), args[0], func(host api.Host) bool { return !strings.Contains(host.Reason, api.DrainedBy) })
		},
	})
}

func (c *cli) removeCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "remove HOST",
		Short: "Take a machine out of the cluster, even a dead one (for admins)",
		Long: `Take another machine out of the cluster, even one that is dead or is a server. Every member
refuses its key from then on. If it runs again, it ends its parts and leaves.`,
		Example: "  sudo lull remove desk3",
		Args:    takes("one host name", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := c.agent.Remove(cmd.Context(), args[0], force); err != nil {
				return err
			}
			// The host is gone whether or not this is answered.
			if status, _ := c.agent.Status(cmd.Context()); status.SiteConsul {
				c.tell("warning: %s", model.SiteTokenWarning)
			}
			return c.report(map[string]string{"removed": args[0]}, args[0]+" has been removed from the cluster.")
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "remove it even if it is up, or jobs lose their parts")
	return c.withJSON(cmd)
}

// awaitHost waits until a host shows that it has obeyed an order, and prints its state.
func (c *cli) awaitHost(ctx context.Context, name string, obeyed func(api.Host) bool) error {
	for deadline := time.Now().Add(drainPatience); time.Now().Before(deadline); clock.Sleep(ctx, drainPause) {
		hosts, err := c.agent.Hosts(ctx, "")
		if err != nil {
			return err
		}
		i := slices.IndexFunc(hosts, func(host api.Host) bool { return host.Name == name })
		switch {
		case i < 0:
			return fmt.Errorf("%s has just left the cluster", name)
		case hosts[i].State == model.HostDown, hosts[i].State == model.HostAsleep:
			return c.report(hosts[i], fmt.Sprintf("%s is %s; the order takes effect when it is back", name, hosts[i].State))
		case obeyed(hosts[i]):
			return c.report(hosts[i], strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", name, hosts[i].State, hosts[i].Reason), ": "))
		}
	}
	return fmt.Errorf(`the order is stored, but %s does not show it yet; if that lasts, run "lull doctor" there`, name)
}
