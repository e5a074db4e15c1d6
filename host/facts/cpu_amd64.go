package facts

import (
	"crypto/sha256"
	"fmt"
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

func cpuSignature() string { return signature(cpuid, xcr0) }

// signature hashes what a running program may have come to rely on: the instructions that it can
// use, and where XSAVE puts each register. Changing what goes in strands every parked job.
func signature(cpuid func(leaf, subleaf uint32) registers, xcr0 func() uint32) string {
	read := func(leaf, subleaf uint32) registers {
		// Past its last leaf, an Intel CPU answers with the contents of another.
		if leaf > cpuid(leaf&extendedLeaves, 0).eax {
			return registers{}
		}
		return cpuid(leaf, subleaf)
	}
	hash := sha256.New()
	add := func(leaf, subleaf uint32, mask registers) {
		r := read(leaf, subleaf)
		fmt.Fprintln(hash, leaf, subleaf, r.eax&mask.eax, r.ebx&mask.ebx, r.ecx&mask.ecx, r.edx&mask.edx)
	}
	for _, features := range userFeatures() {
		add(features.leaf, features.subleaf, features.mask)
	}
	if read(1, 0).ecx&osxsave != 0 {
		// Components 0 and 1, x87 and SSE, have fixed places.
		for component, enabled := uint32(2), xcr0(); component < 32; component++ {
			if enabled&(1<<component) != 0 {
				add(xsaveLeaf, component, registers{eax: ^uint32(0), ebx: ^uint32(0), ecx: bits(1)}) // size, offset, alignment
			}
		}
	}
	return fmt.Sprintf("x86-64-%x", hash.Sum(nil)[:6])
}

type featureBits struct {
	leaf, subleaf uint32
	mask          registers
}

// userFeatures lists the CPUID bits that announce unprivileged instructions. The rest tell of
// mitigations, power, topology and speed, and vary between CPUs that run the same programs.
func userFeatures() []featureBits {
	return []featureBits{
		{1, 0, registers{
			// SSE3, PCLMULQDQ, SSSE3, FMA, CX16, SSE4.1, SSE4.2, MOVBE, POPCNT, AES, XSAVE, OSXSAVE, AVX, F16C, RDRAND
			ecx: bits(0, 1, 9, 12, 13, 19, 20, 22, 23, 25, 26, 27, 28, 29, 30),
			// x87, TSC, CX8, CMOV, CLFLUSH, MMX, FXSR, SSE, SSE2
			edx: bits(0, 4, 8, 15, 19, 23, 24, 25, 26),
		}},
		{7, 0, registers{
			// FSGSBASE, BMI1, HLE, AVX2, BMI2, RTM, MPX, RDSEED, ADX, CLFLUSHOPT, CLWB, SHA;
			// AVX-512 F, DQ, IFMA, PF, ER, CD, BW, VL
			ebx: bits(0, 3, 4, 5, 8, 11, 14, 18, 19, 23, 24, 29) | bits(16, 17, 21, 26, 27, 28, 30, 31),
			// PREFETCHWT1, OSPKE, WAITPKG, GFNI, VAES, VPCLMULQDQ, RDPID, MOVDIRI, MOVDIR64B, ENQCMD;
			// AVX-512 VBMI, VBMI2, VNNI, BITALG, VPOPCNTDQ
			ecx: bits(0, 4, 5, 8, 9, 10, 22, 27, 28, 29) | bits(1, 6, 11, 12, 14),
			// SERIALIZE, TSXLDTRK; AMX BF16, TILE, INT8; AVX-512 4VNNIW, 4FMAPS, VP2INTERSECT, FP16
			edx: bits(14, 16) | bits(22, 24, 25) | bits(2, 3, 8, 23),
		}},
		{7, 1, registers{
			// SHA512, SM3, SM4, RAO-INT, AVX-VNNI, AVX-512 BF16, CMPCCXADD, AMX-FP16, AVX-IFMA, MOVRS
			eax: bits(0, 1, 2, 3, 4, 5, 7, 21, 23, 31),
			// AVX-VNNI-INT8, AVX-NE-CONVERT, AMX-COMPLEX, AVX-VNNI-INT16, PREFETCHI, AVX10, APX
			edx: bits(4, 5, 8, 10, 14, 19, 21),
		}},
		// XSAVEOPT, XSAVEC, XGETBV 1
		{xsaveLeaf, 1, registers{eax: bits(0, 1, 2)}},
		// The version of AVX10
		{0x24, 0, registers{ebx: 0xff}},
		{extendedLeaves + 1, 0, registers{
			// LAHF, LZCNT, SSE4A, misaligned SSE, PREFETCHW, XOP, LWP, FMA4, TBM, MONITORX
			ecx: bits(0, 5, 6, 7, 8, 11, 15, 16, 21, 29),
			// MMXEXT, RDTSCP, 3DNOWEXT, 3DNOW
			edx: bits(22, 27, 30, 31),
		}},
		// CLZERO, RDPRU, MCOMMIT
		{extendedLeaves + 8, 0, registers{ebx: bits(0, 4, 8)}},
	}
}

func bits(positions ...int) (mask uint32) {
	for _, position := range positions {
		mask |= 1 << position
	}
	return mask
}
