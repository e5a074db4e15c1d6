package main

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// An inbox carries work from other goroutines to the loop, which sleeps in poll.
type inbox struct {
	bell  int
	posts chan func()
}

func newInbox() (inbox, error) {
	bell, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	return inbox{bell, make(chan func(), 16)}, err
}

func (i inbox) post(work func()) {
	i.posts <- work
	_, _ = unix.Write(i.bell, binary.NativeEndian.AppendUint64(nil, 1)) // it fails only on overflow
}

func (i inbox) empty() {
	var rings [8]byte
	_, _ = unix.Read(i.bell, rings[:]) // only to clear it
	for len(i.posts) > 0 {
		(<-i.posts)()
	}
}
