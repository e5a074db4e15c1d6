package resource

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// RebootFlag is where Debian notes that a change takes a reboot.
const RebootFlag = "/run/reboot-required"

var (
	rehearsed     = regexp.MustCompile(`(?m)^(Inst|Remv|Purg) (\S+)( \[)?`)
	conflictField = regexp.MustCompile(`(?m)^Conflicts: (.*)`)
)

// A transaction brings several packages to their declared state with one run of apt.
type transaction struct {
	host *Host
	work []packageWork
	// orders are the arguments of "apt-get install".
	orders []string
	// arrivals, removals and replaced are what apt says that it would do.
	arrivals, removals, replaced []string
}

// Together gives the one change that does what the packages' Diffs reported, having had apt rehearse it.
func (h *Host) Together(ctx context.Context, packages []*Package) (Change, error) {
	t := &transaction{host: h}
	for _, p := range packages {
		w, err := p.work(ctx, h)
		if err != nil {
			return Change{}, err
		}
		t.work = append(t.work, w)
	}
	err := t.order(ctx)
	if err == nil && t.orders != nil {
		err = t.rehearse(ctx)
	}
	return Change{Replaces: t.replaced, Apply: t.apply}, t.excuse(err)
}

// excuse makes a warning of what may come only of a dry run's having updated no list.
func (t *transaction) excuse(err error) error {
	if isMissing(err) && t.host.DryRun {
		t.host.warn("%v", err)
		return nil
	}
	return err
}

func (t *transaction) keys(chosen func(packageWork) bool) (keys []string) {
	for _, w := range t.work {
		if chosen(w) {
			keys = append(keys, w.key)
		}
	}
	return keys
}

func (t *transaction) order(ctx context.Context) error {
	for _, key := range t.keys(func(w packageWork) bool { return w.remove }) {
		t.orders = append(t.orders, key+"-")
	}
	wanted := t.keys(func(w packageWork) bool { return w.install })
	if wanted == nil {
		return nil
	}
	if err := t.host.addArchitectures(ctx, wanted); err != nil {
		return err
	}
	if err := t.host.updateLists(ctx); err != nil {
		return err
	}
	known, err := policies(ctx, wanted...)
	for _, w := range t.work {
		if w.install && err == nil {
			var order string
			if order, err = w.order(known[w.key], t.host.lists.firstFailure()); err == nil {
				t.orders = append(t.orders, order)
			}
			err = t.excuse(err)
		}
	}
	return err
}

