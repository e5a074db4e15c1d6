package agent

import (
	"slices"
	"testing"
)

func TestOnlyPagesThatAFileCanGiveBackAreLetGo(t *testing.T) {
	const smaps = `00400000-00e36000 r-xp 00000000 00:2f 77  /usr/sbin/lulld (deleted)
Rss:                9048 kB
Anonymous:             0 kB
VmFlags: rd ex mr mw me sd
00e36000-01000000 r--p 00a36000 00:2f 77  /usr/sbin/lulld (deleted)
Anonymous:             0 kB
01000000-01967000 r--p 00c00000 00:2f 77  /usr/sbin/lulld (deleted)
Anonymous:           412 kB
01967000-019de000 rw-p 01567000 00:2f 77  /usr/sbin/lulld (deleted)
Anonymous:             0 kB
7f000000-7f002000 r-xp 00000000 00:00 0   [vdso]
Anonymous:             0 kB
`
	if got, want := cleanSpans(smaps), []span{{0x400000, 0xe36000}, {0xe36000, 0x1000000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
	if err := unmapProgram(); err != nil {
		t.Error(err)
	}
}
