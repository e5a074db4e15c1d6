package pod

import (
	"strings"
	"testing"

	"lull/model"
)

func TestExcessRights(t *testing.T) {
	const status = "Name:\twave\nUid:\t1000\t1000\t1000\t1000\nGid:\t100\t100\t100\t100\nGroups:\t20 100 \n" +
		"CapInh:\t0000000000000000\nCapPrm:\t0000000000000000\nCapEff:\t0000000000000000\n" +
		"CapBnd:\t000001ffffffffff\nCapAmb:\t0000000000000000\nNoNewPrivs:\t1\n"
	owner := model.Owner{UID: 1000, GID: 100, Groups: []uint32{20, 100}}
	for _, c := range []struct{ old, changed, want string }{
		{"", "", ""},
		{"20 100 ", "", ""},
		{"1000\nGid", "0\nGid", "Uid: 1000 1000 1000 0"},
		{"Gid:\t100", "Gid:\t20", "Gid: 20 100 100 100"},
		{"20 100", "20 27 100", "Groups: 20 27 100"},
		{"CapPrm:\t0000000000000000", "CapPrm:\t0000000000200000", "CapPrm: 0000000000200000"},
		{"CapAmb:\t0000000000000000", "CapAmb:\t000000000000000a", "CapAmb: 000000000000000a"},
		{"NoNewPrivs:\t1", "NoNewPrivs:\t0", "NoNewPrivs: 0"},
		{"NoNewPrivs:\t1\n", "", "no NoNewPrivs"},
	} {
		if got := excessRights(strings.Replace(status, c.old, c.changed, 1), owner); got != c.want {
			t.Errorf("with %q: got %q, want %q", c.changed, got, c.want)
		}
	}
}
