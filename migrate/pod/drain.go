package pod

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"
)

// A delayed acknowledgement takes 40 ms. Data that is out for longer has no one to answer it.
const drainTime = 100 * time.Millisecond

// Drain waits a moment for a frozen pod's packets to be acknowledged. One that is not would be
// resent at ever longer intervals, and the job would go on only at the next of them.
func (p Pod) Drain(ctx context.Context) {
	pid, err := p.Init()
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, drainTime)
	defer cancel()
	_ = Await(ctx, "the wire to drain", func() (bool, error) {
		sockets, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", pid))
		for line := range strings.Lines(string(sockets)) {
			const timerField, retransmitTimer = 5, "01:"
			if fields := strings.Fields(line); len(fields) > timerField && strings.HasPrefix(fields[timerField], retransmitTimer) {
				return false, nil
			}
		}
		return true, err
	})
}
