package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lull/converge"
	"lull/model"
)

// Puppet's detailed exit codes, which add up.
const exitChanges, exitFailures = 2, 4

func (c *cli) convergeCommand() *cobra.Command {
	var dir, aptWait string
	var options converge.Options
	cmd := &cobra.Command{
		Use:   "converge --roles DIR",
		Short: "Bring this machine to its roles now, with no cluster",
		Long: `Bring this machine to its roles now. It needs no cluster, and waits neither for users nor for jobs.
Under --detailed-exitcodes, 0 is no change, 2 changes, 4 failures, 6 both, and 1 a run that
could not start.`,
		Example: "  sudo lull converge --roles ./roles --dry-run\n  sudo lull converge --roles ./roles",
		Args:    takes("no arguments; give the directory with --roles", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.AptPatience, err = model.ParseTime(aptWait); err != nil {
				return badInputf("cannot use --apt-wait: %w", err)
			}
			ctx, stop := untilSignalled(cmd)
			defer stop()
			// A second signal ends this process at once. apt goes on without it.
			context.AfterFunc(ctx, stop)
			run, err := convergeOn(ctx, dir, options)
			if err != nil {
				return err
			}
			if c.json {
				err = c.printJSON(run)
			} else {
				for line := range strings.Lines(describeRun(run, options.DryRun)) {
					c.printLine(line)
				}
			}
			if status := statusOf(run, c.detailedExit); err == nil && status != 0 {
				return status
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&dir, "roles", "", "the `DIR` that has site.yaml")
	flags.BoolVar(&options.DryRun, "dry-run", false, "show what would change, and change nothing")
	flags.StringVar(&options.StateDir, "state-dir", defaultStateDir(), "`DIR` for old content and for restarts that are due")
	flags.StringVar(&aptWait, "apt-wait", "10m", "the `TIME` to wait while another program holds apt's lock")
	flags.BoolVar(&c.detailedExit, "detailed-exitcodes", false, "exit as Puppet does")
	_ = cmd.MarkFlagRequired("roles") // it exists
	return c.withJSON(cmd)
}

func defaultStateDir() string {
	if home, err := os.UserHomeDir(); err == nil && os.Geteuid() != 0 {
		return filepath.Join(home, ".local/state/lull")
	}
	return converge.StateDir
}

func convergeOn(ctx context.Context, dir string, options converge.Options) (model.Convergence, error) {
	roles, here, err := readRoles(dir)
	if err != nil {
		return model.Convergence{}, err
	}
	plan, err := roles.CheckedPlan(here)
	if err != nil {
		return model.Convergence{}, refuseMistakes(err)
	}
	return converge.Run(ctx, plan, options)
}

func statusOf(run model.Convergence, detailed bool) (status exitStatus) {
	failed := run.Failed > 0 || run.Waiting > 0
	if !detailed && failed {
		return 1
	}
	if detailed && failed {
		status += exitFailures
	}
	if detailed && run.Changed > 0 {
		status += exitChanges
	}
	return status
}

// describeRun has a line or more for each resource that is not as it should be, and a summary.
func describeRun(run model.Convergence, dryRun bool) string {
	var text strings.Builder
	indented := func(lines string) {
		for line := range strings.Lines(lines) {
			fmt.Fprintf(&text, "    %s\n", strings.TrimSuffix(line, "\n"))
		}
	}
	for _, result := range run.Resources {
		state := string(result.State)
		switch {
		case result.State == model.ResourceUnchanged, result.State == model.ResourceWaiting && result.Reason == run.Stopped:
			continue
		case result.State == model.ResourceChanged && dryRun:
			state = "would change"
		}
		details := result.Changes
		if result.Reason != "" {
			details = []string{result.Reason}
		}
		first, rest, _ := strings.Cut(strings.Join(details, "\n"), "\n")
		if len(details) > 1 && !slices.ContainsFunc(details, func(detail string) bool { return strings.HasPrefix(detail, "/") }) {
			first, rest, _ = strings.Cut(strings.Join(details, ", "), "\n")
		}
		fmt.Fprintf(&text, "%s %s: %s\n", state, result.ID, first)
		if indented(rest); dryRun {
			indented(result.Diff)
		}
	}
	for _, warning := range run.Warnings {
		fmt.Fprintln(&text, "warning:", warning)
	}
	if run.Stopped != "" {
		fmt.Fprintln(&text, "stopped early:", run.Stopped)
	}
	if dryRun {
		return text.String() + strings.Replace(run.Summary(), "changed", "would change", 1)
	}
	return text.String() + run.Summary()
}
