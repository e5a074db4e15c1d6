package main

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"html"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

func (c *cli) webCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "web",
		Short: "See the hosts, jobs, roles and use in a browser",
		Long: `Print the address of a read-only page of the hosts, jobs, roles and use, and serve it on this
machine until interrupted. The page shows what you may see. Its address has a secret, which
lasts as long as this command: whoever has that on this machine sees the same.`,
		Example: "  lull web\n  ssh -tL 8800:127.0.0.1:8800 desk1 lull web --port 8800",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return c.serveWeb(ctx, port)
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this `PORT` of 127.0.0.1, and not on any free one")
	return c.withJSON(cmd)
}

func (c *cli) serveWeb(ctx context.Context, port uint16) error {
	// What would keep every page from showing is better said here than in a browser.
	if _, err := c.agent.WebPage(ctx, url.Values{"show": {"roles"}}); err != nil {
		return err
	}
	l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return fmt.Errorf("cannot serve the page: %w; give another --port, or none", err)
	}
	defer l.Close()
	// The secret is in the path, since a browser would send a cookie to every port of this machine.
	relay := pageRelay{c.agent, "/" + rand.Text() + "/"}
	address := "http://" + l.Addr().String() + relay.path
	if err := c.report(map[string]string{"url": address}, address); err != nil {
		return err
	}
	c.tell("open that address in a browser; Ctrl-C stops serving it")
	const patience = time.Minute
	web := &http.Server{Handler: relay, ReadTimeout: patience, WriteTimeout: patience, MaxHeaderBytes: 64 << 10}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	if err := web.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("cannot serve the page: %w", err)
	}
	return nil
}

// A pageRelay gives the agent's page, and nothing else of the API, to those who know its path.
type pageRelay struct {
	agent *api.Client
	path  string
}

func (p pageRelay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	api.SetWebPageHeader(w.Header())
	// A web site can point a name of its own at this machine. The port may be a tunnel's.
	local := slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, (&url.URL{Host: r.Host}).Hostname())
	switch {
	case !local || subtle.ConstantTimeCompare([]byte(r.URL.Path), []byte(p.path)) != 1:
		writeNotice(w, http.StatusNotFound, `there is no page here; open the whole address that "lull web" printed`)
	case r.Method != http.MethodGet:
		w.Header().Set("Allow", http.MethodGet)
		writeNotice(w, http.StatusMethodNotAllowed, "the page can only be read")
	default:
		p.relay(w, r)
	}
}

func (p pageRelay) relay(w http.ResponseWriter, r *http.Request) {
	page, err := p.agent.WebPage(r.Context(), r.URL.Query())
	refusal, _ := errors.AsType[*api.Error](err)
	switch {
	case err == nil:
		_, _ = w.Write(page) // If the browser has gone, there is no one to tell.
	case api.Temporary(err):
		w.Header().Set("Refresh", "3")
		writeNotice(w, http.StatusServiceUnavailable, err.Error()+". This page tries again by itself.")
	case refusal != nil:
		writeNotice(w, refusal.Status, refusal.Message)
	default:
		writeNotice(w, http.StatusBadGateway, err.Error())
	}
}

// writeNotice stands in for a page that the agent has not drawn.
func writeNotice(w http.ResponseWriter, status int, text string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `<!doctype html><html lang="en"><title>Lull</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<body style="max-width: 40rem; margin: 3rem auto; padding: 1rem; font: 1rem/1.5 system-ui, sans-serif">
<h1>Lull</h1><p role="alert">%s</p>
`, html.EscapeString(model.Printable(text)))
}
