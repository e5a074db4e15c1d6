package resource

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

const fstab = "/etc/fstab"

// A Mount is a file system, with its line in /etc/fstab.
type Mount struct {
	Path    string   `field:"mount,path" doc:"A file system and its line in /etc/fstab, by its mount point."`
	State   string   `field:"state" enum:"mounted|listed|absent" doc:"listed only keeps the line; absent unmounts and removes it."`
	Device  string   `field:"device" doc:"What to mount, such as head:/home or UUID=…."`
	Type    string   `field:"type" doc:"The file system's type, such as nfs."`
	Options []string `field:"options" doc:"Mount options. By default defaults."`
}

func (m *Mount) Check(Sources) []Flaw {
	var found flaws
	found.unless(m.Device != "" || m.State == absent, "device", "a mount needs a device; give one such as head:/home")
	found.unless(m.Type != "" || m.State == absent, "type", "a mount needs a type; give one such as nfs")
	found.unless(!strings.ContainsAny(strings.Join(m.Options, "")+m.Type, " \t\n"), "options", "options and type can hold no space; join options with commas")
	return found
}

func (m *Mount) Footprints() []Footprint { return []Footprint{{Path: m.Path, Use: MountsOn}} }

// escapeField writes a field as fstab and mountinfo do.
func escapeField(text string) string {
	return strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(text)
}

// Diff orders its changes so that a run killed between two leaves a difference for the next to see.
func (m *Mount) Diff(_ context.Context, h *Host) ([]Change, error) {
	t, err := readText(rootsFile(fstab, ""))
	if err != nil {
		return nil, err
	}
	mounts, err := procfs.GetMounts()
	if err != nil {
		return nil, err
	}
	mounted := slices.ContainsFunc(mounts, func(mount *procfs.MountInfo) bool { return mount.MountPoint == escapeField(m.Path) })
	fields := []string{escapeField(m.Device), escapeField(m.Path), m.Type, cmp.Or(strings.Join(m.Options, ","), "defaults"), "0", "0"}
	line, listed := strings.Join(fields, " "), fields
	if i := slices.IndexFunc(t.lines, m.isOurs); i >= 0 {
		listed = append(strings.Fields(t.lines[i]), "", "")
		if fields[1] = listed[1]; slices.Equal(listed[:4], fields[:4]) {
			line = t.lines[i]
		}
	}
	var changes []Change
	switch {
	case m.State == absent:
		line = ""
		fallthrough
	case m.State == "mounted" && (listed[0] != fields[0] || listed[2] != fields[2]):
		if mounted {
			changes, mounted = append(changes, Change{Summary: "unmount", Disruptive: true, Apply: running("umount", "--no-canonicalize", m.Path)}), false
		}
	case m.State == "mounted" && mounted && listed[3] != fields[3]:
		changes = append(changes, Change{
			Summary: "remount", Disruptive: true, Apply: running("mount", "--options", "remount,"+fields[3], "--source", m.Device, "--target", m.Path),
		})
	}
	listing, err := h.diffLines(t, withLine(t.lines, m.isOurs, line))
	if changes = append(changes, within(fstab, listing)...); listing != nil && hasSystemd() {
		changes = append(changes, Change{Summary: "reload systemd", Apply: running("systemctl", "daemon-reload")})
	}
	if err != nil || m.State != "mounted" || mounted {
		return changes, err
	}
	// Mounting over a directory hides the files that someone may be using.
	_, hidden, err := list(m.Path)
	return append(changes, Change{Summary: "mount", Disruptive: len(hidden) > 0, Apply: m.mount}), err
}

func (m *Mount) isOurs(line string) bool {
	fields := strings.Fields(line)
	return len(fields) > 1 && !strings.HasPrefix(fields[0], "#") && strings.TrimSuffix(fields[1], "/") == escapeField(m.Path)
}

func (m *Mount) mount(ctx context.Context) error {
	if info, err := look(m.Path); err != nil {
		return err
	} else if info == nil {
		if err := makeDirectory(m.Path, rights{-1, -1, 0o755}); err != nil {
			return err
		}
	}
	// mount follows links, so it may only be given a path in which no user can put one.
	return at(m.Path, func(p place) error {
		if info, err := p.look(); info == nil || !info.IsDir() || !p.guarded {
			return cmp.Or(err, fmt.Errorf("%s is not a directory that only root can replace; mount elsewhere, and link to that", m.Path))
		}
		return running("mount", "--target", m.Path)(ctx)
	})
}

func hasSystemd() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}
