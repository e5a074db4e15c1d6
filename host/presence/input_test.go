package presence

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"lull/model"
)

// hardware is a device's bitmaps, as sysfs shows them on a 64-bit machine.
type hardware struct{ properties, key, rel string }

func keyboard() hardware {
	return hardware{"0", "1000000000007 ff9f207ac14057ff febeffdfffefffff fffffffffffffffe", "0"}
}
func mouse() hardware    { return hardware{"0", "70000 0 0 0 0", "903"} }
func touchpad() hardware { return hardware{"5", "e520 10000 0 0 0 0", "0"} }
func gamepad() hardware  { return hardware{"0", "7cdb000000000000 0 0 0 0", "0"} }

func (h hardware) describe(t testing.TB, m machine, name string) {
	for file, bitmap := range map[string]string{"properties": h.properties, "capabilities/key": h.key, "capabilities/rel": h.rel} {
		write(t, filepath.Join(m.inputClass, name, "device", file), bitmap+"\n")
	}
}

// plug makes a FIFO that stands in for the device. Closing it unplugs it.
func (h hardware) plug(t testing.TB, m machine, name string) *os.File {
	h.describe(t, m, name)
	fifo := filepath.Join(t.TempDir(), name)
	must(t, unix.Mkfifo(fifo, 0o600))
	fd, err := unix.Open(fifo, unix.O_RDWR|unix.O_CLOEXEC, 0)
	must(t, err)
	events := os.NewFile(uintptr(fd), fifo)
	t.Cleanup(func() { _ = events.Close() })
	must(t, os.MkdirAll(filepath.Join(m.dev, "input"), 0o755))
	must(t, os.Link(fifo, filepath.Join(m.dev, "input", name)))
	return events
}

func send(t testing.TB, events *os.File, kind uint16, value uint32) {
	packet := make([]byte, 2*eventSize) // the event, then the EV_SYN that ends every packet
	binary.NativeEndian.PutUint16(packet[eventTimeSize:], kind)
	binary.NativeEndian.PutUint32(packet[eventTimeSize+4:], value)
	_, err := events.Write(packet)
	must(t, err)
}

func TestOnlyDevicesThatPeopleTouchAreOpened(t *testing.T) {
	for name, h := range map[string]hardware{
		"lid or jack switch":   {"0", "0", "0"},
		"accelerometer":        {"40", "1 0 0 0 0", "0"},
		"video bus":            {"0", "3e000b00000000 0 0 0", "0"},
		"power button":         {"0", "10000000000000 0", "0"},
		"hotkeys of a monitor": {"0", "c000000000000 0", "0"},
	} {
		t.Run(name, func(t *testing.T) {
			m := emptyMachine(t)
			h.plug(t, m, "event0")
			expectCheck(t, m.checkInput(), model.CheckWarning)
			keyboard().plug(t, m, "event1")
			expectCheck(t, m.checkInput(), model.CheckPassed)
		})
	}
}

func TestWhichEventsAreTouches(t *testing.T) {
	for name, c := range map[string]struct {
		hardware
		kind  uint16
		value uint32
		want  bool
	}{
		"key":            {keyboard(), unix.EV_KEY, 1, true},
		"held key":       {keyboard(), unix.EV_KEY, keyRepeat, false},
		"LED":            {keyboard(), unix.EV_LED, 1, false},
		"switch":         {keyboard(), unix.EV_SW, 1, false},
		"mouse":          {mouse(), unix.EV_REL, 2, true},
		"finger":         {touchpad(), unix.EV_ABS, 300, true},
		"drifting stick": {gamepad(), unix.EV_ABS, 3, false},
		"gamepad button": {gamepad(), unix.EV_KEY, 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			m := emptyMachine(t)
			send(t, c.plug(t, m, "event0"), c.kind, c.value)
			d, err := m.openDevice("event0")
			must(t, err)
			defer d.close()
			if touched, alive := d.drain(make([]byte, 8*eventSize)); touched != c.want || !alive {
				t.Errorf("touched is %v and alive is %v", touched, alive)
			}
		})
	}
}

func inputReports(t *testing.T, m machine) <-chan observation {
	return collect(t, func(ctx context.Context, report func(observation)) { m.watchInput(ctx, Config{}, report) })
}

func TestHotplug(t *testing.T) {
	m := emptyMachine(t)
	events := keyboard().plug(t, m, "event0")
	reports := inputReports(t, m)
	for range 3 {
		send(t, events, unix.EV_KEY, 1)
		if got := next(t, reports); got != (touch{}) {
			t.Fatalf("got %#v, want a touch", got)
		}
		// The next device takes the same name.
		must(t, os.Remove(filepath.Join(m.dev, "input", "event0")))
		must(t, events.Close())
		events = mouse().plug(t, m, "event0")
	}
}

func TestKeyboardThatCannotBeOpened(t *testing.T) {
	m := emptyMachine(t)
	keyboard().describe(t, m, "event0")
	node := filepath.Join(m.dev, "input", "event0")
	must(t, os.Mkdir(filepath.Dir(node), 0o755))
	must(t, os.Symlink(node, node)) // refuses root too
	expectCheck(t, m.checkInput(), model.CheckFailed)
	reports := inputReports(t, m)
	if got := next(t, reports); got != (sight{inputSource, true}) {
		t.Fatalf("got %#v, want doubt", got)
	}
	must(t, os.Remove(node))
	keyboard().plug(t, m, "event0")
	if got := next(t, reports); got != (sight{inputSource, false}) {
		t.Fatalf("got %#v, want an end to the doubt", got)
	}
}

func FuzzBitmap(f *testing.F) {
	f.Add(keyboard().key, uint32(1))
	f.Fuzz(func(t *testing.T, text string, lowest uint32) {
		if bitmap, err := parseBitmap(fmt.Sprintf("%s %x\n", text, lowest)); err == nil && bitmap.Bit(0) != uint(lowest&1) {
			t.Errorf("the last word is not the lowest in %x", bitmap)
		}
	})
}
