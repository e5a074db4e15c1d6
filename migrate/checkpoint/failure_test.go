package checkpoint

import (
	"strings"
	"testing"
)

func TestExplain(t *testing.T) {
	for _, c := range []struct {
		log, cause string
		passing    bool
	}{
		{"Error (criu/page-xfer.c:1): Unable to spice data: No space left on device\nError (criu/cr-dump.c:2): Dumping FAILED.", "the disk is full", false},
		{"Error (criu/sk-inet.c:185): inet: In-flight connection (l) for 1f", "a connection was being opened", true},
		{"Error (criu/cr-dump.c:1808): Timeout reached. Try to interrupt: 0", "a process was starting another", true},
		{"Error (criu/files-ext.c:98): Can't dump file 7 of that type [20666] (chr 195:255)", "it has a device open (195:255), such as a GPU", false},
		{"Error (criu/files-reg.c:2175): File home/a b/out.nc has bad size 9 (expect 8)", "the size of /home/a b/out.nc is not what it was", false},
		{"Error (criu/files-reg.c:2353): Can't open file home/in on restore: Permission denied", "cannot open /home/in: Permission denied", false},
		{"Warn (criu/a.c:1): No space left on device\nError (criu/b.c:2): odd\nError (criu/c.c:3): later", "CRIU says (criu/b.c:2): odd", false},
		{"", "CRIU failed and gave no reason", false},
	} {
		if got := explain("", c.log); got.Cause != c.cause || got.Passing != c.passing {
			t.Errorf("%q: got %q (passing %v), want %q (passing %v)", c.log, got.Cause, got.Passing, c.cause, c.passing)
		}
	}
}

func FuzzExplainGivesOneLine(f *testing.F) {
	f.Add("Error (a.c:1): x", "Error (b.c:2): File a has bad mode\nError (c.c:3): y")
	f.Fuzz(func(t *testing.T, message, log string) {
		if cause := explain(message, log).Cause; cause == "" || strings.Contains(cause, "\n") {
			t.Errorf("the cause is %q", cause)
		}
	})
}
