package needs

import (
	"flag"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"lull/model"
)

func desk() model.Host {
	return model.Host{
		Name: "b12-8G", Roles: []string{"base", "ocean"}, Labels: map[string]string{"room": "b12"},
		Address: netip.MustParseAddr("10.0.0.1"),
		Facts: model.Facts{
			Sockets: 1, Cores: 4, Threads: 8, Speed: 120, MemBytes: 7700 << 20, MemAvailableBytes: 5 << 30, DiskBytes: 90 << 30, LinkMbit: 1000,
			CPUVendor: "amd", CPUModel: "Ryzen", CPUFlags: []string{"sse2", "avx2"}, GPUs: []string{"NVIDIA RTX 3090", "AMD Vega"},
			Arch: "amd64", Kernel: "6.12", OS: model.OS{ID: "debian", Version: "13", Codename: "trixie"},
		},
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
		`sockets == 1 && threads == 2 * cores && speed > 100 && link >= 1000`: true,
		`mem_available >= 5G && disk > 50G && cpu.vendor == "amd"`:            true,
		`mem_available > 5G`: false,
		`gpus == 2 && gpu.model contains "RTX" && "AMD Vega" in gpu.models`:      true,
		`"b12-8G" in tags && "ocean" in tags && "room" in tags && "b12" in tags`: true,
		`"p_100" in tags`: false,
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

func TestEveryFactHasAValue(t *testing.T) {
	facts := Of(desk())
	for _, name := range slices.DeleteFunc(Names(), func(name string) bool { return name == "labels" }) {
		var want any = facts.Tree()
		for step := range strings.SplitSeq(name, ".") {
			want = want.(map[string]any)[step]
		}
		if list, isList := want.([]string); isList {
			want = strings.Join(slices.Sorted(slices.Values(list)), ",")
		}
		if got := facts.Value(name); CheckFact(name) != nil || got != fmt.Sprint(want) || got == "" {
			t.Errorf("%s is %q, not %v; %v", name, got, want, CheckFact(name))
		}
	}
	none := Of(model.Host{})
	if got := []string{facts.Value("labels.room"), facts.Value("labels.rack"), none.Value("speed"), none.Value("gpus")}; !slices.Equal(got, []string{"b12", "", "", "0"}) {
		t.Errorf("got %q", got)
	}
	for name, want := range map[string]string{"labels": "as in labels.room", "labels.": "as in labels.room", "cpu": "there is no fact", "sped": `did you mean "speed"`} {
		if err := CheckFact(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestConditionsKeepTheUsersWords(t *testing.T) {
	for text, want := range map[string][]string{
		` `: nil,
		` mem>=7.5gb and "é && b" in tags&&cores > 2 `:          {`mem>=7.5gb`, `"é && b" in tags`, `cores > 2`},
		`gpus > 0 || cores > 2 && mem > 8G`:                     {`gpus > 0 || cores > 2 && mem > 8G`},
		`((gpus > 0 && disk > 1T)) && (cores > 2 or speed > 9)`: {`gpus > 0`, `disk > 1T`, `cores > 2 or speed > 9`},
		`!(gpus > 0 && cores > 2) && (cores + 1) > (2)`:         {`!(gpus > 0 && cores > 2)`, `(cores + 1) > (2)`},
		`labels.and == "or" && labels.or == "" // a && b`:       {`labels.and == "or"`, `labels.or == ""`},
		`name == "`: {`name == "`},
	} {
		if got := Conditions(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

// checkAgreement holds the shortcut, and the conditions taken one by one, to what the library makes of the whole.
func checkAgreement(t interface{ Fatalf(string, ...any) }, text string, whole *Expr) {
	plain := *whole
	plain.shortcut = nil
	for _, host := range []model.Host{desk(), {}} {
		each := true
		for _, condition := range Conditions(text) {
			part, err := Parse(condition)
			if err != nil || !strings.Contains(text, condition) {
				t.Fatalf("%q has the condition %q: %v", text, condition, err)
			}
			each = each && part.MetBy(host)
		}
		if want := plain.MetBy(host); whole.MetBy(host) != want || each != want {
			t.Fatalf("%q is %t on %q, but %t by the shortcut and %t by its conditions", text, want, host.Name, whole.MetBy(host), each)
		}
	}
}

func TestShortcutsAndConditionsAgreeWithTheLibrary(t *testing.T) {
	oneOf := func(t *rapid.T, words ...string) string { return rapid.SampledFrom(words).Draw(t, "word") }
	var expression func(t *rapid.T, depth int) string
	expression = func(t *rapid.T, depth int) string {
		comparison, text := oneOf(t, " < ", " <= ", "==", " != ", " >= ", ">"), oneOf(t, `"b12"`, `"amd"`, `'avx2'`, `""`)
		switch rapid.IntRange(min(depth, 3), 6).Draw(t, "kind") {
		case 0, 1, 2:
			return oneOf(t, "", "!", "not ") + "(" + expression(t, depth+1) + oneOf(t, " && ", " and ", "||", " or ") + expression(t, depth+1) + ")" +
				oneOf(t, "", " && gpus > 0", " || gpus > 2")
		case 3:
			return oneOf(t, "cores", "speed", "mem_available", "gpus") + comparison + oneOf(t, "0", "4", "120", "5G")
		case 4:
			return oneOf(t, "name", "cpu.vendor", "labels.room", `labels["rack"]`) + oneOf(t, comparison, " startsWith ") + text
		}
		return text + oneOf(t, " in ", " not in ") + oneOf(t, "tags", "cpu.flags", "roles")
	}
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1") // it is a number
	}
	rapid.Check(t, func(t *rapid.T) {
		text := expression(t, 0)
		whole, err := Parse(text)
		if err != nil || whole.shortcut == nil {
			t.Fatalf("%q has no shortcut: %v", text, err)
		}
		checkAgreement(t, text, whole)
	})
}

func FuzzParse(f *testing.F) {
	f.Add(`mem >= 8G && "avx2" in cpu.flags && labels["a"] != 'b'`)
	f.Add(`("p_100" in tags or speed > 90) and not (gpus == 0 && disk < 1.5T) && gpu.model startsWith "NV" /* && */`)
	f.Add(`mem_available / cores >= 1G && (link in [1000, 10000] && cpu.vendor matches "^a") && "x" not in gpu.models`)
	f.Add("\"\x8a\" != name")
	f.Fuzz(func(t *testing.T, text string) {
		Conditions(text)
		if whole, err := Parse(text); err == nil && whole != nil {
			checkAgreement(t, text, whole)
		}
	})
}

func BenchmarkHolds(b *testing.B) {
	facts := Of(desk())
	for name, text := range map[string]string{"usual": `mem >= 8G && "avx2" in cpu.flags && "b12" in tags`, "arithmetic": `mem / cores >= 2G && "b12" in tags`} {
		e, _ := Parse(text)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = e.Holds(facts, nil)
			}
		})
	}
}
