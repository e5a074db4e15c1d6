package resource

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const managedNotice = "# Managed by Lull. Changes here are overwritten.\n"

var (
	// cron passes over a file in cron.d whose name has anything else, such as a dot.
	cronName     = regexp.MustCompile(`^[\w-]+$`)
	cronShortcut = regexp.MustCompile(`^@(reboot|yearly|annually|monthly|weekly|daily|midnight|hourly)$`)
	cronRange    = regexp.MustCompile(`^(?:\*(?:/[1-9]\d*)?|(\w+)(?:-(\w+)(?:/[1-9]\d*)?)?)$`)
)

// A Cron is a job in /etc/cron.d.
type Cron struct {
	Name string `field:"cron" doc:"A job in /etc/cron.d, by a name of your choice."`
	Presence
	Schedule    string            `field:"schedule" doc:"Five fields as in a crontab, or a word such as @daily."`
	Command     string            `field:"command" doc:"The command for /bin/sh. A % needs no backslash."`
	User        string            `field:"user" doc:"Who runs it. By default root."`
	Environment map[string]string `field:"environment" doc:"Variables to set, such as MAILTO."`
}

func (c *Cron) Check(Sources) []Flaw {
	var found flaws
	found.unless(cronName.MatchString(c.Name), "cron", "cron would ignore a job named %q; use letters, digits, _ and -", c.Name)
	if c.isAbsent() {
		return found
	}
	c.User, c.Command = cmp.Or(c.User, "root"), strings.TrimSpace(c.Command)
	c.Schedule = strings.ToLower(strings.Join(strings.Fields(c.Schedule), " "))
	found.unless(isSchedule(c.Schedule), "schedule", `%q is not a schedule; give minute, hour, day, month and weekday, as in "30 2 * * mon-fri"`, c.Schedule)
	found.unless(c.Command != "", "command", "a cron job needs a command; give one")
	found.unlessAccountName("user", c.User)
	found.unlessOneLine("command", c.Command)
	found.unlessOneLine("environment", slices.Collect(maps.Values(c.Environment))...)
	return found
}

// isSchedule is strict, since cron skips a whole file for one bad line.
func isSchedule(text string) bool {
	columns := []struct {
		least, most int
		names       string
	}{{0, 59, ""}, {0, 23, ""}, {1, 31, ""}, {1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"}, {0, 7, "sun mon tue wed thu fri sat"}}
	fields := strings.Fields(text)
	if len(fields) != len(columns) {
		return cronShortcut.MatchString(text)
	}
	for i, column := range columns {
		isOutside := func(end string) bool {
			number, err := strconv.Atoi(end)
			return end != "" && !slices.Contains(strings.Fields(column.names), end) && (err != nil || number < column.least || number > column.most)
		}
		for item := range strings.SplitSeq(fields[i], ",") {
			ends := cronRange.FindStringSubmatch(item)
			if ends == nil || slices.ContainsFunc(ends[1:], isOutside) {
				return false
			}
			// A range such as 22-2 does not wrap round.
			first, _ := strconv.Atoi(ends[1])
			if last, err := strconv.Atoi(ends[2]); err == nil && last < first {
				return false
			}
		}
	}
	return true
}

func (c *Cron) path() string { return "/etc/cron.d/lull-" + c.Name }

func (c *Cron) Footprints() []Footprint { return []Footprint{c.footprint(c.path(), OwnsFile)} }

func (c *Cron) Diff(ctx context.Context, h *Host) ([]Change, error) {
	if c.isAbsent() {
		return h.diffRemoval(c.path())
	}
	if _, err := os.Stat("/usr/bin/crontab"); err != nil && !h.DryRun {
		h.warn(`cron is not installed, so cron:%s will not run; declare "package: cron" before it`, c.Name)
	}
	if _, err := h.mustLookUp(ctx, "passwd", c.User); err != nil {
		return postponed("create", err)
	}
	text := managedNotice
	for _, name := range slices.Sorted(maps.Keys(c.Environment)) {
		text += name + `="` + c.Environment[name] + "\"\n"
	}
	// cron reads a bare % as the end of the command.
	escaped := strings.NewReplacer(`\%`, `\%`, "%", `\%`).Replace(c.Command)
	return h.diffFile(rootsFile(c.path(), text+fmt.Sprintln(c.Schedule, c.User, escaped)))
}
