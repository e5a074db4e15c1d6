package cpu

import (
	"fmt"
	"strings"
)

const (
	v2 = "x86-64-v2"
	v3 = "x86-64-v3"
)

// ParseLevel returns the usual spelling of a level, which Obstacle and Masks take. Empty text
// is no level.
func ParseLevel(text string) (string, error) {
	switch strings.ReplaceAll(strings.ToLower(text), "_", "-") {
	case "":
		return "", nil
	case v2, "v2":
		return v2, nil
	case v3, "v3":
		return v3, nil
	}
	return "", fmt.Errorf("cannot hold a job to CPU level %q; give %s (SSE4.2) or %s (AVX2)", text, v2, v3)
}

// shortOf says how a CPU falls short of a level of the x86-64 psABI, or returns "".
func (d *description) shortOf(level string) string {
	// SSE3, SSSE3, CX16, SSE4.1, SSE4.2, POPCNT; LAHF
	wanted := features{word1c: 1<<0 | 1<<9 | 1<<13 | 1<<19 | 1<<20 | 1<<23, wordE1c: 1 << 0}
	switch level {
	case v2:
	case v3:
		wanted[word1c] |= 1<<12 | 1<<22 | osxsave | 1<<28 | 1<<29 // FMA, MOVBE, AVX, F16C
		wanted[word7b] |= 1<<3 | 1<<5 | 1<<8                      // BMI1, AVX2, BMI2
		wanted[wordE1c] |= 1 << 5                                 // LZCNT
	default:
		return "CPU level " + level + " is unknown to this release"
	}
	if name := d.features.lacks(wanted); name != "" {
		return "its CPU lacks " + name
	}
	if level == v3 && !d.has(avxState) {
		return "its kernel has turned avx off"
	}
	return ""
}
