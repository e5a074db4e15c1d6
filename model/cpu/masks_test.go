package cpu

import (
	"maps"
	"strings"
	"testing"
)

func TestNoLevelMasksNothing(t *testing.T) {
	env := map[string]string{}
	if Masks("", env); len(env) != 0 {
		t.Errorf("got %v", env)
	}
}

func TestMasksOverruleOnlyWhatWouldUndoThem(t *testing.T) {
	for level, core := range map[string]string{v2: "Nehalem", v3: "Haswell"} {
		env := map[string]string{
			"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-ERMS,-AVX2:glibc.malloc.arena_max=2:a=b=c:glibc.rtld.enable_secure=1:junk",
			"GODEBUG":        "gctrace=1", "OPENBLAS_CORETYPE": "SkylakeX",
			"NPY_DISABLE_CPU_FEATURES": "SSE42,AVX512F", "NPY_ENABLE_CPU_FEATURES": "AVX512F",
		}
		Masks(level, env)
		for name, want := range map[string]string{
			"GLIBC_TUNABLES": "glibc.malloc.arena_max=2:glibc.cpu.hwcaps=-ERMS," + glibcMask,
			"GODEBUG":        "gctrace=1,cpu.all=off", "OPENBLAS_CORETYPE": core, "NPY_ENABLE_CPU_FEATURES": "",
		} {
			if env[name] != want {
				t.Errorf("%s: %s is %q, want %q", level, name, env[name], want)
			}
		}
		if numpy := env["NPY_DISABLE_CPU_FEATURES"]; !strings.HasPrefix(numpy, "SSE42 AVX512F ") || strings.Contains(numpy, "AVX2") != (level == v2) {
			t.Errorf("%s: NumPy gives up %s", level, numpy)
		}
		// A job may submit another.
		again := maps.Clone(env)
		if Masks(level, again); !maps.Equal(again, env) {
			t.Errorf("%s: masking twice gives %v", level, again)
		}
	}
}
