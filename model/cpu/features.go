package cpu

import (
	"math/bits"
	"strconv"
	"strings"
)

// The feature words, in the order of the text.
const (
	word1c = iota
	word7b
	word7c
	word7d
	word71a
	word71d
	wordD1a
	wordE1c
	wordE1d
	wordE8b
	wordAVX10
	wordCount
)

const osxsave = 1 << 27 // in word1c

type features [wordCount]uint32

func wordLabels() [wordCount]string {
	return [...]string{"1c=", "7b=", "7c=", "7d=", "7.1a=", "7.1d=", "d.1a=", "e1c=", "e1d=", "e8b=", "avx10="}
}

// lacks names one of the wanted features that f does not have, or returns "".
func (f features) lacks(wanted features) string {
	// People know a generation by its vectors, so those come first: AVX-512, AVX2, AVX, SSE4.2.
	for _, known := range [...]struct{ word, bit int }{{word7b, 16}, {word7b, 5}, {word1c, 28}, {word1c, 20}} {
		if wanted[known.word]&^f[known.word]&(1<<known.bit) != 0 {
			return featureName(known.word, known.bit)
		}
	}
	for word := range f {
		if missing := wanted[word] &^ f[word]; missing != 0 {
			return featureName(word, bits.TrailingZeros32(missing))
		}
	}
	return ""
}

// featureName follows /proc/cpuinfo where that has a name, since requirements use those.
func featureName(word, bit int) string {
	names := [wordCount]string{
		word1c: " 0:pni 1:pclmulqdq 9:ssse3 12:fma 13:cx16 19:sse4_1 20:sse4_2 22:movbe 23:popcnt 25:aes 27:xsave 28:avx 29:f16c 30:rdrand",
		word7b: " 0:fsgsbase 3:bmi1 5:avx2 8:bmi2 11:rtm 16:avx512f 17:avx512dq 18:rdseed 19:adx 21:avx512ifma 23:clflushopt 24:clwb" +
			" 26:avx512pf 27:avx512er 28:avx512cd 29:sha_ni 30:avx512bw 31:avx512vl",
		word7c: " 0:prefetchwt1 1:avx512vbmi 5:waitpkg 6:avx512_vbmi2 8:gfni 9:vaes 10:vpclmulqdq 11:avx512_vnni 12:avx512_bitalg" +
			" 14:avx512_vpopcntdq 22:rdpid 27:movdiri 28:movdir64b",
		word7d:    " 2:avx512_4vnniw 3:avx512_4fmaps 8:avx512_vp2intersect 14:serialize 16:tsxldtrk 22:amx_bf16 23:avx512_fp16 24:amx_tile 25:amx_int8",
		word71a:   " 0:sha512 1:sm3 2:sm4 3:rao_int 4:avx_vnni 5:avx512_bf16 7:cmpccxadd 21:amx_fp16 23:avx_ifma 31:movrs",
		word71d:   " 4:avx_vnni_int8 5:avx_ne_convert 8:amx_complex 10:avx_vnni_int16 14:prefetchi 19:avx10 21:apx",
		wordD1a:   " 0:xsaveopt 1:xsavec 2:xgetbv1",
		wordE1c:   " 0:lahf_lm 5:abm 6:sse4a 8:3dnowprefetch 11:xop 16:fma4 21:tbm 29:mwaitx",
		wordE1d:   " 22:mmxext 27:rdtscp 30:3dnowext 31:3dnow",
		wordE8b:   " 0:clzero 4:rdpru",
		wordAVX10: " 0:avx10.1 1:avx10.2",
	}
	number := strconv.Itoa(bit)
	_, name, found := strings.Cut(names[word], " "+number+":")
	if !found {
		return "feature " + wordLabels()[word] + strconv.FormatUint(1<<bit, 16)
	}
	name, _, _ = strings.Cut(name, " ")
	return name
}
