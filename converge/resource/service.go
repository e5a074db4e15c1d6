package resource

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
)

// settleTime is how long a service must stay up to count as started. systemd calls a simple
// service started as soon as it has forked.
const settleTime = 300 * time.Millisecond

var (
	unitName   = regexp.MustCompile(`^[\w:][\w:.@\\-]*$`)
	unitSuffix = regexp.MustCompile(`\.(service|socket|timer|target|path|mount|automount|swap)$`)
	// sessionUnit matches the units whose restart ends people's sessions.
	sessionUnit = regexp.MustCompile(`^(display-manager|dbus|systemd-logind)\.service$`)
)

// A Service is a systemd unit.
type Service struct {
	Name    string `field:"service" doc:"A systemd unit, by its name. .service may be left out."`
	State   string `field:"state" enum:"|running|stopped" doc:"By default running, unless only enabled or masked is given."`
	Enabled *bool  `field:"enabled" doc:"Whether it starts at boot."`
	Masked  *bool  `field:"masked" doc:"Whether nothing at all can start it."`
	Reload  bool   `field:"reload" doc:"When notified, reload it if it can, and do not restart it."`
}

func (s *Service) Check(Sources) []Flaw {
	var found flaws
	found.unless(unitName.MatchString(s.Name), "service", "%q is not the name of a unit; write it like ssh or fstrim.timer", s.Name)
	found.unless(!isTrue(s.Masked) || s.State != "running" && !isTrue(s.Enabled), "masked", "a masked unit can neither run nor be enabled; remove one")
	if s.State == "" && s.Enabled == nil && s.Masked == nil {
		s.State = "running"
	}
	return found
}

func (s *Service) Diff(ctx context.Context, h *Host) ([]Change, error) { return s.diff(ctx, h, false) }

func (s *Service) Refresh(ctx context.Context, h *Host) ([]Change, error) {
	return s.diff(ctx, h, true)
}

func (s *Service) diff(ctx context.Context, h *Host, notified bool) ([]Change, error) {
	u, err := h.unit(ctx, s.Name)
	if err != nil {
		return nil, err
	}
	masked := u.text("LoadState") == "masked"
	switch needed := s.State == "running" || isTrue(s.Enabled); {
	case needed && u.text("LoadState") == "not-found":
		return postponed("start or enable", missingError{fmt.Errorf("there is no unit %s; require the package or file that brings it", u.name)})
	case needed && masked && s.Masked == nil:
		return nil, fmt.Errorf(`%s is masked; say "masked: false" to unmask it`, u.name)
	}
	if isTrue(s.Enabled) && u.text("UnitFileState") == "static" {
		h.warn("%s has no [Install] section, so it cannot be enabled", u.name)
	}
	changes := s.diffUnitFile(u, masked)
	if notified && !strings.HasSuffix(u.name, ".service") {
		// What has changed may be the unit that this timer or socket starts.
		changes = append(changes, Change{Summary: "reload systemd", Apply: u.ReloadContext})
	}
	active := !slices.Contains([]string{"inactive", "failed", "deactivating"}, u.text("ActiveState")) && u.text("SubState") != "auto-restart"
	switch {
	case s.State == "stopped" && (active || u.text("SubState") == "auto-restart"):
		// A unit is stopped before it is masked, while systemd still knows how.
		changes = slices.Insert(changes, 0, u.job("stop", u.StopUnitContext))
	case s.State == "running" && !active:
		changes = append(changes, u.job("start", u.RestartUnitContext))
	case notified && active && s.Reload:
		changes = append(changes, u.job("reload", u.ReloadOrRestartUnitContext))
	case notified && active:
		changes = append(changes, u.job("restart", u.RestartUnitContext))
	}
	return changes, nil
}

