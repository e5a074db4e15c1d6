package main

import (
	"context"
	"fmt"
	"os/user"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lull/api"
	"lull/model"
	"lull/model/needs"
)

// completionPatience is how long a press of Tab may hold up the shell.
const completionPatience = time.Second

// addCompletions tells the shell what each command's arguments and options may be.
func (c *cli) addCompletions(root *cobra.Command) {
	addScriptCommands(root)
	arguments := c.argumentCompletions()
	for _, cmd := range commandsUnder(root) {
		if complete, known := arguments[strings.TrimPrefix(cmd.CommandPath(), "lull ")]; known {
			cmd.ValidArgsFunction = complete
		} else if cmd.ValidArgs == nil && cmd.ValidArgsFunction == nil {
			cmd.ValidArgsFunction = pathCompletion(cmd.Use)
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.NoOptDefVal == "" {
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, c.optionCompletion(cmd, flag)) // A command's own stays.
			}
		})
	}
}

func commandsUnder(root *cobra.Command) (all []*cobra.Command) {
	for _, cmd := range root.Commands() {
		all = append(append(all, cmd), commandsUnder(cmd)...)
	}
	return all
}

func addScriptCommands(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	scripts, _, _ := root.Find([]string{"completion"}) // It has just been added.
	scripts.Short = "Print a shell's script for completing commands, ids and hosts"
	scripts.Long = scripts.Short + ". The Debian package installs them."
	scripts.Example = "  source <(lull completion bash)"
	examples := map[string]string{
		"bash":       "  source <(lull completion bash)",
		"zsh":        "  source <(lull completion zsh)",
		"fish":       "  lull completion fish | source",
		"powershell": "  lull completion powershell | Out-String | Invoke-Expression",
	}
	for _, shell := range scripts.Commands() {
		shell.Short, shell.Long, shell.Example = "Print the script for "+shell.Name(), "", examples[shell.Name()]
	}
}

func (c *cli) argumentCompletions() map[string]cobra.CompletionFunc {
	known := c.jobsWhere(func(api.Job) bool { return true })
	unfinished := c.jobsWhere(func(job api.Job) bool { return !job.Over() })
	started := c.jobsWhere(func(job api.Job) bool { return !job.Over() && !offItsHosts(job) })
	hosts := c.hostsWhere(func(api.Host) bool { return true })
	return map[string]cobra.CompletionFunc{
		"show": inTurn(known), "why": inTurn(known), "logs": inTurn(known), "wait": inTurn(known),
		"cancel": unfinished, "hold": unfinished, "events": unfinished, "alter": inTurn(unfinished),
		"park": inTurn(started), "move": inTurn(started, hosts), "signal": inTurn(started, oneOf("HUP", "INT", "TERM", "KILL", "USR1", "USR2")),
		"release": c.jobsWhere(func(job api.Job) bool { return job.Held != "" && !job.Over() }),
		"resume":  inTurn(c.jobsWhere(func(job api.Job) bool { return job.KeptParked })),
		"tasks":   inTurn(c.jobsWhere(func(job api.Job) bool { return job.Tasks != nil })),
		"retry":   inTurn(c.jobsWhere(func(job api.Job) bool { return job.Farm != nil && job.Tasks.Failed > 0 })),

		"hosts": hosts, "reserve": hosts, "drain": inTurn(hosts), "undrain": inTurn(hosts), "remove": inTurn(hosts),
		"power wake":     c.hostsWhere(func(host api.Host) bool { return host.State == model.HostAsleep || host.State == model.HostDown }),
		"power sleep":    c.hostsWhere(func(host api.Host) bool { return host.State == model.HostFree }),
		"reserve cancel": inTurn(offering(c.reservationNames)),
	}
}

func (c *cli) optionCompletion(cmd *cobra.Command, flag *pflag.Flag) cobra.CompletionFunc {
	placeholder, _ := pflag.UnquoteUsage(flag)
	switch {
	case flag.Name == "on-evict" && cmd.Name() == "farm":
		return oneOf("migrate", "park", "suspend")
	case flag.Name == "on-evict":
		return oneOf("migrate", "park", "suspend", "restart", "signal:TERM", "signal:USR1", "signal:USR2")
	case flag.Name == "cpu-level":
		return oneOf("x86-64-v2", "x86-64-v3")
	case flag.Name == "dialect":
		return oneOf(model.Torque, model.PBSPro, model.GridEngine, model.DQS, model.LSF, model.Slurm, "none")
	case flag.Name == "kind":
		return oneOf(api.EventJob, api.EventHost, api.EventReservation)
	case flag.Name == "by":
		return oneOf("day", "week", "month")
	case placeholder == "FACT":
		return oneOf(needs.Names()...)
	case placeholder == "HOST":
		return c.hostsWhere(func(api.Host) bool { return true })
	case placeholder == "ID" && cmd.Name() != "each":
		return c.jobsWhere(func(job api.Job) bool { return !job.Over() })
	}
	return pathCompletion(placeholder)
}

// pathCompletion offers paths only where the usage asks for one.
func pathCompletion(usage string) cobra.CompletionFunc {
	switch {
	case strings.Contains(usage, "FILE"), strings.Contains(usage, "CMD"), strings.Contains(usage, "COMMAND"):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case strings.Contains(usage, "DIR"):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	}
	return cobra.NoFileCompletions
}

// inTurn completes each argument in its own way, and offers nothing after the last.
func inTurn(each ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(each) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return each[len(args)](cmd, nil, typed)
	}
}

func oneOf[Word ~string](choices ...Word) cobra.CompletionFunc {
	return offering(func(context.Context) (words []string) {
		for _, choice := range choices {
			words = append(words, string(choice))
		}
		return words
	})
}

// offering gives those of a list's words that go on from what is typed, and are not on the line already.
// A list has no error to give: with no agent there is just nothing to offer.
func offering(list func(context.Context) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		return slices.DeleteFunc(list(ctx), func(choice string) bool {
			word, _, _ := strings.Cut(choice, "\t")
			return !strings.HasPrefix(word, typed) || slices.Contains(args, word)
		}), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// jobsWhere offers the caller's own jobs, the newest first. Root gets everyone's.
func (c *cli) jobsWhere(suits func(api.Job) bool) cobra.CompletionFunc {
	return offering(func(ctx context.Context) (choices []string) {
		query := api.JobQuery{Ended: api.EndedRecent}
		if me, err := user.Current(); err == nil && me.Uid != "0" && !c.agent.Remote() {
			query.Owner = me.Username
		}
		for job, err := range c.agent.ListJobs(ctx, query) {
			if err == nil && suits(job) {
				choices = append(choices, fmt.Sprintf("%d\t%s, %s", job.ID, inert(shorten(job.Name, nameWidth)), job.State))
			}
		}
		slices.Reverse(choices)
		return choices
	})
}

// inert leaves nothing in a user's text that a shell's completion script could expand.
func inert(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .-", r) {
			return r
		}
		return '_'
	}, text)
}

func (c *cli) hostsWhere(suits func(api.Host) bool) cobra.CompletionFunc {
	return offering(func(ctx context.Context) (choices []string) {
		hosts, _ := c.agent.Hosts(ctx, "")
		for _, host := range hosts {
			if suits(host) {
				choices = append(choices, host.Name+"\t"+string(host.State))
			}
		}
		return choices
	})
}

func (c *cli) reservationNames(ctx context.Context) (names []string) {
	reservations, _ := c.agent.Reservations(ctx)
	for _, r := range reservations {
		names = append(names, r.Name)
	}
	return names
}
