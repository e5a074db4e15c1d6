package facts

import (
	"testing"

	"golang.org/x/sys/cpu"
)

type fakeCPU struct {
	leaves map[[2]uint32]*registers
	xcr0   uint32
}

func avx2Desktop() *fakeCPU {
	return &fakeCPU{xcr0: 0b111, leaves: map[[2]uint32]*registers{
		{0, 0}:                  {eax: 0xd},
		{1, 0}:                  {0x306c3, 0x00100800, 0x7ffafbff, 0xbfebfbff},
		{7, 0}:                  {ebx: 0x27ab},
		{xsaveLeaf, 1}:          {eax: 1},
		{xsaveLeaf, 2}:          {eax: 256, ebx: 576},
		{extendedLeaves, 0}:     {eax: extendedLeaves + 8},
		{extendedLeaves + 1, 0}: {ecx: 0x21, edx: 0x2c100800},
	}}
}

func (c *fakeCPU) leaf(leaf, subleaf uint32) *registers {
	key := [2]uint32{leaf, subleaf}
	if c.leaves[key] == nil {
		c.leaves[key] = &registers{}
	}
	return c.leaves[key]
}

func (c *fakeCPU) signature() string {
	return signature(func(leaf, subleaf uint32) registers { return *c.leaf(leaf, subleaf) }, func() uint32 { return c.xcr0 })
}

func TestSignatureFollowsOnlyWhatAProgramCanUse(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*fakeCPU)
		same   bool
	}{
		"stepping":           {func(c *fakeCPU) { c.leaf(1, 0).eax++ }, true},
		"core number":        {func(c *fakeCPU) { c.leaf(1, 0).ebx |= 3 << 24 }, true},
		"hypervisor and VMX": {func(c *fakeCPU) { c.leaf(1, 0).ecx ^= bits(5, 31) }, true},
		"mitigations":        {func(c *fakeCPU) { c.leaf(7, 0).edx |= bits(9, 10, 26, 27, 28, 29, 31) }, true},
		"kernel's XSAVES":    {func(c *fakeCPU) { *c.leaf(xsaveLeaf, 1) = registers{eax: bits(0, 3), ebx: 960, ecx: bits(8)} }, true},
		"absent leaf":        {func(c *fakeCPU) { c.leaf(0x24, 0).ebx = 0x40 }, true},
		"disabled component": {func(c *fakeCPU) { c.leaf(xsaveLeaf, 9).eax = 8 }, true},
		"no AVX2":            {func(c *fakeCPU) { c.leaf(7, 0).ebx &^= bits(5) }, false},
		"no FMA":             {func(c *fakeCPU) { c.leaf(1, 0).ecx &^= bits(12) }, false},
		"FMA4":               {func(c *fakeCPU) { c.leaf(extendedLeaves+1, 0).ecx |= bits(16) }, false},
		"AVX turned off":     {func(c *fakeCPU) { c.xcr0 = 0b11 }, false},
		"XSAVE offset":       {func(c *fakeCPU) { c.leaf(xsaveLeaf, 2).ebx += 256 }, false},
	} {
		other := avx2Desktop()
		c.change(other)
		if same := other.signature() == avx2Desktop().signature(); same != c.same {
			t.Errorf("%s: same is %v, want %v", name, same, c.same)
		}
	}
}

// Hosts on different releases compare signatures, and parked jobs carry them.
func TestSignatureIsStableAcrossReleases(t *testing.T) {
	if got, want := avx2Desktop().signature(), "x86-64-cf89959a24f4"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestXCR0IsNotReadWhereItWouldFault(t *testing.T) {
	signature(func(uint32, uint32) registers { return registers{eax: 1} }, func() uint32 {
		t.Error("XCR0 was read without OSXSAVE")
		return 0
	})
}

func TestAssemblyAgreesWithAnotherReader(t *testing.T) {
	features := cpuid(1, 0).ecx
	if hasAVX := features&osxsave != 0 && features&bits(28) != 0 && xcr0()&0b110 == 0b110; hasAVX != cpu.X86.HasAVX {
		t.Errorf("AVX is %v here and %v in x/sys/cpu", hasAVX, cpu.X86.HasAVX)
	}
}
