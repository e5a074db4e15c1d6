//go:build system

package e2e

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/lab/supplies"
	"lull/model"
)

const bmcPassword = "open-sesame"

// A card stands in for the hardware that wakes a suspended desk.
type card struct {
	deaf  atomic.Bool
	wakes atomic.Int32
}

// suspendable lets a desk's real logind suspend it. The kernel is everyone's, so both its switch and
// the program that throws it are stood in for. The desk resumes when a magic packet for its own
// hardware address arrives on the lab's network.
func (s *story) suspendable(desk string) *card {
	const override = "/run/systemd/system/systemd-suspend.service.d"
	s.undo(desk, "umount /sys/power; rmdir /sys/power; mount -o remount,ro /sys; rm -r "+override+"; systemctl daemon-reload")
	s.root(desk, `[ "$(stat -fc %T /sys)" = tmpfs ]; mount -o remount,rw /sys; mkdir /sys/power
		mount -t tmpfs tmpfs /sys/power; echo mem >/sys/power/state; echo '[deep]' >/sys/power/mem_sleep
		mkdir -p `+override+`
		printf '[Service]\nExecStart=\nExecStart=sh -c "touch /run/suspended; while test -e /run/suspended; do sleep 0.1; done"\n' >`+override+`/story.conf
		systemctl daemon-reload`)
	address, err := net.ParseMAC(s.root(desk, "cat /sys/class/net/eth0/address"))
	s.must(err)
	magic := []byte("\xff\xff\xff\xff\xff\xff" + strings.Repeat(string(address), 16))
	root, err := s.lab.RootDir(desk)
	s.must(err)
	var socket net.PacketConn
	s.must(s.lab.InNetwork(desk, func() (err error) {
		socket, err = net.ListenPacket("udp4", ":9")
		return err
	}))
	c := new(card)
	var listening sync.WaitGroup
	listening.Go(func() {
		for packet := make([]byte, 1500); ; {
			size, _, err := socket.ReadFrom(packet)
			if err != nil {
				return
			}
			if bytes.Contains(packet[:size], magic) && !c.deaf.Load() && os.Remove(filepath.Join(root, "run/suspended")) == nil {
				c.wakes.Add(1)
			}
		}
	})
	s.Cleanup(func() {
		socket.Close()
		listening.Wait()
	})
	return c
}

// simulateBMC runs one on the head's address, and gives the head ipmitool. It notes a power-on in /run/bmc/on.
func (s *story) simulateBMC() {
	unpacked, err := s.lab.Unpack(s.ctx, supplies.IPMI()...)
	s.must(err)
	s.undo(lab.Head, "rm -rf /run/bmc /etc/lull/bmc /usr/local/bin/ipmitool; systemctl stop bmc")
	s.root(lab.Head, `libraries=$(echo `+unpacked+`/usr/lib/*-linux-gnu)
		printf '#!/bin/sh\necho "$@" >>/run/bmc/arguments\nLD_LIBRARY_PATH=%s exec %s "$@"\n' $libraries `+unpacked+`/usr/bin/ipmitool >/usr/local/bin/ipmitool
		mkdir /run/bmc /etc/lull/bmc; cd /run/bmc
		cat >chassis <<-'EOF'
		#!/bin/sh
		case "$*" in "get power") echo power:0;; "set power 1") touch /run/bmc/on;; esac
		EOF
		cat >lan.conf <<-EOF
		name "desk"
		set_working_mc 0x20
		startlan 1
		addr `+s.lab.Address(lab.Head).String()+` 623
		priv_limit admin
		allowed_auths_operator md5
		guid 000102030405060708090a0b0c0d0e0f
		endlan
		chassis_control "/run/bmc/chassis"
		user 2 true "lull" "`+bmcPassword+`" operator 10 md5
		EOF
		printf 'mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 1 1 1 0x9f 1 1\nmc_enable 0x20\n' >commands
		chmod +x chassis /usr/local/bin/ipmitool
		systemd-run --quiet --collect --unit bmc --setenv LD_LIBRARY_PATH=$libraries `+unpacked+`/usr/bin/ipmi_sim -n -s /run/bmc -c /run/bmc/lan.conf -f /run/bmc/commands`)
	s.awaitOn(lab.Head, "ss -Hlun sport 623 | grep -q .")
}

