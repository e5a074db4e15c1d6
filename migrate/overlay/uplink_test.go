//go:build system

package overlay

import (
	"errors"
	"net"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

func TestAnAttemptToReachAServerThatIsOffEnds(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	runtime.LockOSThread() // the thread ends with the test, and the namespace with it
	must(unix.Unshare(unix.CLONE_NEWNET))
	namespace, err := os.Open("/proc/thread-self/ns/net")
	must(err)
	defer namespace.Close()
	silent, err := OpenUplink()
	must(err)
	defer silent.Close()
	network := Network{namespace}
	must(network.Create(1, 0, 1, Address(0)))
	device, err := netlink.LinkByName(uplink)
	must(err)
	index := device.Attrs().Index
	// A relay answers for the gateway, whatever lies beyond.
	must(netlink.NeighSet(&netlink.Neigh{LinkIndex: index, State: netlink.NUD_PERMANENT, IP: net.ParseIP(gateway), HardwareAddr: hardwareAddress(1)}))
	const patience = 300 * time.Millisecond
	must(replaceTable(uplinkTable(), nil))
	must(network.filterUplink(index, patience))

	began := time.Now()
	_, err = net.DialTimeout("tcp4", "192.0.2.1:27000", 30*time.Second)

	if took := time.Since(began); !errors.Is(err, unix.EHOSTUNREACH) || took < patience {
		t.Errorf("got %v after %v, want no route to host after %v", err, took, patience)
	}
}
