package api

import (
	"net"
	"path/filepath"
	"testing"
	"time"
)

func TestACallWaitsOnlyForAnAgentThatHasBeenHere(t *testing.T) {
	dir := t.TempDir()
	if _, err := dialAgent(t.Context(), filepath.Join(dir, "never", "s"), time.Hour); err == nil {
		t.Error("an agent that never ran was reached")
	}
	socket := filepath.Join(dir, "s")
	if _, err := dialAgent(t.Context(), socket, 2*busyPause); err == nil {
		t.Error("an agent that stays away was reached")
	}
	time.AfterFunc(2*busyPause, func() {
		if listener, err := net.Listen("unix", socket); err == nil {
			<-t.Context().Done()
			listener.Close()
		}
	})
	conn, err := dialAgent(t.Context(), socket, time.Minute)
	if err != nil {
		t.Fatalf("an agent that came back was not reached: %v", err)
	}
	conn.Close()
}