// bootByBMC is the wire from the BMC to the desk's power supply.
func (s *story) bootByBMC(desk string) {
	s.Helper()
	s.awaitOn(lab.Head, "rm /run/bmc/on")
	s.must(s.lab.Boot(s.ctx, desk))
	s.root(lab.Head, "rm -f /run/bmc/on")
}

func (s *story) awaitPowerOff(desk string) {
	s.Helper()
	s.eventually(desk+" to power off", func() error {
		if s.lab.IsUp(desk) {
			return fmt.Errorf("it is up:\n%s", s.root(lab.Head, "lull power"))
		}
		return nil
	})
	s.awaitHost(desk, model.HostAsleep, "woken by IPMI")
}

func (s *story) awaitSuspend(desk string) {
	s.Helper()
	s.awaitOn(desk, "test -e /run/suspended")
	s.awaitHost(desk, model.HostAsleep, "woken by Wake-on-LAN")
}

func (s *story) awaitKeptAwake(desk, reason string) {
	s.Helper()
	s.eventually(desk+" to stay awake", func() error {
		var hosts []api.Power
		err := s.report(&hosts, "power")
		if err == nil && !slices.ContainsFunc(hosts, func(h api.Power) bool {
			return h.Name == desk && h.State == model.HostFree && strings.Contains(h.Reason, reason)
		}) {
			err = fmt.Errorf("no %q in %+v", reason, hosts)
		}
		return err
	})
}

func TestIdleDesksSleepAndAreWokenForJobsAndRoles(t *testing.T) {
	s := beginRollout(t)
	const byLAN, byIPMI, occupied, unwakeable = "desk1", "desk2", "desk3", "desk4"
	const sleepy = "sleep_after: 1s\nlabels: {room: dormitory}\n"
	s.simulateBMC()
	card := s.suspendable(byLAN)
	s.login(occupied)
	s.restartWith(occupied, "sleep_after: 1s\nsleep_by: poweroff\ntrust_wake_on_lan: true\nidle_after: 1s")
	s.restartWith(unwakeable, "sleep_after: 1s\nsleep_by: poweroff")
	s.restartWith(byLAN, sleepy+"trust_wake_on_lan: true")
	s.restartWith(byIPMI, sleepy+"bmc: lull@"+s.lab.Address(lab.Head).String())
	s.bootLater(byIPMI)
	s.Cleanup(func() {
		// Each would fall asleep again before its settings were undone.
		s.root(byLAN, ": >/etc/lull/conf.d/story.yaml; systemctl restart lull; rm -f /run/suspended")
		s.root(lab.Head, "rm -f /etc/lull/bmc/*")
	})

	s.awaitSuspend(byLAN)
	s.awaitKeptAwake(occupied, "someone is logged in")
	s.awaitKeptAwake(unwakeable, "the driver of eth0 offers no Wake-on-LAN")
	s.awaitKeptAwake(byIPMI, "there is no password for the BMC; put it in /etc/lull/bmc/desk2")
	s.contains(s.root(unwakeable, "lull doctor"), "it stays awake: the driver of eth0 offers no Wake-on-LAN; turn it on")
	s.refused(lab.Root, lab.Head, "lull power sleep "+occupied, 1, "someone is logged in")
	s.refused(lab.Modeller, lab.Head, "lull power wake "+byLAN, 1, "for admins")
	s.root(lab.Head, "umask 077; echo wrong >/etc/lull/bmc/"+byIPMI)
	s.refused(lab.Root, lab.Head, "lull power sleep "+byIPMI, 1, "check its address, user and password")
	s.root(lab.Head, "echo '"+bmcPassword+"' >/etc/lull/bmc/"+byIPMI+"; lull power sleep "+byIPMI)
	s.awaitPowerOff(byIPMI)

	s.equal("wakings before there was work", card.wakes.Load(), 0)
	pair := s.script(waitToGo, "--ranks", "2", "--hosts", "2", "--needs", `"dormitory" in tags`)
	s.bootByBMC(byIPMI)
	s.equal("the job's hosts", slices.Sorted(slices.Values(pair.hosts())), []string{byLAN, byIPMI})
	s.equal("wakings for the job", card.wakes.Load(), 1)
	s.write("go", "")
	pair.awaitState(model.JobDone)
	s.awaitSuspend(byLAN)
	s.awaitPowerOff(byIPMI)

	s.undo(byLAN, "rm -f /etc/woken")
	s.push(`- {file: /etc/woken, content: "yes", when: name == "` + byLAN + `" && labels.room == "dormitory"}`)
	s.awaitCurrent(byLAN)
	s.awaitHost(byIPMI, model.HostAsleep, "it is being woken for revision")
	s.equal("the role's file", s.root(byLAN, "cat /etc/woken"), "yes")
	s.equal("wakings for the job and the revision", card.wakes.Load(), 2)

	s.awaitSuspend(byLAN)
	s.equal("output of a command", strings.Contains(s.root(lab.Head, `lull each --wait --needs 'name == "`+byLAN+`"' -- echo good morning`), "good morning"), true)
	s.awaitSuspend(byLAN)

	s.equal("whether the occupied desk and the one that cannot be woken are up", s.lab.IsUp(occupied) && s.lab.IsUp(unwakeable), true)
	s.equal("command lines with the password", s.root(lab.Head, "test -s /run/bmc/arguments; grep -c sesame /run/bmc/arguments || :"), "0")
}

