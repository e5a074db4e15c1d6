package cluster

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func (m machine) write(t testing.TB, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(m.path(path)), 0o755))
	check(t, os.WriteFile(m.path(path), []byte(text), 0o600))
}

// build gives the machine a /sys with that hardware, and its state on LVM in a partition.
func (m machine) build(t testing.TB, h hardware) {
	check(t, os.RemoveAll(m.path("/sys")))
	m.write(t, "/sys/class/dmi/id/product_uuid", h.Board+"\n")
	for i, card := range append([]string{"0a:00:27:00:00:00"}, h.Cards...) {
		dir := fmt.Sprint("/sys/class/net/enp", i)
		if i == 0 {
			dir = "/sys/class/net/vboxnet0"
		} else {
			m.write(t, dir+"/device", "")
		}
		m.write(t, dir+"/address", card+"\n")
		m.write(t, dir+"/addr_assign_type", "0\n")
	}
	var file unix.Stat_t
	check(t, unix.Stat(m.root, &file))
	slaves := m.path(fmt.Sprintf("/sys/dev/block/%d:%d/slaves", unix.Major(file.Dev), unix.Minor(file.Dev)))
	m.write(t, "/sys/devices/sda/sda3/partition", "3\n")
	m.write(t, "/sys/devices/sda/device/wwid", h.Disk+"\n")
	check(t, os.MkdirAll(slaves, 0o755))
	check(t, os.Symlink(m.path("/sys/devices/sda/sda3"), slaves+"/sda3"))
}

func named(name string) func() (string, error) { return func() (string, error) { return name, nil } }

// aloneOnPaper is a member with no address, at which a twin could be looked for.
func aloneOnPaper(t *testing.T) *Member {
	member := newServer(t)
	member.stored.Address = netip.Addr{}
	roster := member.roster.get()
	roster.Members[0].Address = netip.Addr{}
	member.roster.confirm(roster)
	return member
}

func TestARepairIsNoCopy(t *testing.T) {
	const unsetBoard = "03000200-0400-0500-0006-000700080009"
	a, b := []string{"02:00:00:00:00:0a"}, []string{"02:00:00:00:00:0b"}
	usual := hardware{"board1", a, "naa.1"}
	for name, c := range map[string]struct {
		then, now hardware
		host      string
		suspect   bool
	}{
		"renamed":                         {usual, usual, "other", false},
		"a second card":                   {usual, hardware{"board1", slices.Concat(b, a), "naa.1"}, "other", false},
		"no card yet":                     {usual, hardware{"board1", nil, "naa.1"}, "head", false},
		"a larger disk":                   {usual, hardware{"board1", a, "naa.2"}, "head", false},
		"a swapped card":                  {hardware{"board1", a, ""}, hardware{"board1", b, ""}, "head", false},
		"the disk in a new box":           {usual, hardware{"board2", b, "naa.1"}, "head", false},
		"a copy":                          {usual, hardware{"board2", b, "naa.2"}, "other", true},
		"a copy, not renamed":             {usual, hardware{"board2", b, "naa.2"}, "head", true},
		"a copy, imaged by one dongle":    {usual, hardware{"board2", a, "naa.2"}, "head", true},
		"a copy on boards of one UUID":    {usual, hardware{"board1", b, "naa.2"}, "head", true},
		"a copy on boards with no UUID":   {hardware{unsetBoard, a, ""}, hardware{unsetBoard, b, ""}, "head", true},
		"a copy of a virtual disk":        {hardware{"board1", a, "t10.qemu"}, hardware{"board2", b, "t10.qemu"}, "head", true},
		"a renamed copy that looks moved": {usual, hardware{"board2", b, "naa.1"}, "other", true},
	} {
		member := aloneOnPaper(t)
		member.machine.hostname = named("head")
		member.machine.build(t, c.then)
		if member.suspicion(t.Context()) != nil {
			t.Errorf("%s: a member of an earlier release, with no record, is suspected", name)
		}
		member.machine.hostname = named(c.host)
		member.machine.build(t, c.now)
		for range 2 {
			if got := member.suspicion(t.Context()); (got != nil) != c.suspect || got != nil && got.proven {
				t.Errorf("%s: the suspicion is %v", name, got)
			}
		}
		if recorded, _ := member.machine.readOrigin(originFile); recorded.differs(c.now) != c.suspect && !strings.Contains(name, "no UUID") {
			t.Errorf("%s: the record is %+v", name, recorded)
		}
	}
}

