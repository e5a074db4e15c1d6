package resource

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const sampleStatus = `Package: dpkg
Status: install ok installed
Architecture: arm64
Description: a line
 Package: that is only description

Package: mawk
Status: hold ok installed
Architecture: arm64
Version: 1.3-1
Provides: awk, c:any (= 1)

Package: libc6
Status: install ok installed
Architecture: armhf

Package: exim
Status: deinstall ok config-files
Architecture: all
Provides: mta
`

func TestDpkgStatus(t *testing.T) {
	status, err := parseStatus(strings.NewReader(sampleStatus))
	mawk, exim := status.packages[status.keyOf("mawk:arm64")], status.packages["exim"]
	got := fmt.Sprint(err, mawk.held(), mawk.version, status.provided, exim.hasFiles(), exim.known(), status.packages["libc6"].known(), status.packages["libc6:armhf"].configured())
	if want := "<nil> true1.3-1map[awk:true c:true mta:false] false true false true"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAVersionMatchesWholeOrUpstream(t *testing.T) {
	have := []string{"1.1", "1.10", "1.10-2", "2:1.10-1+b1", "1.10.1-1", "1.100"}
	for want, matching := range map[string]string{"1.10": "[1.10 1.10-2 2:1.10-1+b1]", "1.10-2": "[1.10-2]", "2:1.10": "[2:1.10-1+b1]", "1.10.*": "[1.10.1-1]"} {
		p := Package{Version: want}
		if got := fmt.Sprint(slices.DeleteFunc(slices.Clone(have), func(v string) bool { return !p.accepts(v) })); got != matching {
			t.Errorf("%s: got %s, want %s", want, got, matching)
		}
	}
}

func TestSchedules(t *testing.T) {
	for text, want := range map[string]bool{
		"30 2 * * mon-fri": true, "*/5 0-23/2 1,15 jan 7": true, "@reboot": true,
		"* * * *": false, "60 * * * *": false, "* * 0 * *": false, "*/0 * * * *": false, "* * * * monday": false, "@often": false, "0 22-2 * * *": false, "1,,2 * * * *": false,
	} {
		if isSchedule(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func FuzzAptOutput(f *testing.F) {
	f.Add(sampleStatus)
	f.Add("vim:\n  Candidate: 2\n  Version table:\n *** 2 500\n        500 file:/debs ./ Packages\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, known := range parsePolicies(text) {
			if slices.Contains(known.versions, "") {
				t.Errorf("an empty version in %q", text)
			}
		}
		if status, _ := parseStatus(strings.NewReader(text)); len(status.packages) > strings.Count(text, "\n")+2 {
			t.Errorf("more packages than lines in %q", text)
		}
	})
}

func FuzzEditingALineSettles(f *testing.F) {
	f.Add("a\n#Port 1\nPort 2", "Port 3", "^#?Port", "")
	f.Add("# BEGIN lull: x\n# END lull: x", "", "", "a\nb")
	f.Fuzz(func(t *testing.T, before, text, match, block string) {
		l := Line{Name: "x", Text: text, Match: match, Block: block}
		once, err := []string(nil), error(nil)
		if l.Check(Sources{}) == nil {
			once, err = l.edit(strings.Split(before, "\n"))
		}
		if once == nil || err != nil {
			return
		}
		if twice, err := l.edit(once); err != nil || !slices.Equal(once, twice) {
			t.Errorf("once %q, twice %q, %v", once, twice, err)
		}
	})
}
