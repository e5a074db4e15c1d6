package presence

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"math/bits"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// From linux/input.h and linux/input-event-codes.h.
const (
	// An event is two longs of time, then a type, a code and a value.
	eventTimeSize = 2 * unix.SizeofLong
	eventSize     = eventTimeSize + 8
	keyRepeat     = 2

	propAccelerometer = 6

	keyEsc, keyF12              = 1, 88
	firstButton, lastButton     = 0x100, 0x15f
	buttonLeft                  = 0x110
	buttonToolPen, buttonTouch  = 0x140, 0x14a
	relativeX, relativeWheelEnd = 0, 12
)

// A device is an input device that people touch. It is never grabbed.
type device struct {
	// fd is kept out of Go's poller, which would wake for each event of a moving mouse.
	fd int
	// pointer is whether its absolute axes follow a hand. A joystick's drift by themselves.
	pointer bool
}

// inputNodes lists the names of the event devices.
func (m machine) inputNodes() []string {
	names, _ := filepath.Glob(filepath.Join(m.dev, "input", "event*"))
	for i, path := range names {
		names[i] = filepath.Base(path)
	}
	return names
}

// openDevice returns nil for a device that people do not touch, or that has been unplugged.
func (m machine) openDevice(name string) (*device, error) {
	touched, pointer, err := classify(filepath.Join(m.inputClass, name, "device"))
	if err != nil || !touched {
		return nil, unlessUnplugged(err)
	}
	path := filepath.Join(m.dev, "input", name)
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, unlessUnplugged(fmt.Errorf("cannot open %s: %w", path, err))
	}
	return &device{fd: fd, pointer: pointer}, nil
}

func unlessUnplugged(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENODEV) || errors.Is(err, unix.ENXIO) {
		return nil
	}
	return err
}

// classify asks for typing keys, buttons or motion. That leaves out switches and sensors, and the
// firmware's hotkey devices, which also report such things as a monitor going to sleep.
func classify(dir string) (touched, pointer bool, err error) {
	properties, propertiesErr := readBitmap(filepath.Join(dir, "properties"))
	keys, keysErr := readBitmap(filepath.Join(dir, "capabilities", "key"))
	motion, motionErr := readBitmap(filepath.Join(dir, "capabilities", "rel"))
	if err := errors.Join(propertiesErr, keysErr, motionErr); err != nil || properties.Bit(propAccelerometer) == 1 {
		return false, false, err
	}
	touched = anyBit(keys, keyEsc, keyF12) || anyBit(keys, firstButton, lastButton) || anyBit(motion, relativeX, relativeWheelEnd)
	return touched, keys.Bit(buttonLeft)|keys.Bit(buttonToolPen)|keys.Bit(buttonTouch) == 1, nil
}

func readBitmap(path string) (*big.Int, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseBitmap(string(text))
}

// parseBitmap reads sysfs's form: words in hexadecimal, the highest first.
func parseBitmap(text string) (*big.Int, error) {
	bitmap := new(big.Int)
	for field := range strings.FieldsSeq(text) {
		word, err := strconv.ParseUint(field, 16, bits.UintSize)
		if err != nil {
			return nil, err
		}
		bitmap.Lsh(bitmap, bits.UintSize).Or(bitmap, new(big.Int).SetUint64(word))
	}
	return bitmap, nil
}

func anyBit(bitmap *big.Int, first, last int) bool {
	for bit := first; bit <= last; bit++ {
		if bitmap.Bit(bit) == 1 {
			return true
		}
	}
	return false
}

// drain reads the waiting events, and reports whether a person caused one and whether the device
// is still there. It never looks at which key was pressed, and wipes the buffer.
func (d *device) drain(buffer []byte) (touched, alive bool) {
	n, err := unix.Read(d.fd, buffer)
	if n <= 0 {
		return false, errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR)
	}
	defer clear(buffer[:n])
	for events := buffer[:n]; len(events) >= eventSize && !touched; events = events[eventSize:] {
		switch binary.NativeEndian.Uint16(events[eventTimeSize:]) {
		case unix.EV_KEY:
			// A book lying on the keyboard repeats for ever.
			touched = binary.NativeEndian.Uint32(events[eventTimeSize+4:]) != keyRepeat
		case unix.EV_REL:
			touched = true
		case unix.EV_ABS:
			touched = d.pointer
		}
	}
	return touched, true
}

func (d *device) close() { _ = unix.Close(d.fd) }