func (s *Service) diffUnitFile(u unit, masked bool) (changes []Change) {
	add := func(summary string) {
		// Unlike systemd's own interface, systemctl also knows units that are init scripts.
		changes = append(changes, Change{Summary: summary, Apply: running("systemctl", summary, "--", u.name)})
	}
	unmasking := masked && s.Masked != nil && !*s.Masked
	if unmasking {
		add("unmask")
	}
	switch state := u.text("UnitFileState"); {
	case s.Enabled == nil:
	case *s.Enabled && (state == "disabled" || state == "linked" || state == "enabled-runtime" || unmasking):
		add("enable")
	case !*s.Enabled && (state == "enabled" || unmasking):
		add("disable")
	}
	if isTrue(s.Masked) && !masked {
		add("mask")
	}
	return changes
}

// A unit is what systemd said of one at some moment.
type unit struct {
	*systemd.Conn
	name       string
	properties map[string]any
}

func (h *Host) unit(ctx context.Context, name string) (u unit, err error) {
	if !unitSuffix.MatchString(name) {
		name += ".service"
	}
	if h.systemd == nil {
		// Root's own socket works while D-Bus restarts.
		connect := systemd.NewSystemdConnectionContext
		if os.Geteuid() != 0 {
			connect = systemd.NewSystemConnectionContext
		}
		if h.systemd, err = connect(context.WithoutCancel(ctx)); err != nil {
			return u, fmt.Errorf("cannot reach systemd: %w; services need it running", err)
		}
	}
	if u, err = readUnit(ctx, h.systemd, name); err != nil {
		// An upgrade of systemd ends its connections.
		h.Close()
		h.systemd = nil
		return u, err
	}
	if u.properties["NeedDaemonReload"] == true && !h.DryRun {
		if err := u.ReloadContext(ctx); err != nil {
			return u, fmt.Errorf("cannot reload systemd: %w", err)
		}
		return readUnit(ctx, h.systemd, name)
	}
	return u, nil
}

func readUnit(ctx context.Context, conn *systemd.Conn, name string) (unit, error) {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	properties, err := conn.GetUnitPropertiesContext(ctx, name)
	if err != nil {
		return unit{}, fmt.Errorf("cannot ask systemd about %s: %w", name, err)
	}
	// systemctl enables a unit only under its own name, and not as an alias such as sshd.
	u := unit{conn, name, properties}
	u.name = u.text("Id")
	return u, nil
}

func (u unit) text(property string) string {
	text, _ := u.properties[property].(string)
	return text
}

func (u unit) job(verb string, enqueue func(context.Context, string, string, chan<- string) (int, error)) Change {
	names, _ := u.properties["Names"].([]string)
	disruptive := (verb == "stop" || verb == "restart") && slices.ContainsFunc(names, sessionUnit.MatchString)
	return Change{Summary: verb, Disruptive: disruptive, Apply: func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, commandLimit)
		defer cancel()
		// Earlier starts, of this run or of a broken configuration, count towards systemd's limit.
		_ = u.ResetFailedUnitContext(ctx, u.name) // it fails for a unit that is not loaded
		result := make(chan string, 1)
		if _, err := enqueue(ctx, u.name, "replace", result); err != nil {
			return fmt.Errorf("cannot %s %s: %w", verb, u.name, err)
		}
		outcome := "no answer"
		select {
		case outcome = <-result:
		case <-ctx.Done():
		}
		if outcome == "done" && (verb == "stop" || u.staysUp(ctx)) {
			return nil
		}
		return fmt.Errorf(`cannot %s %s: systemd says %q; see "journalctl -u %[2]s"`, verb, u.name, strings.Replace(outcome, "done", "it ended at once", 1))
	}}
}

func (u unit) staysUp(ctx context.Context) bool {
	time.Sleep(settleTime)
	now, err := readUnit(ctx, u.Conn, u.name)
	return err == nil && !slices.Contains([]string{"failed", "inactive"}, now.text("ActiveState")) && now.text("SubState") != "auto-restart"
}
