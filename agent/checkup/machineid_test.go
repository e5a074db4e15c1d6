package checkup

import (
	"strings"
	"testing"
)

func TestAMachinesKeyTellsOnlyItsTwinsInOneCluster(t *testing.T) {
	const id = "0123456789abcdef0123456789abcdef"
	key := func(id, ca string) string { return MachineKey([]byte(id), []byte(ca)) }
	own := key(id+"\n", "ours")
	if own != key(id, "ours") || own == key(id, "theirs") || own == key("f"+id[1:], "ours") || strings.Contains(id, own) || key("\n", "ours") != "" {
		t.Errorf("the key is %q", own)
	}
}
