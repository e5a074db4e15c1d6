package step

import "testing"

// A script may pass on the --time that its own #SBATCH line has.
func TestSrunTakesSlurmsWordsForNoTimeLimit(t *testing.T) {
	for _, word := range []string{"UNLIMITED", "infinite", "-1"} {
		step, _ := read(t, Srun, caller(), "--time="+word+" x")
		equal(t, word, step.TimeLimit, "0s")
	}
}
