package resource

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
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

func (m *Mount) Footprints() []Footprint {
	return []Footprint{{Path: m.Path, Use: MountsOn, Absent: m.State == absent}, {Path: fstab, Use: EditsPart}}
}

// escapeField writes a field as fstab and mountinfo do.
func escapeField(text string) string {
	return strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(text)
}

func (m *Mount) options() string { return cmp.Or(strings.Join(m.Options, ","), "defaults") }

func (m *Mount) hasOption(names ...string) bool {
	return slices.ContainsFunc(strings.Split(m.options(), ","), func(option string) bool { return slices.Contains(names, option) })
}

// Diff writes the line last. So no line that fails can stop the next boot, and a run that is
// killed midway leaves a difference for the next to see.
func (m *Mount) Diff(_ context.Context, h *Host) ([]Change, error) {
	t, err := readText(wantedFile{path: fstab, rights: asTheyAre()})
	if err != nil {
		return nil, err
	}
	fields := []string{escapeField(m.Device), escapeField(m.Path), m.Type, m.options(), "0", "0"}
	line, listed := strings.Join(fields, " "), fields
	if i := slices.IndexFunc(t.lines, m.isOurs); i >= 0 {
		listed = append(strings.Fields(t.lines[i]), "0", "0", "0", "0")
		fields[1], fields[4], fields[5] = listed[1], listed[4], listed[5]
		if line = strings.Join(fields, " "); slices.Equal(listed[:4], fields[:4]) {
			line = t.lines[i]
		}
	}
	if m.State == absent {
		line = ""
	}
	changes, err := m.diffLive(listed[0] != fields[0] || listed[2] != fields[2], listed[3] != fields[3])
	if err != nil {
		return nil, err
	}
	listing, err := h.diffLines(t, withLine(t.lines, m.isOurs, line))
	if changes = append(changes, within(fstab, listing)...); listing != nil && hasSystemd() {
		changes = append(changes, Change{Summary: "reload systemd", Apply: running("systemctl", "daemon-reload")})
	}
	return changes, err
}

// diffLive goes by how the line differs, since the kernel respells devices and options.
func (m *Mount) diffLive(otherDevice, otherOptions bool) ([]Change, error) {
	live, err := m.live()
	unmount := running("umount", "--", m.Path)
	switch {
	case err != nil, m.State == "listed", m.State == absent && live == nil:
		return nil, err
	case m.State == absent:
		return []Change{{Summary: "unmount", Disruptive: true, Apply: unmount}}, nil
	case live == nil:
		// Mounting over a directory hides the files that someone may be using.
		_, hidden, err := list(m.Path)
		return []Change{{Summary: "mount", Disruptive: len(hidden) > 0, Apply: m.mount}}, err
	case otherDevice:
		return []Change{{Summary: "unmount", Disruptive: true, Apply: unmount}, {Summary: "mount", Apply: func(ctx context.Context) error {
			err := m.mount(ctx)
			if err != nil {
				_, _ = run(ctx, "mount", "--target", m.Path) // the old line is still there, and may work
			}
			return err
		}}}, nil
	case !m.couldBe(live):
		return nil, fmt.Errorf("%s of type %s is mounted at %s instead; unmount that", live.Source, live.FSType, m.Path)
	case otherOptions:
		options := "remount," + m.options()
		if !m.hasOption("ro") {
			options += ",rw"
		}
		return []Change{{Summary: "remount", Disruptive: true, Apply: running("mount", "--options", options, "--source", m.Device, "--target", m.Path)}}, nil
	}
	return nil, nil
}

// live gives what is mounted at the path, without touching it: its server may be gone.
func (m *Mount) live() (top *procfs.MountInfo, err error) {
	parent, err := filepath.EvalSymlinks(filepath.Dir(m.Path))
	if err != nil {
		return nil, nil
	}
	mounts, err := procfs.GetMounts()
	for _, mount := range mounts {
		if mount.MountPoint == escapeField(filepath.Join(parent, filepath.Base(m.Path))) {
			top = mount
		}
	}
	return top, err
}

// couldBe is false only for what is plainly another file system.
func (m *Mount) couldBe(live *procfs.MountInfo) bool {
	if m.hasOption("bind", "rbind") {
		source, sourceErr := os.Stat(m.Device)
		target, targetErr := os.Stat(m.Path)
		return sourceErr == nil && targetErr == nil && os.SameFile(source, target)
	}
	wanted, got := strings.TrimRight(m.Type, "0123456789"), strings.TrimRight(live.FSType, "0123456789")
	return wanted == got || wanted == "auto" || got == "autofs" || strings.HasPrefix(got, "fuse") || wanted == "smb" && got == "cifs"
}

func (m *Mount) isOurs(line string) bool {
	fields := strings.Fields(line)
	return len(fields) > 1 && !strings.HasPrefix(fields[0], "#") && strings.TrimSuffix(fields[1], "/") == escapeField(m.Path)
}

func (m *Mount) mount(ctx context.Context) error {
	if err := makeIfMissing(m.Path); err != nil {
		return err
	}
	// mount follows links, so it may only be given a path in which no user can put one.
	return at(m.Path, func(p place) error {
		if info, err := p.look(); info == nil || !info.IsDir() || !p.guarded {
			return cmp.Or(err, fmt.Errorf("%s is not a directory that only root can replace; mount elsewhere, and link to that", m.Path))
		}
		// With these, mount would succeed without having mounted.
		options := slices.DeleteFunc(strings.Split(m.options(), ","), func(option string) bool { return option == "bg" || option == "nofail" })
		return running("mount", "--types", m.Type, "--options", cmp.Or(strings.Join(options, ","), "defaults"), "--source", m.Device, "--target", m.Path)(ctx)
	})
}
