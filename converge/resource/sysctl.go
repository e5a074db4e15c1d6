package resource

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

var sysctlKey = regexp.MustCompile(`^[\w-]+(\.[\w-]+(/[\w-]+)*)+$`)

// A Sysctl is a kernel setting, now and at each boot.
type Sysctl struct {
	Key string `field:"sysctl" doc:"A kernel setting, by its key. Once removed, it lasts until the next boot."`
	Presence
	Value string `field:"value" doc:"Its value."`
}

func (s *Sysctl) Check(Sources) []Flaw {
	var found flaws
	found.unless(sysctlKey.MatchString(s.Key), "sysctl", "%q is not a key; write it like vm.swappiness", s.Key)
	found.unless(s.Value != "" || s.isAbsent(), "value", "a sysctl needs a value; give one")
	s.Value = strings.Join(strings.Fields(s.Value), " ")
	return found
}

func (s *Sysctl) path() string {
	return "/etc/sysctl.d/99-zz-lull-" + strings.ReplaceAll(s.Key, "/", "+") + ".conf"
}

func (s *Sysctl) Footprints() []Footprint { return []Footprint{s.footprint(s.path(), OwnsFile)} }

func (s *Sysctl) Diff(_ context.Context, h *Host) ([]Change, error) {
	if s.isAbsent() {
		return h.diffRemoval(s.path())
	}
	// In a key, a slash stands for a dot in a name such as eth0.7.
	live := "/proc/sys/" + strings.NewReplacer(".", "/", "/", ".").Replace(s.Key)
	text, err := os.ReadFile(live)
	if errors.Is(err, fs.ErrNotExist) {
		return postponed("set to "+s.Value, missingError{fmt.Errorf(`this kernel has no %s; "sysctl -a" lists its keys`, s.Key)})
	} else if err != nil {
		return nil, err
	}
	changes, _, err := h.diffDirectory("/etc/sysctl.d", asTheyAre())
	if err != nil {
		return nil, err
	}
	// The kernel goes first, so that a value that it refuses is not stored.
	if now := strings.Join(strings.Fields(string(text)), " "); now != s.Value {
		changes = append(changes, Change{Summary: fmt.Sprintf("change %s to %s", now, s.Value), Apply: func(context.Context) error {
			if err := os.WriteFile(live, []byte(s.Value+"\n"), 0); err != nil {
				return Untouched{fmt.Errorf("the kernel refuses %s = %s: %w", s.Key, s.Value, errors.Unwrap(err))}
			}
			return nil
		}})
	}
	stored, err := h.diffFile(rootsFile(s.path(), managedNotice+s.Key+" = "+s.Value+"\n"))
	return append(changes, within(s.path(), stored)...), err
}
