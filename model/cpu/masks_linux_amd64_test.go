package cpu

import (
	"os/exec"
	"strings"
	"testing"

	syscpu "golang.org/x/sys/cpu"
)

func askLoader(t *testing.T, env map[string]string) string {
	var answers string
	for _, question := range []string{"--list-diagnostics", "--list-tunables", "--help"} {
		cmd := exec.CommandContext(t.Context(), "/lib64/ld-linux-x86-64.so.2", question)
		cmd.Env = []string{"GLIBC_TUNABLES=" + env["GLIBC_TUNABLES"]}
		answer, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("ld.so %s: %v\n%s", question, err, answer)
		}
		answers += string(answer)
	}
	return answers
}

func TestThisMachinesGlibcObeysTheMasks(t *testing.T) {
	if !syscpu.X86.HasAVX2 {
		t.Skip("this CPU has nothing to mask")
	}
	plain := askLoader(t, nil)
	for _, level := range []string{v2, v3} {
		env := map[string]string{"GLIBC_TUNABLES": "glibc.cpu.hwcaps=AVX_Fast_Unaligned_Load:glibc.malloc.arena_max=7:a=b=c"}
		Masks(level, env)
		masked := askLoader(t, env)
		for effect, line := range map[string]string{
			"trampolines use FXSAVE":   "x86.cpu_features.xsave_state_size=0x0\n",
			"memmove avoids AVX":       "x86.cpu_features.preferred.AVX_Fast_Unaligned_Load=0x0\n",
			"no v3 builds are loaded":  "  x86-64-v3\n",
			"the user's tunable holds": "glibc.malloc.arena_max: 0x7 ",
		} {
			if before, after := strings.Contains(plain, line), strings.Contains(masked, line); before || !after {
				t.Errorf("%s: %s is %v without masks and %v with them", level, effect, before, after)
			}
		}
	}
}
