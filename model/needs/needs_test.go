package needs

import (
	"strings"
	"testing"

	"lull/model"
)

func desk() model.Host {
	return model.Host{
		Name: "b12-8G", Roles: []string{"base", "ocean"}, Labels: map[string]string{"room": "b12"},
		Facts: model.Facts{Cores: 4, MemBytes: 7700 << 20, CPUFlags: []string{"sse2", "avx2"}, OS: model.OS{Codename: "trixie"}},
	}
}

func TestExpressions(t *testing.T) {
	for text, want := range map[string]bool{
		``: true,
		`mem >= 8G && "avx2" in cpu.flags && "ocean" in roles`: true,
		`mem > 8GiB`:                            false,
		`mem >= 7.5gb and cores == 4`:           true,
		`name == "b12-8G" && name != 'x 8G'`:    true,
		`name startsWith "b12-"`:                true,
		`name matches "^desk[0-9]+$"`:           false,
		`labels.room == "b12"`:                  true,
		`labels.rack == "4" || "gpu" in roles`:  false,
		`"gpu" not in roles`:                    true,
		`os.codename in ["bookworm", "trixie"]`: true,
	} {
		e, err := Parse(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := e.MetBy(desk()); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestMistakesNameTheirRemedy(t *testing.T) {
	for text, want := range map[string]string{
		`core > 2`:                 `did you mean "cores"`,
		`"avx2" in cpu.flag`:       `did you mean "cpu.flags"`,
		`name == desk1`:            "text goes in quotes",
		`cores = 2`:                "such as",
		`cores`:                    "expected bool",
		`os.version >= 13`:         "mismatched types",
		`cores in 1..999999999`:    "no ranges",
		`all(roles, # != "")`:      "no functions",
		`let a = name; a + a == a`: "no functions",
		`name matches name + "a"`:  "a pattern in quotes",
		`name matches ".{0,999}"`:  "repeat too much",
		`vars.gpu`:                 "use a label",
		strings.Repeat("(", 3000):  "over 2048 bytes",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`mem >= 8G && "avx2" in cpu.flags && labels["a"] != 'b'`)
	f.Fuzz(func(t *testing.T, text string) {
		e, err := Parse(text)
		if err == nil && e != nil && len(e.Filter([]model.Host{desk(), desk()})) == 1 {
			t.Errorf("%q tells two equal hosts apart", text)
		}
	})
}
