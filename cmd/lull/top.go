package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/spf13/cobra"
)

const (
	// framePause gathers a burst of changes into one frame, and clockPause keeps the times running.
	framePause = 250 * time.Millisecond
	clockPause = time.Second
)

func (c *cli) topCommand() *cobra.Command {
	var once bool
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Watch the hosts, the jobs and their moves, live",
		Long: `Watch the hosts, the jobs and their moves, live. In a pipe, on a dumb terminal or with --json,
print them once.

Keys:
  Tab                  go to the next list
  Up, Down, k, j       choose a row; also PgUp, PgDn, Home and End
  Enter                show the whole of that row
  /                    keep only the rows that have some text; Esc undoes that
  q, Ctrl-C            quit`,
		Example: "  lull top\n  lull top --once\n  lull top --json",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if once || c.json || terminalOf(c.stdout).width == 0 || os.Getenv("TERM") == "dumb" {
				return c.printOverview(cmd.Context())
			}
			return c.top(cmd.Context())
		},
	}
	cmd.Flags().BoolVar(&once, "once", false, "print them once, even on a terminal")
	return c.withJSON(cmd)
}

func (c *cli) printOverview(ctx context.Context) error {
	var lab labMirror
	if err := lab.list(ctx, c.agent); err != nil {
		return err
	}
	seen := lab.overview(time.Now())
	var tables []table
	for _, list := range seen.lists() {
		if tables = append(tables, table{{list.title}}); len(list.rows) > 0 {
			rows := append(table{list.headings}, list.rows...)
			tables = append(tables, c.wholeOrBrief(rows, rows.cutToPipe(nameWidth)))
		}
	}
	return c.reportTables(seen, tables...)
}

func (c *cli) top(ctx context.Context) error {
	// An agent that is not there at the start is an error, as for any command.
	if _, err := c.agent.Status(ctx); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	screen, err := tcell.NewScreen()
	if err == nil {
		err = screen.Init()
	}
	if err != nil {
		c.tell("cannot draw on this terminal, so here is one look: %v; check TERM and LANG", err)
		return c.printOverview(ctx)
	}
	defer screen.Fini()
	return c.watchOn(ctx, screen, terminalOf(c.stdout).colour)
}

// watchOn keeps a screen up to date until its user quits or ctx ends.
func (c *cli) watchOn(ctx context.Context, screen tcell.Screen, colour bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lab, view := new(labMirror), &topView{screen: screen, colour: colour}
	input, failed := make(chan tcell.Event), make(chan error, 1)
	go screen.ChannelEvents(input, ctx.Done())
	go func() { failed <- lab.follow(ctx, c.agent) }()
	go lab.followFarms(ctx, c.agent)
	frames := time.NewTicker(framePause)
	defer frames.Stop()
	view.update(lab.overview(time.Now()))
	for {
		select {
		case err := <-failed:
			return err
		case event, open := <-input:
			if !open || !view.handle(event) {
				return nil
			}
		case now := <-frames.C:
			if lab.changed.Swap(false) || now.Sub(view.seen.At) >= clockPause-framePause/2 {
				view.update(lab.overview(now))
			}
		}
	}
}
