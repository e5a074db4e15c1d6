package cpu

import (
	"strings"
	"testing"
)

func TestParseLevel(t *testing.T) {
	for text, want := range map[string]string{"": "", "x86-64-v2": v2, "V2": v2, "v3": v3, "x86_64_v3": v3, "X86_64-V3": v3} {
		if got, err := ParseLevel(text); got != want || err != nil {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"x86-64", "x86-64-v4", "v1", "3", "avx2", "x86-64-"} {
		if _, err := ParseLevel(text); err == nil || !strings.Contains(err.Error(), "give x86-64-v2") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
