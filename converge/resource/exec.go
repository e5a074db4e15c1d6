package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	execLimit = 30 * time.Minute
	// notFound is the shell's status for a command that does not exist.
	notFound = 127
)

// An Exec is a shell command, and the guards that say when it is needed.
type Exec struct {
	Name        string            `field:"exec" doc:"A command for /bin/sh, by a name of your choice."`
	Command     string            `field:"command" doc:"The command. By default the name."`
	Creates     string            `field:"creates,path" doc:"Run only while this path does not exist."`
	Unless      string            `field:"unless" doc:"Run only if this command fails."`
	OnlyIf      string            `field:"onlyif" doc:"Run only if this command succeeds."`
	RefreshOnly bool              `field:"refreshonly" doc:"Run only when notified."`
	Dir         string            `field:"cwd,path" doc:"Where it runs. By default /."`
	User        string            `field:"user" doc:"Who runs it. By default root."`
	Environment map[string]string `field:"environment" doc:"Variables to set."`
	Timeout     time.Duration     `field:"timeout" doc:"When it is killed, and fails. By default 30m."`
	Secrecy
}

func (e *Exec) Check(Sources) []Flaw {
	var found flaws
	found.unless(e.Command != "" || !e.Sensitive, "command", "a name shows in logs; give a sensitive exec a command")
	e.Command = cmp.Or(e.Command, e.Name)
	return found
}

func (e *Exec) Footprints() []Footprint {
	if e.Creates == "" {
		return nil
	}
	return []Footprint{{Path: e.Creates, Use: Creates}}
}

func (e *Exec) Diff(ctx context.Context, h *Host) ([]Change, error) {
	if e.RefreshOnly {
		return nil, nil
	}
	return e.Refresh(ctx, h)
}

func (e *Exec) Refresh(ctx context.Context, h *Host) ([]Change, error) {
	summary := "run " + e.Command
	if e.Sensitive {
		summary = "run (sensitive)"
	}
	if needed, err := e.needed(ctx, h); err != nil || !needed {
		return postponed(summary, err)
	}
	return []Change{{Summary: summary, Apply: func(ctx context.Context) error {
		if err := e.shell(ctx, h, e.Command); err != nil {
			return err
		}
		if made, _ := e.hasCreated(); e.Creates != "" && !made {
			h.warn("exec:%s did not create %s, so it will run every time", e.Name, e.Creates)
		}
		return nil
	}}}, nil
}

func (e *Exec) hasCreated() (bool, error) {
	_, err := os.Stat(e.Creates)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	}
	return err == nil, err
}

func (e *Exec) needed(ctx context.Context, h *Host) (bool, error) {
	if made, err := e.hasCreated(); made || err != nil {
		return false, err
	}
	for _, guard := range []struct {
		script   string
		succeeds bool
	}{{e.OnlyIf, true}, {e.Unless, false}} {
		if guard.script == "" {
			continue
		}
		err := e.shell(ctx, h, guard.script)
		if err != nil && exitCode(err) < 0 {
			return false, fmt.Errorf("its guard gave no answer: %w", err)
		}
		if guard.succeeds && exitCode(err) == notFound && strings.Contains(err.Error(), "not found") {
			h.warn("exec:%s does not run, since its onlyif fails: %v", e.Name, err)
		}
		if (err == nil) != guard.succeeds {
			return false, nil
		}
	}
	return true, nil
}

func (e *Exec) shell(ctx context.Context, h *Host, script string) error {
	c := command{argv: []string{"/bin/sh", "-c", script}, dir: e.Dir, limit: cmp.Or(e.Timeout, execLimit), secret: e.Sensitive}
	if e.Sensitive {
		// Anyone can read a process's arguments, and only its owner its environment.
		c.argv[2], c.env = `eval "$LULL_COMMAND"`, []string{"LULL_COMMAND=" + script}
	}
	if _, err := os.Stat(cmp.Or(e.Dir, "/")); errors.Is(err, fs.ErrNotExist) {
		return missingError{fmt.Errorf("there is no directory %s to run in; declare it earlier", e.Dir)}
	}
	if e.User != "" {
		credential, home, err := h.credentialOf(ctx, e.User)
		if err != nil {
			return err
		}
		c.as, c.env = credential, append(c.env, "HOME="+home, "USER="+e.User, "LOGNAME="+e.User)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Environment)) {
		c.env = append(c.env, name+"="+e.Environment[name])
	}
	_, err := c.run(ctx)
	return err
}
