package podinit

import (
	"errors"
	"io"
	"net"
	"os"
	"os/signal"
	"syscall"
)

// SelfTestReadyPath appears once the self-test has something worth saving.
const SelfTestReadyPath = StatusDir + "/ready"

// selfTest leaves data unread in a TCP connection until SIGTERM, by when the agent has saved and
// restored it. It succeeds if the data is still there and the connection still works.
func selfTest() error {
	restored := make(chan os.Signal, 1)
	signal.Notify(restored, syscall.SIGTERM)
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	near, err := net.Dial("tcp4", listener.Addr().String())
	if err != nil {
		return err
	}
	far, err := listener.Accept()
	if err != nil {
		return err
	}
	if _, err := io.WriteString(near, "before "); err != nil {
		return err
	}
	if err := os.WriteFile(SelfTestReadyPath, nil, 0o600); err != nil {
		return err
	}
	<-restored
	if _, err := io.WriteString(near, "after"); err != nil {
		return err
	}
	near.Close()
	got, err := io.ReadAll(far)
	if err == nil && string(got) != "before after" {
		err = errors.New("the connection lost data")
	}
	return err
}