func (h *Host) addArchitectures(ctx context.Context, keys []string) error {
	for _, key := range keys {
		_, arch, foreign := strings.Cut(key, ":")
		if !foreign || h.DryRun {
			continue
		}
		present, err := run(ctx, "dpkg", "--print-foreign-architectures")
		if err == nil && !slices.Contains(strings.Fields(present), arch) {
			h.lists = nil
			_, err = h.changePackages(ctx, "dpkg", "--add-architecture", arch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// order names the package for apt, which must know that very name: it would read "vim+" as vim.
func (w packageWork) order(known *policy, updateFailure string) (string, error) {
	remedy := "check its spelling, and declare its apt_source earlier"
	if updateFailure != "" {
		remedy = "a source could not be read: " + updateFailure
	}
	switch {
	case known == nil:
		return "", missingError{fmt.Errorf("apt knows no package %s; %s", w.Name, remedy)}
	case w.Version == "":
		return w.key, nil
	}
	i := slices.IndexFunc(known.versions, w.accepts)
	if i < 0 {
		return "", missingError{fmt.Errorf("apt knows no version %s of %s, only [%s]; %s", w.Version, w.Name, strings.Join(known.versions, ", "), remedy)}
	}
	return w.key + "=" + known.versions[i], nil
}

func (t *transaction) command(options ...string) []string {
	if slices.ContainsFunc(t.work, func(w packageWork) bool { return w.Version != "" }) {
		options = append(options, "--allow-downgrades")
	}
	return aptGet(slices.Concat(options, []string{"install", "--"}, t.orders)...)
}

func (t *transaction) rehearse(ctx context.Context) error {
	// The real run has released the holds that the role decides on, and stops at any other.
	output, err := run(ctx, t.command("--simulate", "--allow-change-held-packages")...)
	if err != nil {
		return missingError{fmt.Errorf("apt cannot do it: %w", err)}
	}
	steps, ordered := rehearsed.FindAllStringSubmatch(output, -1), len(t.orders)
	for _, step := range steps {
		// apt would bring it in as a recommendation.
		if p := t.host.declared[step[2]]; step[1] == "Inst" && p != nil && p.State == absent && !slices.Contains(t.orders, step[2]+"-") {
			t.orders = append(t.orders, step[2]+"-")
		}
	}
	if len(t.orders) > ordered {
		return t.rehearse(ctx)
	}
	for _, step := range steps {
		if step[1] == "Inst" {
			t.arrivals = append(t.arrivals, step[2])
		} else {
			t.removals = append(t.removals, step[2])
		}
		if step[1] != "Inst" || step[3] != "" {
			t.replaced = append(t.replaced, step[2])
		}
	}
	return t.checkRemovals(ctx)
}

// checkRemovals refuses to remove what no role asked to, but for the direct rival of a new
// package, as systemd-timesyncd is of chrony.
func (t *transaction) checkRemovals(ctx context.Context) error {
	var rivals, unasked []string
	if t.removals != nil && t.arrivals != nil {
		records, err := run(ctx, append([]string{"apt-cache", literalNames, "--no-all-versions", "show", "--"}, t.arrivals...)...)
		if err != nil {
			return fmt.Errorf("cannot ask apt: %w", err)
		}
		for _, field := range conflictField.FindAllStringSubmatch(records, -1) {
			rivals = append(rivals, relatedNames(field[1])...)
		}
	}
	status, err := t.host.status()
	if err != nil {
		return err
	}
	for _, key := range t.removals {
		i := status.packages[key]
		declared := t.host.declared[key]
		if declared == nil {
			declared = t.host.declared[i.name+":"+i.arch]
		}
		isRival := slices.ContainsFunc(rivals, func(rival string) bool { return rival == i.name || slices.Contains(i.provides, rival) })
		if key == "lull" || declared == nil && !isRival || declared != nil && declared.State != absent {
			unasked = append(unasked, key)
		}
	}
	switch slices.Sort(unasked); {
	case slices.Contains(unasked, "lull"):
		return fmt.Errorf("refused, since apt would remove %s; no role may remove Lull", strings.Join(unasked, ", "))
	case unasked != nil:
		return fmt.Errorf("refused, since apt would also remove %s; declare those absent if you mean that", strings.Join(unasked, ", "))
	}
	return nil
}

// apply is ordered so that a run killed between two steps leaves a difference for the next to see.
func (t *transaction) apply(ctx context.Context) (err error) {
	step := func(chosen func(packageWork) bool, argv ...string) {
		if keys := t.keys(chosen); keys != nil && err == nil {
			_, err = t.host.changePackages(ctx, append(argv, keys...)...)
		}
	}
	for _, w := range t.work {
		if w.Debconf != nil && (w.answer || w.install) && err == nil {
			_, err = command{argv: []string{"debconf-set-selections"}, stdin: strings.NewReader(w.selections()), secret: true}.run(ctx)
		}
	}
	step(func(w packageWork) bool { return w.unhold }, "apt-mark", "unhold")
	if err == nil && slices.ContainsFunc(t.arrivals, func(key string) bool { return strings.HasPrefix(key, "linux-image-") }) {
		err = os.WriteFile(RebootFlag, nil, 0o644)
	}
	if err == nil && t.orders != nil {
		_, err = t.host.changePackages(ctx, t.command()...)
	}
	step(func(w packageWork) bool { return w.purge }, "dpkg", "--purge")
	// A package that was held stays so, even if it could not be changed.
	failure := err
	err = nil
	step(func(w packageWork) bool { return w.hold && (failure == nil || w.now.held()) }, "apt-mark", "hold")
	err = cmp.Or(failure, err)
	step(packageWork.reconfigures, "dpkg-reconfigure")
	for _, w := range t.work {
		if w.reconfigures() && err == nil {
			err = w.checkAnswers(ctx)
		}
		if path, hash := w.receipt(t.host); w.answer && err == nil {
			err = os.WriteFile(path, hash, 0o600)
		}
	}
	return err
}

func (w packageWork) reconfigures() bool { return w.answer && !w.install && w.now.configured() }

// checkAnswers finds the packages that put their present configuration back into debconf.
func (w packageWork) checkAnswers(ctx context.Context) error {
	for _, answer := range w.Debconf {
		words := strings.Fields(answer)
		if !slices.Contains([]string{"string", "boolean", "select"}, words[1]) {
			continue
		}
		reply, err := command{argv: []string{"debconf-communicate"}, stdin: strings.NewReader("GET " + words[0] + "\n"), secret: true}.run(ctx)
		if err == nil && !slices.Equal(strings.Fields(strings.TrimPrefix(reply, "0")), words[2:]) {
			return fmt.Errorf("once installed, it takes %s from its own configuration and not from debconf; manage that file", words[0])
		}
	}
	return nil
}
