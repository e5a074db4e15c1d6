package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/batch"
	"lull/cluster"
	"lull/converge/site"
	"lull/host/facts"
	"lull/model"
	"lull/model/needs"
)

// directoryCommands are the subcommands of "lull roles" that know the language.
func (c *cli) directoryCommands() []*cobra.Command {
	return []*cobra.Command{c.checkCommand(), c.planCommand(), c.pushCommand(), c.schemaCommand()}
}

// localFacts are those that this machine's agent would have.
func localFacts() (needs.Facts, error) {
	hardware, err := facts.Read()
	name, nameErr := os.Hostname()
	host := model.Host{Facts: hardware}
	host.Name, _, _ = strings.Cut(name, ".")
	if member, err := cluster.Load(); err == nil {
		host.Name, host.Address = member.Name, member.Address
	} else {
		host.Address = firstAddress()
	}
	return needs.Of(host), errors.Join(err, nameErr)
}

func firstAddress() netip.Addr {
	addresses, _ := net.InterfaceAddrs() // a machine may have none
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() && prefix.Addr().IsGlobalUnicast() {
			return prefix.Addr()
		}
	}
	return netip.Addr{}
}

func readRoles(dir string) (*site.Site, needs.Facts, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, needs.Facts{}, badInputf("cannot read the roles in %s: %w; give the directory that has site.yaml", dir, batch.Cause(err))
	} else if !info.IsDir() {
		return nil, needs.Facts{}, badInputf("%s is not a directory; give the one that has site.yaml", dir)
	}
	here, err := localFacts()
	return site.Read(os.DirFS(dir)), here, err
}

func refuseMistakes(err error) error {
	if mistakes, ok := errors.AsType[site.Mistakes](err); ok {
		return api.Mistakes(mistakes.Lines())
	}
	return err
}

func packRoles(dir string) (api.Archive, error) {
	roles, here, err := readRoles(dir)
	if err == nil {
		err = refuseMistakes(roles.Check(here))
	}
	var archive bytes.Buffer
	if err == nil {
		err = roles.Pack(&archive)
	}
	return archive.Bytes(), err
}

func (c *cli) checkCommand() *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     "check DIR",
		Short:   "Report every mistake in a directory of roles",
		Long:    "Report every mistake in a directory of roles. It needs no cluster and no root, and changes nothing.",
		Example: "  lull roles check ./roles",
		Args:    takes("a directory of roles", 1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			roles, here, err := readRoles(args[0])
			if err != nil {
				return err
			}
			mistakes, _ := errors.AsType[site.Mistakes](roles.Check(here))
			if mistakes == nil || c.json {
				err = c.report(map[string]any{"mistakes": append(site.Mistakes{}, mistakes...)}, "no mistakes")
			}
			if mistakes != nil {
				return refuseMistakes(mistakes)
			}
			return err
		},
	})
}

func (c *cli) pushCommand() *cobra.Command {
	var (
		message string
		wait    bool
	)
	cmd := &cobra.Command{
		Use:   "push DIR",
		Short: "Publish a directory of roles as a new revision (for admins)",
		Long: `Check a directory of roles for every host, and publish it as a new revision. A few hosts try
it first, and the others follow as they become free.`,
		Example: "  sudo lull roles push ./roles --message \"add NetCDF\"\n  sudo lull roles push --wait ./roles",
		Args:    takes("a directory of roles", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			archive, err := packRoles(args[0])
			if err != nil {
				return err
			}
			revision, err := c.agent.PushRoles(cmd.Context(), archive, message)
			if err != nil {
				return err
			}
			if wait {
				return c.awaitRevision(cmd.Context(), revision.Number)
			}
			return c.report(revision, fmt.Sprintf(`published revision %d; "lull roles status" shows how far it has got`, revision.Number))
		},
	}
	cmd.Flags().StringVarP(&message, "message", "m", "", "`TEXT` for \"lull roles history\" to show")
	return withWait(c.withJSON(cmd), &wait)
}

func (c *cli) planCommand() *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "plan DIR",
		Short: "Show what a push would change on each host (for admins)",
		Long: `Show what a push would change on each host that can be reached. The guards of execs run,
and nothing else. The status is 1 if something would fail.`,
		Example: "  sudo lull roles plan ./roles",
		Args:    takes("a directory of roles", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			archive, err := packRoles(args[0])
			if err != nil {
				return err
			}
			c.remark("each host that is up is making a dry run")
			previews, err := c.agent.PreviewRoles(cmd.Context(), archive)
			if err == nil && c.json {
				err = c.printJSON(previews)
			} else if err == nil {
				c.printPreviews(previews)
			}
			if err == nil && slices.ContainsFunc(previews, func(p model.Preview) bool { return p.Failed > 0 || p.Problem != "" }) {
				return exitStatus(1)
			}
			return err
		},
	})
}

// printPreviews shows a diff once for all the hosts that have it.
func (c *cli) printPreviews(previews []model.Preview) {
	var texts []string
	hosts := map[string][]string{}
	for _, preview := range previews {
		text := describeRun(preview.Convergence, true)
		if preview.Unreachable != "" {
			text = "not asked: " + preview.Unreachable
		} else if preview.Problem != "" {
			text = preview.Problem
		}
		if hosts[text] = append(hosts[text], preview.Host); len(hosts[text]) == 1 {
			texts = append(texts, text)
		}
	}
	namesakes := map[string][]string{}
	if terminalOf(c.stdout).width > 0 {
		texts, namesakes = foldNamesakes(texts, hosts)
	}
	for _, text := range texts {
		heading := strings.Join(hosts[text], ", ")
		if others := namesakes[text]; others != nil {
			heading += " (and " + strings.Join(others, ", ") + ", each with its own name)"
		}
		c.printLine(heading + ":")
		for line := range strings.Lines(text) {
			c.printLine("  " + line)
		}
	}
}

// foldNamesakes keeps the first of the texts that differ only in their host's name, and gives it the hosts of the rest.
// Otherwise one template with the name in it would repeat the whole plan for every desk.
func foldNamesakes(texts []string, hosts map[string][]string) (kept []string, namesakes map[string][]string) {
	namesakes, firstOf := map[string][]string{}, map[string]string{}
	for _, text := range texts {
		if names := hosts[text]; len(names) == 1 {
			pattern := strings.ReplaceAll(text, names[0], "\x00")
			if first, seen := firstOf[pattern]; seen {
				namesakes[first] = append(namesakes[first], names[0])
				continue
			}
			firstOf[pattern] = text
		}
		kept = append(kept, text)
	}
	return kept, namesakes
}

func (c *cli) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema role|site",
		Short:     "Print the JSON Schema of a role or of site.yaml, for an editor",
		Example:   "  lull roles schema role > role.schema.json",
		ValidArgs: []string{"role", "site"},
		Args:      cobra.MatchAll(takes("role or site", 1, 1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, args []string) error {
			if args[0] == "site" {
				return c.printJSON(site.EntriesSchema())
			}
			return c.printJSON(site.RoleSchema())
		},
	}
}