func TestADeskThatDoesNotWakeIsDownAndItsJobGoesElsewhere(t *testing.T) {
	s := begin(t)
	const deaf, sound = "desk1", "desk2"
	const sleepy = "sleep_after: 1h\ntrust_wake_on_lan: true\n"
	s.suspendable(deaf).deaf.Store(true)
	s.suspendable(sound)
	s.restartWith(deaf, sleepy+"wake_within: 1s\nlabels: {room: dormitory, bed: best}")
	s.restartWith(sound, sleepy+"labels: {room: dormitory}")
	s.undo(deaf, "rm -f /run/suspended")
	s.undo(sound, "rm -f /run/suspended")
	for _, desk := range []string{deaf, sound} {
		s.awaitKeptAwake(desk, "it sleeps once")
		s.awaitOn(lab.Head, "lull power sleep "+desk)
		s.awaitSuspend(desk)
	}

	serial := s.script(waitToGo, "--needs", `labels.room == "dormitory"`, "--prefers", `labels.bed == "best"`)
	s.awaitHost(deaf, model.HostDown, "it did not wake by Wake-on-LAN")
	s.equal("the job's host", serial.hosts(), []string{sound})
	s.refused(lab.Root, lab.Head, "lull power sleep "+sound, 1, "it is working")
	s.write("go", "")
	serial.awaitState(model.JobDone)

	// An admin can try again, and this time someone presses the button.
	s.contains(s.root(lab.Head, "lull power wake "+deaf), "it is being woken for root")
	s.root(deaf, "rm /run/suspended")
	s.awaitHost(deaf, model.HostFree, "")
}

func TestAHostsFactsAreMeasuredOnceAndShown(t *testing.T) {
	s := begin(t)
	const desk = "desk3"
	var shown []api.Host
	s.eventually("the speed", func() error {
		if err := s.report(&shown, "hosts", desk); err != nil || shown[0].Facts["speed"] != 0.0 {
			return err
		}
		return fmt.Errorf("the facts are %v", shown[0].Facts)
	})
	const stored = "stat -c %y /var/lib/lull/speed.json; cat /run/lull/idleness.json"
	s.awaitOn(desk, "test -e /var/lib/lull/speed.json")
	before := s.root(desk, stored)
	s.configure("labels: {room: b12}", desk)
	s.equal("what a restart left of the speed and the idle time", s.root(desk, stored), before)
	// A virtual cable says that it carries 10 Gbit/s.
	const wanted = `"b12" in tags && link == 10000 && sockets >= 1 && threads >= cores && speed > 0 && mem_available > 0 && mem_available < mem && disk > 0`
	s.awaitOn(lab.Head, "lull hosts --needs '"+wanted+"' | grep "+desk)
	s.contains(strings.Join(strings.Fields(s.run("lull", "hosts", desk)), " "), "labels.room b12", "link 10000", fmt.Sprint("speed ", shown[0].Facts["speed"]))
}
