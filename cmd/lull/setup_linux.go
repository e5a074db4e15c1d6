package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lull/cluster"
)

// addSiteFlags adds the options that say how to reach the site's Consul.
func addSiteFlags(cmd *cobra.Command, site *cluster.SiteConsul) {
	flags := cmd.Flags()
	flags.StringVar(&site.Address, "consul-addr", "", "the `ADDRESS` of the site's Consul agent on this machine (default: $CONSUL_HTTP_ADDR, or 127.0.0.1:8500)")
	flags.StringVar(&site.TokenFile, "consul-token-file", "", "a `FILE` with its ACL token (default: $CONSUL_HTTP_TOKEN_FILE, or $CONSUL_HTTP_TOKEN)")
	flags.StringVar(&site.CAFile, "consul-ca-file", "", "the `FILE` of its authority (default: $CONSUL_CACERT, or $CONSUL_CAPATH)")
	flags.StringVar(&site.CertFile, "consul-client-cert", "", "the `FILE` of a certificate to show it (default: $CONSUL_CLIENT_CERT)")
	flags.StringVar(&site.KeyFile, "consul-client-key", "", "the `FILE` of that certificate's key (default: $CONSUL_CLIENT_KEY)")
	flags.StringVar(&site.ServerName, "consul-tls-server-name", "", "the `NAME` in its certificate (default: $CONSUL_TLS_SERVER_NAME)")
}

// mayFetch asks the person at the terminal, if there is one, unless the option has said yes.
func mayFetch(ctx context.Context, cmd *cobra.Command, allowed bool) func(url string) bool {
	return func(url string) bool {
		if !allowed && onTerminal(cmd.InOrStdin()) && onTerminal(cmd.ErrOrStderr()) {
			fmt.Fprintf(cmd.ErrOrStderr(), "Lull needs Consul, which Debian does not have. HashiCorp offers it under the\nBusiness Source License, at\n  %s\nDownload it? [y/N] ", url)
			allowed = saysYes(ctx, cmd.InOrStdin())
		}
		if allowed {
			fmt.Fprintln(cmd.ErrOrStderr(), "Downloading Consul.")
		}
		return allowed
	}
}

func saysYes(ctx context.Context, input io.Reader) bool {
	line, _ := unlessDone(ctx, func() string {
		line, _ := bufio.NewReader(input).ReadString('\n')
		return line
	})
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(line)))
}

// tokenFrom prefers the argument.
func tokenFrom(cmd *cobra.Command, args []string) (string, error) {
	ctx, input, prompt := cmd.Context(), cmd.InOrStdin(), io.Discard
	switch {
	case len(args) > 0 && args[0] != "-":
		return args[0], nil
	case onTerminal(input):
		prompt = cmd.ErrOrStderr()
	case len(args) == 0:
		// A script whose $TOKEN is empty may have an input that never ends.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Minute)
		defer cancel()
	}
	token, came := unlessDone(ctx, func() string { return readToken(input, prompt) })
	if !came {
		return "", badInputf(`cannot join: no token has come on standard input; pass on the one that "sudo lull invite" prints, or give - to wait for it`)
	}
	return token, nil
}

// readToken stops as soon as it can, so that a paste needs only Enter after it. A mail program may have
// wrapped the token, so after a part of one it asks for the rest.
func readToken(input io.Reader, prompt io.Writer) (token string) {
	fmt.Fprint(prompt, "Paste the token: ")
	for lines := bufio.NewScanner(io.LimitReader(input, bufio.MaxScanTokenSize)); lines.Scan(); {
		line := strings.Trim(lines.Text(), "\ufeff \t")
		if token += line; token == "" {
			continue
		}
		if line == "" || !cluster.IsPartOfToken(token) {
			break
		}
		fmt.Fprint(prompt, "Paste the rest of it, or press Enter: ")
	}
	return token
}

// unlessDone stops waiting when ctx ends. A read cannot be interrupted, so it may end only with the program.
func unlessDone(ctx context.Context, read func() string) (text string, came bool) {
	answer := make(chan string, 1)
	go func() { answer <- read() }()
	select {
	case text = <-answer:
		return text, true
	case <-ctx.Done():
		return "", false
	}
}

func consulPolicyCommand() *cobra.Command {
	var node string
	var server bool
	cmd := &cobra.Command{
		Use:     "consul-policy",
		Short:   "Print the ACL policy that Lull needs in the site's Consul",
		Example: "  lull consul-policy --server\n  lull consul-policy | consul acl policy create -name lull-desk -rules -",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			policy, err := cluster.SitePolicy(node, server)
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), policy)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&server, "server", false, "for one of Lull's servers, which also write the roster")
	cmd.Flags().StringVar(&node, "node", "", "for the Consul node of this `NAME` alone (default: any)")
	return cmd
}
