package lab

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"time"
)

// Journal returns the host's journal over all its boots, whether it is up or down. Any arguments
// go to journalctl, as in "--unit=lull*" or "--lines=50".
func (l *Lab) Journal(ctx context.Context, host string, args ...string) (string, error) {
	if err := l.checkHost(host); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	dir := filepath.Join(l.hostPath(host, diskDir), "var/log/journal")
	args = append([]string{"--directory", dir, "--quiet", "--no-pager", "--output=short-precise"}, args...)
	text, err := output(exec.CommandContext(ctx, "journalctl", args...))
	if err != nil {
		return "", fmt.Errorf("cannot read the journal of %s: %w", host, err)
	}
	return text, nil
}

// WriteJournals writes the last lines that Lull's units logged on each host, to explain a failure.
func (l *Lab) WriteJournals(ctx context.Context, w io.Writer, lines int) {
	for _, host := range l.Hosts() {
		// Apart, so that a talkative Consul does not crowd out the agent.
		for _, unit := range []string{"lull.service", "lull-consul.service"} {
			text, err := l.Journal(ctx, host, "--unit", unit, fmt.Sprint("--lines=", lines))
			if err != nil {
				text = err.Error()
			}
			if text != "" {
				fmt.Fprintf(w, "--- %s on %s\n%s\n", unit, host, text)
			}
		}
	}
}
