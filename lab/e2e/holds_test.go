//go:build system

package e2e

import (
	"fmt"
	"strings"

	"lull/api"
	"lull/lab"
	"lull/model"
	"lull/model/lifecycle"
)

// A heldMove is an eviction that a story stops halfway, from outside. Each of its "hold" methods
// logs a student in, returns once the move is seen to stand at that step, and gives what lets it go on.
type heldMove struct {
	solver
	part int
	// target must be the only free desk, for the steps that involve it.
	source, target string
}

func (m heldMove) pod() string { return fmt.Sprintf("lull-part-%s-%d", m.id, m.part) }

func (m heldMove) store() string { return "/var/lib/lull/images/" + m.pod() }

func (m heldMove) stateFile() string { return "/var/lib/lull/parts/" + m.pod() + ".json" }

func (m heldMove) awaitPhase(host string, phase lifecycle.Phase) {
	m.Helper()
	m.awaitOn(host, fmt.Sprintf(`grep -q '"phase":"%s"' %s`, phase, m.stateFile()))
}

func (m heldMove) awaitRecord(state model.PartState, host string) {
	m.Helper()
	m.await(fmt.Sprintf("shown with part %d %s at %s", m.part, state, host), func(shown api.Job) bool {
		return shown.Parts[m.part].State == state && shown.Parts[m.part].Host == host
	})
}

// obstruct has root run a script, and its opposite when the result is called or the story ends.
func (s *story) obstruct(host, script, opposite string) (release func()) {
	s.Helper()
	s.root(host, script)
	released := false
	release = func() {
		if !released {
			released = true
			s.root(host, opposite)
		}
	}
	s.Cleanup(release)
	return release
}

// stallConsul uses a signal, since a restart of the agent would start a unit that was stopped.
func (s *story) stallConsul(host string) (release func()) {
	s.Helper()
	return s.obstruct(host, "systemctl kill --signal STOP lull-consul", "systemctl kill --signal CONT lull-consul")
}

// installWaitingTar prepares for stallTar. CRIU runs tar in the middle of each dump and each restore.
func (s *story) installWaitingTar(desks ...string) {
	s.Helper()
	for _, desk := range desks {
		s.undo(desk, "rm -f /usr/sbin/tar")
		s.root(desk, `printf '#!/bin/sh\nwhile [ -e /run/tar-waits ]; do sleep 0.05; done; exec /usr/bin/tar "$@"' >/run/tar
			install /run/tar /usr/sbin/tar; rm /run/tar`)
	}
}

func (s *story) stallTar(desk string) (release func()) {
	s.Helper()
	return s.obstruct(desk, "touch /run/tar-waits", "rm /run/tar-waits")
}

// holdFrozen takes the lock that a save waits for.
func (m heldMove) holdFrozen() (release func()) {
	dir := "/run/lull/pods/" + m.pod()
	release = m.inBackground(lab.Root, m.source, "exec 3<"+dir+"; flock --shared 3; exec sleep infinity")
	m.awaitOn(m.source, "! flock --nonblock "+dir+" true")
	m.login(m.source)
	m.awaitRecord(model.PartSaving, m.source)
	m.awaitFrozen(m.source, m.part)
	m.equal("what the dump has written", m.root(m.source, "ls "+m.store()+" 2>/dev/null || :"), "")
	return release
}

// holdDump holds it after the memory is written, which the target must by then be receiving.
func (m heldMove) holdDump() (release func()) {
	release = m.stallTar(m.source)
	m.login(m.source)
	m.awaitOn(m.source, "pgrep -f '^/bin/sh /usr/sbin/tar --create' && ls "+m.store()+"/scratch-*/*.img")
	m.awaitOn(m.target, "ls "+m.store()+"/scratch-*/pages-*.img")
	m.awaitPhase(m.source, lifecycle.Saving)
	return release
}

func (m heldMove) holdSavedUnreported() (release func()) {
	release = m.stallConsul(m.source)
	m.login(m.source)
	m.awaitOn(m.source, `grep -q '"images"' `+m.stateFile()+" && ! pgrep -u modeller -x wave")
	m.awaitRecord(model.PartRunning, m.source)
	return release
}

func (m heldMove) holdSending() (release func()) {
	release = m.obstruct(m.source, fmt.Sprintf(`nft 'add table inet story
		add chain inet story out { type filter hook output priority 0; }
		add rule inet story out tcp sport %d quota over 1 mbytes counter drop'`, model.AgentPort), "nft delete table inet story")
	m.login(m.source)
	m.awaitOn(m.source, "nft list table inet story | grep -q 'counter packets [1-9]'")
	m.awaitOn(m.target, "ls "+m.store()+"/scratch-*/*")
	return release
}

func (m heldMove) holdRestore() (release func()) {
	release = m.stallTar(m.target)
	m.login(m.source)
	m.awaitOn(m.target, "pgrep -f '^/bin/sh /usr/sbin/tar --extract'")
	m.awaitPhase(m.target, lifecycle.Arriving)
	return release
}

func (m heldMove) holdRestoredUnclaimed() (release func()) {
	restore := m.holdRestore()
	release = m.stallConsul(m.target)
	restore()
	m.awaitPhase(m.target, lifecycle.Claiming)
	m.awaitFrozen(m.target, m.part)
	m.awaitRecord(model.PartWaiting, m.target)
	return release
}

// holdClaimedUnthawed makes the freezer's switch read-only. The agent keeps trying it.
func (m heldMove) holdClaimedUnthawed() (release func()) {
	claim := m.holdRestoredUnclaimed()
	freezer := "/sys/fs/cgroup" + strings.TrimPrefix(m.cgroup(m.target, m.part, "cgroup.freeze"), m.lab.CgroupDir(m.target))
	release = m.obstruct(m.target, "mount --bind --read-only "+freezer+" "+freezer, "umount --lazy "+freezer)
	claim()
	m.awaitRecord(model.PartRunning, m.target)
	m.awaitFrozen(m.target, m.part)
	return release
}

func (m heldMove) holdThawedWithImageLeft() (release func()) {
	restore := m.holdRestore()
	release = m.stallConsul(m.source)
	restore()
	m.awaitRecord(model.PartRunning, m.target)
	m.awaitProgress()
	m.root(m.source, "ls "+m.store()+"/*/pages-1.img")
	return release
}
