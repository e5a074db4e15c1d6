package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
	"lull/model/clock"
)

const errandPause = 100 * time.Millisecond

func (c *cli) eachCommand() *cobra.Command {
	var (
		order      api.ErrandOrder
		limit      string
		show       int
		cancel     []int
		list, wait bool
	)
	cmd := &cobra.Command{
		Use:   "each [OPTIONS] -- CMD...",
		Short: "Run a command once on every host, as each is free (for admins)",
		Long: `Run a command as root, once on every host. It returns when the hosts that are free have
finished. Those that are in use or off run it later, and --show gives their output then.
A command that is one quoted word runs under /bin/sh. The status is 1 if it failed anywhere.`,
		Example: "  sudo lull each -- df -h /\n  sudo lull each --needs 'labels.room == \"b12\"' -- 'apt-get clean; df -h /'\n  sudo lull each --show 7",
		Args: func(_ *cobra.Command, args []string) error {
			if asksAfter := list || show != 0 || cancel != nil; asksAfter == (len(args) > 0) {
				return errors.New(`each takes "--" and a command, or else one of --list, --show and --cancel`)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case list:
				errands, err := c.agent.Errands(cmd.Context())
				return c.listErrands(errands, err)
			case cancel != nil:
				return c.cancelErrands(cmd.Context(), cancel)
			case show != 0:
				return c.followErrand(cmd.Context(), show, 0, func(result model.ErrandResult) bool { return wait && !result.Over() })
			}
			length, err := model.ParseTime(limit)
			if err != nil {
				return badInputf("cannot use --time: %w", err)
			}
			if order.Args, order.LimitSeconds = args, length.Seconds(); len(args) == 1 {
				order.Args = []string{"/bin/sh", "-c", args[0]}
			}
			errand, err := c.agent.GiveErrand(cmd.Context(), order)
			if err != nil {
				return err
			}
			c.tell("command %d goes to %s", errand.ID, model.Count(len(errand.Hosts), "host"))
			// A host gives a reason only for a wait that may be long.
			return c.followErrand(cmd.Context(), errand.ID, api.SubmitTime, func(result model.ErrandResult) bool { return !result.Over() && (wait || result.Reason == "") })
		},
	}
	cmd.DisableFlagsInUseLine = true
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&order.Needs, "needs", "", "only hosts that meet `EXPR`")
	flags.BoolVar(&order.Now, "now", false, "run even on hosts that are in use")
	flags.StringVar(&limit, "time", "1h", "kill the command after `TIME`")
	flags.BoolVar(&wait, "wait", false, "wait for the hosts that are in use or off too")
	flags.BoolVar(&list, "list", false, "list earlier commands")
	flags.IntVar(&show, "show", 0, "print each host's output and status for the command `ID`")
	flags.IntSliceVar(&cancel, "cancel", nil, "keep the commands `ID,...` from hosts that have not begun them")
	cmd.MarkFlagsMutuallyExclusive("list", "show", "cancel")
	return c.withJSON(cmd)
}

// followErrand prints each host's result as it comes, until no host is awaited. It rides out an
// outage of the given length, since the command may be restarting this very agent.
func (c *cli) followErrand(ctx context.Context, id int, outage time.Duration, awaited func(model.ErrandResult) bool) error {
	printed := map[string]bool{}
	for heard := time.Now(); ; clock.Sleep(ctx, errandPause) {
		errand, err := c.agent.Errand(ctx, id)
		if api.Temporary(err) && time.Since(heard) < outage {
			continue
		} else if err != nil {
			return err
		}
		heard = time.Now()
		last := !slices.ContainsFunc(errand.Hosts, awaited)
		for _, result := range errand.Hosts {
			if !c.json && !printed[result.Host] && (last || result.Over()) {
				printed[result.Host] = true
				c.printResult(result)
			}
		}
		if last {
			return c.concludeErrand(errand)
		}
	}
}

func (c *cli) printResult(result model.ErrandResult) {
	for line := range strings.Lines(result.Output) {
		c.printLine(result.Host + ": " + line)
	}
	if result.State != model.ErrandDone {
		c.printLine(strings.TrimSuffix(fmt.Sprintf("%s: [%s] %s", result.Host, result.State, result.Reason), " "))
	}
}

func (c *cli) concludeErrand(errand api.Errand) error {
	summary := tallyErrand(errand)
	if slices.ContainsFunc(errand.Hosts, func(result model.ErrandResult) bool { return !result.Over() }) {
		summary += fmt.Sprintf(`; "lull each --show %d" has the rest later`, errand.ID)
	}
	if err := c.report(errand, summary); err != nil {
		return err
	}
	if slices.ContainsFunc(errand.Hosts, func(result model.ErrandResult) bool { return result.State == model.ErrandFailed }) {
		return exitStatus(1)
	}
	return nil
}

func tallyErrand(errand api.Errand) string {
	counts := map[model.ErrandState]int{}
	for _, result := range errand.Hosts {
		counts[result.State]++
	}
	return tally(counts, []model.ErrandState{model.ErrandDone, model.ErrandFailed, model.ErrandRunning, model.ErrandWaiting, model.ErrandCancelled})
}

func (c *cli) cancelErrands(ctx context.Context, ids []int) (err error) {
	errands := make([]api.Errand, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		errands[i], err = c.agent.CancelErrand(ctx, ids[i])
	}
	return c.listErrands(errands, err)
}

func (c *cli) listErrands(errands []api.Errand, err error) error {
	if err != nil {
		return err
	}
	rows := table{{"ID", "GIVEN", "HOSTS", "COMMAND"}}
	for _, errand := range errands {
		command := strings.TrimPrefix(strings.Join(errand.Args, " "), "/bin/sh -c ")
		rows = append(rows, []string{strconv.Itoa(errand.ID), formatMoment(errand.At), tallyErrand(errand), shorten(command, 32)})
	}
	return c.reportTables(errands, rows)
}
