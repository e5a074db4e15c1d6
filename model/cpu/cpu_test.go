package cpu

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// realCPUs returns the generations' names, oldest first for each maker, and their descriptions.
func realCPUs(t testing.TB) (names []string, cpus map[string]string) {
	file, err := os.ReadFile("testdata/cpus.txt")
	if err != nil {
		t.Fatal(err)
	}
	_, lines, _ := strings.Cut(string(file), "\n\n")
	cpus = map[string]string{}
	for line := range strings.Lines(lines) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		names, cpus[name] = append(names, name), text
	}
	return names, cpus
}

func TestWhoCanMoveWhere(t *testing.T) {
	// From the row to the column, with the columns in the order of the rows:
	//   D  by default, and under each level that the target meets
	//   3  under either level    2  under x86-64-v2 only    .  never
	// A job of a level cannot start on a CPU below it, so those rows do not ask.
	const table = `
core2          D D D D D D D D D D D D D  . . . . . . .
nehalem        . D D D D D D D D D D D D  . 2 2 2 2 2 2
westmere       . 2 D D D D D D D D D D D  . 2 2 2 2 2 2
sandybridge    . . . D D 2 2 2 2 2 D D 2  . 2 2 2 2 2 2
haswell        . . . 2 D 3 3 3 3 3 D D 3  . 2 3 3 3 3 3
skylake        . . . 2 2 D D D D 3 3 3 3  . 2 2 2 3 3 3
skylake-tsx    . . . 2 2 3 D 3 3 3 3 3 3  . 2 2 2 3 3 3
coffeelake     . . . 2 2 D D D D 3 3 3 3  . 2 2 2 3 3 3
cometlake      . . . 2 2 2 2 2 D 3 3 3 3  . 2 2 2 2 2 2
rocketlake     . . . 2 2 2 2 2 3 D 3 3 3  . 2 2 2 2 2 2
alderlake      . . . 2 2 2 2 2 3 3 D D 3  . 2 2 2 2 2 2
arrowlake      . . . 2 2 2 2 2 3 3 3 D 3  . 2 2 2 2 2 2
sapphirerapids . . . 2 2 2 2 2 2 2 2 2 D  . 2 2 2 2 2 2
k10            . . . . . . . . . . . . .  D . . . . . .
bulldozer      . . . 2 2 2 2 2 2 2 2 2 2  . D 2 2 2 2 2
zen1           . . . 2 3 3 3 3 3 3 3 3 3  . 2 D D D 3 3
zen2           . . . 2 3 3 3 3 3 3 3 3 3  . 2 3 D D 3 3
zen3           . . . 2 2 2 2 2 . . . . .  . 2 2 2 D 3 3
zen4           . . . 2 2 2 2 2 . . . . .  . 2 2 2 3 D D
zen5           . . . 2 2 2 2 2 . . . . .  . 2 2 2 3 3 D`
	names, cpus := realCPUs(t)
	rows := strings.Split(table, "\n")[1:]
	if len(rows) != len(names) {
		t.Fatalf("%d rows for %d CPUs", len(rows), len(names))
	}
	for row, from := range names {
		got := []string{from}
		for _, to := range names {
			under := func(level string) bool {
				return Obstacle("", cpus[from], level) == "" && Obstacle(cpus[from], cpus[to], level) == ""
			}
			switch {
			case under(""):
				got = append(got, "D")
			case under(v3) && under(v2):
				got = append(got, "3")
			case under(v3):
				got = append(got, "only-3")
			case under(v2):
				got = append(got, "2")
			default:
				got = append(got, ".")
			}
		}
		if want := strings.Fields(rows[row]); !slices.Equal(got, want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	}
}

func TestObstacleGivesTheReason(t *testing.T) {
	_, cpus := realCPUs(t)
	cpus["noavx"] = strings.TrimSuffix(cpus["haswell"], "2@576+256")
	cpus["moved-pku"] = strings.Replace(cpus["zen3"], "9@2432", "9@2688", 1)
	cpus["nopku"] = strings.TrimSuffix(cpus["rocketlake"], ",9@2688+8")
	cpus["huge"] = cpus["alderlake"] + ",20@2752+4096"
	cpus["unnamed"] = strings.Replace(cpus["haswell"], "7d=0", "7d=80000000", 1)
	cpus["version2"] = strings.Replace(cpus["haswell"], "x86-64/1", "x86-64/2", 1)
	cpus["a"], cpus["b"] = "made-up", "also made up"
	for _, c := range []struct{ from, to, level, want string }{
		{"haswell", "sandybridge", "", "its CPU lacks avx2"},
		{"zen4", "zen3", "", "its CPU lacks avx512f"},
		{"skylake-tsx", "skylake", "", "its CPU lacks rtm"},
		{"k10", "zen1", "", "its CPU lacks 3dnowext"},
		{"unnamed", "haswell", "", "its CPU lacks feature 7d=80000000"},
		{"haswell", "zen1", "", "its CPU is of another make"},
		{"haswell", "skylake", "", "its CPU has extra mpx registers"},
		{"zen3", "zen4", "", "its CPU has extra avx512 registers"},
		{"skylake", "alderlake", "", "its CPU lacks mpx registers"},
		{"zen3", "moved-pku", "", "its CPU saves pku registers elsewhere"},
		{"nehalem", "huge", "", "its CPU needs larger signal stacks"},
		{"alderlake", "huge", v2, "its CPU needs larger signal stacks"},
		{"haswell", "westmere", v2, "its CPU lacks xsave"},
		{"haswell", "sandybridge", v3, "its CPU lacks avx2"},
		{"alderlake", "haswell", v3, "its CPU saves fewer registers"},
		{"zen3", "alderlake", v2, "its CPU saves pku registers elsewhere"},
		{"zen3", "nopku", v2, "its CPU lacks pku registers"},

		{"", "core2", "", ""},
		{"", "core2", v2, "its CPU lacks sse4_2"},
		{"", "nehalem", v2, ""},
		{"", "bulldozer", v3, "its CPU lacks avx2"},
		{"", "noavx", v3, "its kernel has turned avx off"},
		{"", "zen1", v3, ""},
		{"", "zen5", "x86-64-v4", "CPU level x86-64-v4 is unknown to this release"},

		{"", "", v3, ""},
		{"a", "a", v3, ""},
		{"", "a", "", ""},
		{"", "a", v2, "its CPU cannot be compared"},
		{"a", "b", "", "its CPU cannot be compared"},
		{"a", "haswell", v2, "its CPU cannot be compared"},
		{"haswell", "", "", "its CPU cannot be compared"},
		{"haswell", "version2", "", "its CPU cannot be compared"},
	} {
		if got := Obstacle(cpus[c.from], cpus[c.to], c.level); got != c.want {
			t.Errorf("%q to %q under %q: got %q, want %q", c.from, c.to, c.level, got, c.want)
		}
	}
}

// forAllLabs checks a property on labs of real CPUs, some with a feature or a kind of register
// switched off, as by microcode, a hypervisor or a kernel option.
func forAllLabs(t *testing.T, property func(t *rapid.T, lab []string)) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
	names, cpus := realCPUs(t)
	host := rapid.Custom(func(t *rapid.T) string {
		d, _ := parse(cpus[rapid.SampledFrom(names).Draw(t, "generation")])
		if word, bit := rapid.IntRange(0, wordCount-1).Draw(t, "word"), rapid.IntRange(0, 31).Draw(t, "bit"); rapid.Bool().Draw(t, "hide") {
			d.features[word] &^= 1 << bit
		}
		for _, component := range rapid.SampledFrom([][]int{nil, {pkruState}, {3, 4}, {5, 6, 7}, {17, tileState}}).Draw(t, "off") {
			d.xsave[component] = place{}
		}
		if !d.usesXSAVE() {
			d.xsave = [32]place{}
		}
		return format(d)
	})
	rapid.Check(t, func(t *rapid.T) { property(t, rapid.SliceOfN(host, 12, 12).Draw(t, "lab")) })
}