func TestAKeyFromAFailedJoinIsNotSharedWithCopies(t *testing.T) {
	m := newServer(t).machine
	m.hostname = named("master")
	m.build(t, hardware{Board: "board1"})
	check(t, m.claimKey())
	first := must(m.key())
	if check(t, m.claimKey()); !first.Equal(must(m.key())) {
		t.Error("the next attempt has another key")
	}
	m.build(t, hardware{Board: "board2"})
	if check(t, m.claimKey()); first.Equal(must(m.key())) {
		t.Error("a copy has the same key")
	}
}

func TestCardsThatComeAndGoMakeNoCopy(t *testing.T) {
	const wired, wireless = "02:00:00:00:00:0a", "02:00:00:00:00:0b"
	type start struct {
		host  string
		cards []string
		// set gives the first card an address of software's choosing, as NetworkManager can.
		set bool
	}
	for name, c := range map[string]struct {
		board, disk string
		starts      []start
	}{
		"each card is missing in turn": {"", "", []start{
			{"head", []string{wired, wireless}, false}, {"head", []string{wireless}, false}, {"head", []string{wired}, false},
		}},
		"a random address at each boot": {"", "", []start{
			{"head", []string{wired}, false}, {"head", []string{"06:00:00:00:00:01"}, true}, {"head", []string{"06:00:00:00:00:02"}, true},
		}},
		"a new name and a new card at once": {"board1", "naa.1", []start{
			{"head", []string{wired}, false}, {"other", []string{wireless}, false},
		}},
	} {
		member := aloneOnPaper(t)
		for i, start := range c.starts {
			member.machine.hostname = named(start.host)
			member.machine.build(t, hardware{c.board, start.cards, c.disk})
			if start.set {
				member.machine.write(t, "/sys/class/net/enp1/addr_assign_type", "3\n")
			}
			if got := member.suspicion(t.Context()); got != nil {
				t.Errorf("%s, at start %d: %v", name, i+1, got)
			}
		}
		member.machine.build(t, hardware{"", []string{"02:00:00:00:00:0c"}, ""})
		if member.suspicion(t.Context()) == nil {
			t.Errorf("%s: a copy is no longer noticed", name)
		}
	}
}

func TestAMasterIsKnownByAllOfItsHardware(t *testing.T) {
	m := newServer(t).machine
	m.hostname = named("master")
	m.build(t, hardware{"board1", []string{"02:00:00:00:00:0a"}, "naa.1"})
	check(t, m.writeOrigin(masterFile, m.asOrigin()))
	m.write(t, TokenFile, newServer(t).invitation(time.Now(), false).token())
	// Some makers give all their boards one UUID, and a USB card shows late.
	m.build(t, hardware{"board1", nil, "naa.2"})
	attempts := unattended{machine: m}
	if outcome, err := attempts.try(t.Context()); err == nil {
		t.Errorf("a copy whose card has yet to show gives up: %s", outcome)
	}
}

func TestACopyWhoseCardIsLateDoesNotBecomeTheOriginal(t *testing.T) {
	member := aloneOnPaper(t)
	startAs := func(host string, h hardware) *suspicion {
		member.machine.hostname = named(host)
		member.machine.build(t, h)
		return member.suspicion(t.Context())
	}
	_ = startAs("head", hardware{"board1", []string{"02:00:00:00:00:0a"}, "naa.1"})
	_ = startAs("other", hardware{"board1", nil, "naa.2"})
	if startAs("other", hardware{"board1", []string{"02:00:00:00:00:0b"}, "naa.2"}) == nil {
		t.Error("it passes for the original with a new card")
	}
}
