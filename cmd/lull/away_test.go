//go:build linux

package main

import "testing"

func TestAwayAndDoctorRefuseBadUsage(t *testing.T) {
	sh := newShell(t)
	for line, remedy := range map[string]string{
		"away lunch": "like 90s, 2h", "away 2": "like 90s, 2h", "away 0": "lull away --end", "away 1h 2h": "at most one",
		"away --end 1h": "one or the other", "doctor --all desk1": "one or the other",
	} {
		sh.refuses(line, 2, remedy)
	}
	sh.start("here", "--ask").exits(1).says("not running").prints("press Enter")
}