func format(d description) string {
	text := "x86-64/1 " + d.vendor
	for i, label := range wordLabels() {
		text += fmt.Sprintf(" %s%x", label, d.features[i])
	}
	var components []string
	for component, p := range d.xsave {
		if d.has(component) {
			components = append(components, fmt.Sprintf("%d@%d+%d", component, p.offset, p.size))
		}
	}
	return text + " xsave=" + strings.Join(components, ",")
}

func TestAPartCanMoveToATwin(t *testing.T) {
	forAllLabs(t, func(t *rapid.T, lab []string) {
		for _, host := range lab {
			// Another spelling, so that the rule answers and not the test for equal text.
			twin := strings.Replace(host, " 1c=", " 1c=0", 1)
			for _, level := range []string{"", v2, v3} {
				if got, start := Obstacle(host, twin, level), Obstacle("", host, level); got != start {
					t.Fatalf("%s under %q: %q, but at the start %q", host, level, got, start)
				}
			}
		}
	})
}

// An image names only the last host, while the program still relies on what the first one had.
func TestTwoMovesReachNothingThatOneCannot(t *testing.T) {
	forAllLabs(t, func(t *rapid.T, lab []string) {
		for _, level := range []string{"", v2, v3} {
			for _, a := range lab {
				for _, b := range lab {
					if Obstacle("", a, level) != "" || Obstacle(a, b, level) != "" {
						continue
					}
					for _, c := range lab {
						direct := Obstacle(a, c, level)
						// Under v2, PKRU's place matters only to a signal handler that is running,
						// and to close this gap would bar every move to an older CPU.
						if level == v2 && strings.Contains(direct, "pku registers") {
							continue
						}
						if direct != "" && Obstacle(b, c, level) == "" {
							t.Fatalf("under %q, %s\nreaches %s\nby %s\nthough %s", level, a, c, b, direct)
						}
					}
				}
			}
		}
	})
}

func TestALevelNeverNarrowsTheHostsThatMeetIt(t *testing.T) {
	forAllLabs(t, func(t *rapid.T, lab []string) {
		for _, from := range lab {
			for _, to := range lab {
				for _, step := range [][2]string{{"", v2}, {"", v3}, {v3, v2}} {
					narrow, wide := step[0], step[1]
					if Obstacle(from, to, narrow) == "" && Obstacle("", to, wide) == "" && Obstacle(from, to, wide) != "" {
						t.Fatalf("%s\nreaches %s\nunder %q but not %q", from, to, narrow, wide)
					}
				}
			}
		}
	})
}

func BenchmarkObstacle(b *testing.B) {
	_, cpus := realCPUs(b)
	for _, c := range [][3]string{{"zen4", "zen4", ""}, {"zen4", "zen5", ""}, {"rocketlake", "haswell", ""}, {"rocketlake", "alderlake", v3}} {
		b.Run(strings.Join(c[:], ","), func(b *testing.B) {
			from, to := cpus[c[0]], strings.Clone(cpus[c[1]])
			b.ReportAllocs()
			for b.Loop() {
				Obstacle(from, to, c[2])
			}
		})
	}
}
