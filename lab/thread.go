package lab

import (
	"fmt"
	"runtime"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// onSpareThread runs f on a thread that ends with it, so that f may change its namespaces.
func onSpareThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			done <- f()
			return
		}
		// The main thread never ends, and would keep the namespaces. Hold it while another runs f.
		defer runtime.UnlockOSThread()
		done <- onSpareThread(f)
	}()
	return <-done
}

// inNetworkOf runs f in the network namespace of a process.
func inNetworkOf(pid int, f func() error) error {
	return onSpareThread(func() error {
		namespace, err := netns.GetFromPid(pid)
		if err != nil {
			return fmt.Errorf("cannot open the network of process %d: %w", pid, err)
		}
		defer namespace.Close()
		if err := netns.Set(namespace); err != nil {
			return err
		}
		return f()
	})
}
