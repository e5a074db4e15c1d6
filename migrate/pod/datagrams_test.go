//go:build system

package pod

import (
	"bufio"
	"fmt"
	"os/exec"
	"testing"
)

func TestADatagramIsSeenUntilItIsRead(t *testing.T) {
	// With one port to choose from, the socket connects to itself.
	cmd := exec.CommandContext(t.Context(), "unshare", "--net", "bash", "-ec", `
		ip link set lo up; echo 40000 40000 >/proc/sys/net/ipv4/ip_local_port_range
		exec 3<>/dev/udp/127.0.0.1/40000; echo opened; read
		printf x >&3; until read -t 0 <&3; do :; done; echo sent; read
		read -N 1 <&3; echo read; read`)
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(output); lines.Scan(); fmt.Fprintln(input) {
		if got := hasUnreadDatagrams(cmd.Process.Pid); got != (lines.Text() == "sent") {
			t.Errorf("once it has %s, the answer is %t", lines.Text(), got)
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}
