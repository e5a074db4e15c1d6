package facts

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	syscpu "golang.org/x/sys/cpu"

	"lull/model/cpu"
)

type fakeCPU struct {
	name   string
	leaves map[[2]uint32]*registers
	xcr0   uint32
}

func (c *fakeCPU) leaf(leaf, subleaf uint32) *registers {
	key := [2]uint32{leaf, subleaf}
	if c.leaves[key] == nil {
		c.leaves[key] = &registers{}
	}
	return c.leaves[key]
}

func (c *fakeCPU) describe() string {
	return describe(func(leaf, subleaf uint32) registers { return *c.leaf(leaf, subleaf) }, func() uint32 { return c.xcr0 })
}

// bootLinux enables what Linux would. The dumps hold no XCR0, and come from other systems.
func (c *fakeCPU) bootLinux() {
	if c.leaf(1, 0).ecx&bits(26) != 0 {
		c.leaf(1, 0).ecx |= osxsave
		c.xcr0 = c.leaf(xsaveLeaf, 0).eax
	}
	if hasMPX := c.leaf(7, 0).ebx&bits(14) != 0; !hasMPX {
		c.xcr0 &^= bits(3, 4)
	}
	if hasPKU := c.leaf(7, 0).ecx&bits(3) != 0; !hasPKU {
		c.xcr0 &^= bits(9)
	}
}

func realCPUs(t *testing.T) (cpus []*fakeCPU) {
	dumps, err := os.ReadFile("testdata/cpuid.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, dump := range strings.Split(string(dumps), "\ncpu ")[1:] {
		title, lines, _ := strings.Cut(dump, "\n")
		c := &fakeCPU{name: strings.Fields(title)[0], leaves: map[[2]uint32]*registers{}}
		for line := range strings.Lines(lines) {
			var leaf, subleaf uint32
			var r registers
			if _, err := fmt.Sscanf(line, "%x %x %x %x %x %x", &leaf, &subleaf, &r.eax, &r.ebx, &r.ecx, &r.edx); err != nil {
				t.Fatalf("%s: %q: %v", c.name, line, err)
			}
			*c.leaf(leaf, subleaf) = r
		}
		c.bootLinux()
		cpus = append(cpus, c)
	}
	return cpus
}

func haswell(t *testing.T) *fakeCPU {
	cpus := realCPUs(t)
	return cpus[slices.IndexFunc(cpus, func(c *fakeCPU) bool { return c.name == "haswell" })]
}

// Hosts on different releases compare descriptions, parked jobs carry them, and the rule is
// tested on these.
func TestDescriptionsOfRealCPUsAreStable(t *testing.T) {
	want, err := os.ReadFile("../../model/cpu/testdata/cpus.txt")
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, c := range realCPUs(t) {
		fmt.Fprintln(&got, c.name, c.describe())
	}
	if _, descriptions, _ := strings.Cut(string(want), "\n\n"); got.String() != descriptions {
		t.Errorf("got\n%s", got.String())
	}
}

func TestDescriptionFollowsOnlyWhatAProgramCanUse(t *testing.T) {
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
		"HLE":                {func(c *fakeCPU) { c.leaf(7, 0).ebx |= bits(4) }, true},
		"LWP":                {func(c *fakeCPU) { c.leaf(extendedLeaves+1, 0).ecx |= bits(15) }, true},
		"RTM":                {func(c *fakeCPU) { c.leaf(7, 0).ebx |= bits(11) }, false},
		"no AVX2":            {func(c *fakeCPU) { c.leaf(7, 0).ebx &^= bits(5) }, false},
		"no FMA":             {func(c *fakeCPU) { c.leaf(1, 0).ecx &^= bits(12) }, false},
		"FMA4":               {func(c *fakeCPU) { c.leaf(extendedLeaves+1, 0).ecx |= bits(16) }, false},
		"AVX turned off":     {func(c *fakeCPU) { c.xcr0 = 0b11 }, false},
		"XSAVE offset":       {func(c *fakeCPU) { c.leaf(xsaveLeaf, 2).ebx += 256 }, false},
	} {
		other := haswell(t)
		c.change(other)
		if same := other.describe() == haswell(t).describe(); same != c.same {
			t.Errorf("%s: same is %v, want %v", name, same, c.same)
		}
	}
}

func TestALaterAVX10IncludesAnEarlier(t *testing.T) {
	withAVX10 := func(version uint32) string {
		c := haswell(t)
		c.leaf(0, 0).eax, c.leaf(0x24, 0).ebx = 0x24, 0x70000|version
		return c.describe()
	}
	up, down := cpu.Obstacle(withAVX10(1), withAVX10(2), ""), cpu.Obstacle(withAVX10(2), withAVX10(1), "")
	if up != "" || down != "its CPU lacks avx10.2" {
		t.Errorf("up: %q; down: %q", up, down)
	}
}

func TestAPaddedVendorIsReadable(t *testing.T) {
	c := haswell(t)
	c.leaf(0, 0).ebx = 0x68532020 // as in "  Shanghai  "
	if got := cpu.Obstacle("", c.describe(), "x86-64-v3"); got != "" {
		t.Errorf("%s: %s", c.describe(), got)
	}
}

func TestXCR0IsNotReadWhereItWouldFault(t *testing.T) {
	describe(func(uint32, uint32) registers { return registers{eax: 1} }, func() uint32 {
		t.Error("XCR0 was read without OSXSAVE")
		return 0
	})
}

func TestThisCPUsLevelAgreesWithAnotherReader(t *testing.T) {
	x86 := syscpu.X86
	for level, want := range map[string]bool{
		"x86-64-v2": x86.HasSSE42 && x86.HasSSSE3 && x86.HasPOPCNT,
		"x86-64-v3": x86.HasAVX2 && x86.HasFMA && x86.HasBMI2,
	} {
		if got := cpu.Obstacle("", cpuDescription(), level); (got == "") != want {
			t.Errorf("%s on %s: got %q, but x/sys/cpu says %v", level, cpuDescription(), got, want)
		}
	}
}
