package cpu

import (
	"strings"
	"testing"
)

func TestDamagedTextIsNotRead(t *testing.T) {
	_, cpus := realCPUs(t)
	for _, damage := range [][2]string{
		{"GenuineIntel", ""}, {" 7c=0", ""}, {"7b=129", "7b="}, {"7b=129", "7b=100000000"}, {"xsave=", ""},
		{"2@", "32@"}, {"2@", "1@"}, {"@576", "@-1"}, {"+256", "+0"}, {"+256", ""},
		{"+256", "+256,"}, {"+256", "+256,2@576+256"}, {"+256", "+256 more=1"},
	} {
		text := strings.Replace(cpus["haswell"], damage[0], damage[1], 1)
		if _, ok := parse(text); ok {
			t.Errorf("read %q", text)
		}
	}
}

func TestEveryFeatureOfARealCPUHasAName(t *testing.T) {
	_, cpus := realCPUs(t)
	for generation, text := range cpus {
		d, ok := parse(text)
		if !ok || format(d) != text {
			t.Errorf("%s was read as %s", text, format(d))
		}
		for word, set := range d.features {
			for bit := range 32 {
				if name := featureName(word, bit); set&(1<<bit) != 0 && strings.HasPrefix(name, "feature") {
					t.Errorf("%s has %s", generation, name)
				}
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	_, cpus := realCPUs(f)
	for _, text := range cpus {
		f.Add(text)
	}
	f.Add("x86-64-cf89959a24f4")
	f.Fuzz(func(t *testing.T, text string) {
		d, ok := parse(text)
		if again, _ := parse(format(d)); ok && again != d {
			t.Errorf("read as %+v, and then as %+v", d, again)
		}
		for _, level := range []string{"", v2, v3} {
			to, from := Obstacle(cpus["haswell"], text, level), Obstacle(text, cpus["haswell"], level)
			if !ok && (to == "" || from == "" && text != "") {
				t.Errorf("unreadable text is compatible under %q", level)
			}
		}
	})
}
