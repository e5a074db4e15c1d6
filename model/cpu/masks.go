package cpu

import (
	"slices"
	"strings"
)

// glibcMask is the same for both levels. Only with XSAVE and XSAVEC off do the lazy-binding and
// TLSDESC trampolines use FXSAVE, which fits on any CPU, and glibc then gives up AVX as well.
// LD_BIND_NOW would keep AVX, but leaves TLSDESC unsafe and breaks plugins with unresolved symbols.
// memmove picks AVX by the last name alone.
const glibcMask = "-XSAVE,-XSAVEC,-AVX,-AVX2,-FMA,-FMA4,-AVX512F,-AVX512CD,-AVX512BW,-AVX512DQ,-AVX512VL," +
	"-BMI1,-BMI2,-LZCNT,-MOVBE,-RTM,-AVX_Fast_Unaligned_Load"

// Masks changes a job's environment so that the libraries which pick their code by the CPU use
// nothing above the level. It does nothing for "". Every process that is saved with the job must
// start under it, the pod's init included.
func Masks(level string, env map[string]string) {
	if level == "" {
		return
	}
	// Both the older names of NumPy's groups and the newer. One that it does not know is at most a warning.
	numpy := "AVX512F AVX512CD AVX512_KNL AVX512_KNM AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR X86_V4"
	// OPENSSL_ia32cap holds CPUID's leaves 1 and 7. Neither level has PCLMULQDQ, XOP, AES or RDRAND.
	if level == v3 {
		env["OPENBLAS_CORETYPE"], env["MKL_ENABLE_INSTRUCTIONS"] = "Haswell", "AVX2"
		env["OPENSSL_ia32cap"] = "~0x4200080200000000:0x128"
	} else {
		env["OPENBLAS_CORETYPE"], env["MKL_ENABLE_INSTRUCTIONS"] = "Nehalem", "SSE4_2"
		env["OPENSSL_ia32cap"] = "~0x7240180200000000:0"
		numpy += " AVX F16C FMA3 AVX2 X86_V3"
	}
	env["NPY_DISABLE_CPU_FEATURES"] = extend(strings.ReplaceAll(env["NPY_DISABLE_CPU_FEATURES"], ",", " "), numpy, " ")
	delete(env, "NPY_ENABLE_CPU_FEATURES") // NumPy refuses to load with both
	env["GLIBC_TUNABLES"] = maskTunables(env["GLIBC_TUNABLES"])
	env["GODEBUG"] = extend(env["GODEBUG"], "cpu.all=off", ",")
	env["GNUTLS_CPUID_OVERRIDE"] = "0x1"
	env["OMPI_MCA_op"] = "^avx"
}

// maskTunables adds glibcMask to a user's tunables. glibc heeds only the last glibc.cpu.hwcaps,
// and newer ones heed nothing if one entry is malformed or turns secure mode on.
func maskTunables(tunables string) string {
	var kept []string
	var hwcaps string
	for tunable := range strings.SplitSeq(tunables, ":") {
		switch name, value, _ := strings.Cut(tunable, "="); {
		case strings.Count(tunable, "=") != 1, name == "glibc.rtld.enable_secure":
		case name == "glibc.cpu.hwcaps":
			hwcaps = value
		default:
			kept = append(kept, tunable)
		}
	}
	return strings.Join(append(kept, "glibc.cpu.hwcaps="+extend(hwcaps, glibcMask, ",")), ":")
}

// extend puts ours at the end of a list, where they win, and repeats none of them.
func extend(list, ours, separator string) string {
	added := strings.Split(ours, separator)
	kept := slices.DeleteFunc(strings.Split(list, separator), func(item string) bool {
		return item == "" || slices.Contains(added, item)
	})
	return strings.Join(append(kept, added...), separator)
}
