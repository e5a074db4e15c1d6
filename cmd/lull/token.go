package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

func (c *cli) tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "token",
		Short:   "Make, list and revoke tokens, with which to use the cluster from outside",
		Example: "  lull token create --name laptop\n  lull token list\n  lull token revoke laptop",
		Args:    refuseUnknownCommand,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(c.createTokenCommand(), c.listTokensCommand(), c.revokeTokenCommand(), c.authorityCommand())
	return cmd
}

func (c *cli) createTokenCommand() *cobra.Command {
	var order api.TokenOrder
	var expires string
	cmd := &cobra.Command{
		Use:     "create",
		Short:   "Print a new token that acts as you",
		Example: "  lull token create --name laptop --expires 30d\n  ssh desk1 lull token create | lull login\n  sudo lull token create --metrics --name prometheus --expires 730d",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			life, err := model.ParseTime(expires)
			if err != nil {
				return badInputf("cannot use --expires: %w", err)
			} else if life == 0 {
				return badInputf("cannot use --expires: every token expires; give a time from 1s to %dd", api.MaxTokenLife/(24*time.Hour))
			}
			order.ExpiresSeconds = life.Seconds()
			made, err := c.agent.CreateToken(cmd.Context(), order)
			if err != nil {
				return err
			}
			if err := c.report(made, made.Token); err != nil || c.json {
				return err
			}
			does, use := "acts as "+made.User, `give it to "lull login" on the other machine`
			if made.Metrics {
				does, use = "reads /v1/metrics", "put it in the scraper's credentials_file"
			}
			c.tell("token %s %s at %s until %s, and cannot be shown again; %s", made.ID, does, strings.Join(made.URLs, " or "), formatMoment(made.Expires), use)
			return nil
		},
	}
	cmd.Flags().StringVar(&order.Name, "name", "", "a `NAME` to know it by, such as laptop")
	cmd.Flags().StringVar(&expires, "expires", fmt.Sprintf("%dd", api.DefaultTokenLife/(24*time.Hour)), "the `TIME` for which it lasts")
	cmd.Flags().BoolVar(&order.Admin, "admin", false, "let it use your rights as an admin too")
	cmd.Flags().BoolVar(&order.Metrics, "metrics", false, "let it read metrics for Prometheus, and do nothing else")
	return c.withJSON(cmd)
}

func (c *cli) listTokensCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List your tokens",
		Example: "  lull token list\n  sudo lull token list --all",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			tokens, err := c.agent.Tokens(cmd.Context(), all)
			if err != nil {
				return err
			}
			rows := table{{"ID", "NAME", "USER", "RIGHTS", "STATE", "CREATED", "EXPIRES"}}
			for _, t := range tokens {
				rights := "user"
				if t.Admin {
					rights = "admin"
				} else if t.Metrics {
					rights = "metrics"
				}
				rows = append(rows, []string{t.ID, cmp.Or(t.Name, "-"), t.User, rights, t.State, formatMoment(t.Created), formatMoment(t.Expires)})
			}
			return c.reportTables(tokens, rows)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list everyone's, which is for admins")
	return c.withJSON(cmd)
}

func (c *cli) revokeTokenCommand() *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     "revoke ID|NAME",
		Short:   "End a token at once; an admin may end anyone's, by its id",
		Example: "  lull token revoke laptop\n  sudo lull token revoke 3fa85f6457b1",
		Args:    takes("one token's id or name", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id := args[0]
			// Whoever finds a token lying about has its text.
			if token, err := api.ParseToken(id); err == nil {
				id = token.ID()
			}
			revoked, err := c.agent.RevokeToken(cmd.Context(), id)
			if err != nil {
				return err
			}
			return c.report(revoked, fmt.Sprintf("token %s of %s is revoked", revoked.ID, revoked.User))
		},
	})
}

func (c *cli) authorityCommand() *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     "ca",
		Short:   "Print the certificate by which curl and other programs know the cluster's servers",
		Example: "  lull token ca > lull-ca.pem",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			authority, err := c.agent.Authority(cmd.Context())
			if err != nil {
				return err
			}
			var lines table
			for line := range strings.Lines(authority.Certificate) {
				lines = append(lines, []string{strings.TrimSpace(line)})
			}
			return c.reportTables(authority, lines)
		},
	})
}
