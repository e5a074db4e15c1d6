package cluster

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// maxCards bounds the record of a machine at which many telephones and docks have been plugged in.
const maxCards = 32

// hardware is what a copy of a disk does not take with it. A mark that is empty is unknown.
type hardware struct {
	// Board is the UUID that the firmware gives.
	Board string `json:"board,omitempty"`
	// Cards are the network cards' own addresses.
	Cards []string `json:"cards,omitempty"`
	// Disk is the world-wide name of the disk that has Lull's state.
	Disk string `json:"disk,omitempty"`
}

func (h hardware) isUnknown() bool { return h.Board == "" && len(h.Cards) == 0 }

// differs leaves the disk out, since a machine whose disk is replaced by a copy is still the same.
// It does not go by the board alone, since some makers give all of theirs one UUID.
func (h hardware) differs(other hardware) bool {
	shareCard := slices.ContainsFunc(h.Cards, func(card string) bool { return slices.Contains(other.Cards, card) })
	return conflict(h.Board, other.Board) || len(h.Cards) > 0 && len(other.Cards) > 0 && !shareCard
}

// lacksCardsOf is so early in a boot, and while software has given the cards other addresses.
func (h hardware) lacksCardsOf(old hardware) bool { return len(h.Cards) == 0 && len(old.Cards) > 0 }

// remembering adds what the same machine has shown before, since a card may be unplugged or late.
func (h hardware) remembering(old hardware) hardware {
	absent := slices.DeleteFunc(slices.Clone(old.Cards), func(card string) bool { return slices.Contains(h.Cards, card) })
	cards := slices.Concat(h.Cards, absent)
	return hardware{Board: cmp.Or(h.Board, old.Board), Cards: cards[:min(len(cards), maxCards)], Disk: h.Disk}
}

// isRepairOf reports whether the disk is the very same, or else the board is, with no sign of another disk.
// A new host name is a sign of a copy too, and then both must be the same.
func (h hardware) isRepairOf(old hardware, renamed bool) bool {
	if renamed {
		return agree(h.Disk, old.Disk) && agree(h.Board, old.Board)
	}
	return agree(h.Disk, old.Disk) || agree(h.Board, old.Board) && !conflict(h.Disk, old.Disk)
}

func agree(a, b string) bool    { return a != "" && a == b }
func conflict(a, b string) bool { return a != "" && b != "" && a != b }

func (m machine) hardware() hardware {
	return hardware{Board: m.board(), Cards: m.cards(), Disk: m.disk()}
}

func (m machine) board() string {
	// These are what firmware says when its maker has set nothing.
	const unset = "03000200-0400-0500-0006-000700080009 00020003-0004-0005-0006-000700080009"
	uuid := attribute(m.path("/sys/class/dmi/id"), "product_uuid")
	if strings.Trim(uuid, "0f-") == "" || strings.Contains(unset, uuid) {
		return ""
	}
	return uuid
}

// cards leaves out bridges and the like, whose addresses are often the same on every machine, and
// addresses that software has set, which may be new at each boot.
// A container has no real card, and is known by those that it was given.
func (m machine) cards() []string {
	const permanent, random = "0", "1"
	var own, given []string
	hasRealCard := false
	links, _ := filepath.Glob(m.path("/sys/class/net/*"))
	for _, link := range links {
		address, origin := attribute(link, "address"), attribute(link, "addr_assign_type")
		_, err := os.Lstat(filepath.Join(link, "device"))
		hasRealCard = hasRealCard || err == nil
		switch {
		case strings.Trim(address, "0:") == "" || origin == random:
		case err == nil && origin == permanent:
			own = append(own, address)
		case strings.HasPrefix(filepath.Base(link), "e"):
			given = append(given, address)
		}
	}
	if hasRealCard {
		return own
	}
	return given
}

func (m machine) disk() string {
	var file unix.Stat_t
	if unix.Stat(m.path(stateDir), &file) != nil {
		return ""
	}
	return diskBeneath(m.path(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(file.Dev), unix.Minor(file.Dev))))
}

// diskBeneath goes down through LVM, encryption and partitions.
func diskBeneath(device string) string {
	device, err := filepath.EvalSymlinks(device)
	if err != nil {
		return ""
	}
	if lower, _ := filepath.Glob(filepath.Join(device, "slaves/*")); len(lower) > 0 {
		return diskBeneath(lower[0])
	}
	if attribute(device, "partition") != "" {
		device = filepath.Dir(device)
	}
	// Names of other kinds are made from serial numbers, which virtual disks share.
	if name := cmp.Or(attribute(device, "wwid"), attribute(device, "device/wwid")); strings.HasPrefix(name, "naa.") || strings.HasPrefix(name, "eui.") {
		return name
	}
	return ""
}

// attribute is empty where the kernel has none.
func attribute(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.ToLower(strings.TrimSpace(string(text)))
}
