package cpu

import (
	"strconv"
	"strings"
)

// XSAVE components, by their numbers in XCR0.
const (
	avxState  = 2
	pkruState = 9
	tileState = 18
)

// A place is where XSAVE puts one component. It is zero for one that is not enabled.
type place struct{ offset, size uint32 }

// A description is a host's fact CPU, parsed. Package host/facts writes it like this, on one line:
//
//	x86-64/1 GenuineIntel 1c=7ad83203 7b=129 7c=0 7d=0 7.1a=0 7.1d=0 d.1a=1 e1c=21 e1d=8000000
//	e8b=0 avx10=0 xsave=2@576+256
//
// After the version and the maker come CPUID's feature words in hexadecimal, each named for its
// leaf, subleaf and register, with "e" for an extended leaf. Last is component@offset+size for
// each XSAVE component beyond SSE.
type description struct {
	vendor   string
	features features
	xsave    [32]place
}

func parse(text string) (d description, ok bool) {
	if text, ok = strings.CutPrefix(text, "x86-64/1 "); !ok {
		return d, false
	}
	if d.vendor, text, _ = strings.Cut(text, " "); d.vendor == "" {
		return d, false
	}
	for i, label := range wordLabels() {
		if text, ok = strings.CutPrefix(text, label); !ok {
			return d, false
		}
		var digits string
		digits, text, _ = strings.Cut(text, " ")
		word, err := strconv.ParseUint(digits, 16, 32)
		if err != nil {
			return d, false
		}
		d.features[i] = uint32(word)
	}
	if text, ok = strings.CutPrefix(text, "xsave="); !ok {
		return d, false
	}
	for more := text != ""; more; {
		var component string
		component, text, more = strings.Cut(text, ",")
		if !d.addComponent(component) {
			return d, false
		}
	}
	return d, true
}

func (d *description) addComponent(text string) bool {
	numberText, text, _ := strings.Cut(text, "@")
	offsetText, sizeText, _ := strings.Cut(text, "+")
	number, badNumber := strconv.ParseUint(numberText, 10, 5)
	offset, badOffset := strconv.ParseUint(offsetText, 10, 24)
	size, badSize := strconv.ParseUint(sizeText, 10, 24)
	if badNumber != nil || badOffset != nil || badSize != nil || number < avxState || size == 0 || d.has(int(number)) {
		return false
	}
	d.xsave[number] = place{uint32(offset), uint32(size)}
	return true
}

func (d *description) has(component int) bool { return d.xsave[component].size != 0 }

func (d *description) usesXSAVE() bool { return d.features[word1c]&osxsave != 0 }

// frameSize is the room that the registers take in a signal frame.
func (d *description) frameSize() uint32 {
	if !d.usesXSAVE() {
		return 512
	}
	size := uint32(576)
	for component, p := range d.xsave[:] {
		// Linux adds AMX's tiles only for a program that asks for them.
		if component != tileState {
			size = max(size, p.offset+p.size)
		}
	}
	return size
}
