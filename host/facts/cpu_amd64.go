package facts

import (
	"encoding/binary"
	"fmt"
	"strings"
)

const (
	extendedLeaves = 0x80000000
	xsaveLeaf      = 0xd
	osxsave        = 1 << 27 // leaf 1, ECX: the kernel has turned XSAVE on
)

type registers struct{ eax, ebx, ecx, edx uint32 }

func cpuid(leaf, subleaf uint32) registers

// xcr0 returns the XSAVE components that the kernel has enabled. It faults without osxsave.
func xcr0() uint32

func cpuDescription() string { return describe(cpuid, xcr0) }

// describe writes down what a running program may have come to rely on: the CPU's maker, the
// instructions that it can use, and where XSAVE puts each register. Package model/cpu reads the
// text. Parked jobs carry it, so a change to what goes in needs a new version and a reader for both.
func describe(cpuid func(leaf, subleaf uint32) registers, xcr0 func() uint32) string {
	read := func(leaf, subleaf uint32) registers {
		// Past its last leaf, an Intel CPU answers with the contents of another.
		if leaf > cpuid(leaf&extendedLeaves, 0).eax {
			return registers{}
		}
		return cpuid(leaf, subleaf)
	}
	var components []string
	if read(1, 0).ecx&osxsave != 0 {
		// Components 0 and 1, x87 and SSE, have fixed places.
		for component, enabled := uint32(2), xcr0(); component < 32; component++ {
			if enabled&(1<<component) != 0 {
				place := read(xsaveLeaf, component)
				components = append(components, fmt.Sprintf("%d@%d+%d", component, place.ebx, place.eax))
			}
		}
	}
	return fmt.Sprintf("x86-64/1 %s %s xsave=%s", vendor(read(0, 0)), userFeatures(read), strings.Join(components, ","))
}

// vendor returns the maker's name as one word: some are padded with spaces.
func vendor(leaf0 registers) string {
	var name []byte
	for _, word := range []uint32{leaf0.ebx, leaf0.edx, leaf0.ecx} {
		name = binary.LittleEndian.AppendUint32(name, word)
	}
	for i, letter := range name {
		if letter <= ' ' || letter > '~' {
			name[i] = '_'
		}
	}
	return string(name)
}

// userFeatures lists the CPUID bits that announce unprivileged instructions. The rest tell of
// mitigations, power, topology and speed, and vary between CPUs that run the same programs.
//
// These are left out too. HLE and MPX run as no-ops where they are missing. Linux never enables
// LWP or MCOMMIT, ENQCMD needs a device that cannot move, and misaligned SSE is a mode that no
// runtime turns on. PKU shows as an XSAVE component. RTM stays: glibc picks string functions that
// run XTEST by it.
func userFeatures(read func(leaf, subleaf uint32) registers) string {
	basic, structured, later, extended := read(1, 0), read(7, 0), read(7, 1), read(extendedLeaves+1, 0)
	var words []string
	add := func(name string, value uint32, positions ...int) {
		words = append(words, fmt.Sprintf("%s=%x", name, value&bits(positions...)))
	}
	// SSE3, PCLMULQDQ, SSSE3, FMA, CX16, SSE4.1, SSE4.2, MOVBE, POPCNT, AES, OSXSAVE, AVX, F16C, RDRAND
	add("1c", basic.ecx, 0, 1, 9, 12, 13, 19, 20, 22, 23, 25, 27, 28, 29, 30)
	// FSGSBASE, BMI1, AVX2, BMI2, RTM, RDSEED, ADX, CLFLUSHOPT, CLWB, SHA; AVX-512 F, DQ, IFMA, PF, ER, CD, BW, VL
	add("7b", structured.ebx, 0, 3, 5, 8, 11, 18, 19, 23, 24, 29, 16, 17, 21, 26, 27, 28, 30, 31)
	// PREFETCHWT1, WAITPKG, GFNI, VAES, VPCLMULQDQ, RDPID, MOVDIRI, MOVDIR64B; AVX-512 VBMI, VBMI2, VNNI, BITALG, VPOPCNTDQ
	add("7c", structured.ecx, 0, 5, 8, 9, 10, 22, 27, 28, 1, 6, 11, 12, 14)
	// SERIALIZE, TSXLDTRK; AMX BF16, TILE, INT8; AVX-512 4VNNIW, 4FMAPS, VP2INTERSECT, FP16
	add("7d", structured.edx, 14, 16, 22, 24, 25, 2, 3, 8, 23)
	// SHA512, SM3, SM4, RAO-INT, AVX-VNNI, AVX-512 BF16, CMPCCXADD, AMX-FP16, AVX-IFMA, MOVRS
	add("7.1a", later.eax, 0, 1, 2, 3, 4, 5, 7, 21, 23, 31)
	// AVX-VNNI-INT8, AVX-NE-CONVERT, AMX-COMPLEX, AVX-VNNI-INT16, PREFETCHI, AVX10, APX
	add("7.1d", later.edx, 4, 5, 8, 10, 14, 19, 21)
	// XSAVEOPT, XSAVEC, XGETBV 1
	add("d.1a", read(xsaveLeaf, 1).eax, 0, 1, 2)
	// LAHF, LZCNT, SSE4A, PREFETCHW, XOP, FMA4, TBM, MONITORX
	add("e1c", extended.ecx, 0, 5, 6, 8, 11, 16, 21, 29)
	// MMXEXT, RDTSCP, 3DNOWEXT, 3DNOW
	add("e1d", extended.edx, 22, 27, 30, 31)
	// CLZERO, RDPRU
	add("e8b", read(extendedLeaves+8, 0).ebx, 0, 4)
	// Each version of AVX10 includes those before it, so each gets a bit.
	words = append(words, fmt.Sprintf("avx10=%x", uint32(1)<<(read(0x24, 0).ebx&0xff)-1))
	return strings.Join(words, " ")
}

func bits(positions ...int) (mask uint32) {
	for _, position := range positions {
		mask |= 1 << position
	}
	return mask
}
