package site

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// slowOrder says the rule plainly: next comes the first in writing whose requirements have all come.
func slowOrder(requires [][]int) (order []string) {
	come := make([]bool, len(requires))
	for range requires {
		for i := range requires {
			if !come[i] && !slices.ContainsFunc(requires[i], func(j int) bool { return !come[j] }) {
				come[i], order = true, append(order, fmt.Sprint("exec:e", i))
				break
			}
		}
	}
	return order
}

func TestAnyRelationsGiveTheWrittenOrderOrACycle(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		count := 1 + random.IntN(12)
		requires, written := make([][]int, count), "resources:\n"
		for i := range count {
			written += fmt.Sprintf("- exec: e%d\n", i)
			for _, verb := range []string{"require", "subscribe", "before", "notify"} {
				if other := random.IntN(8 * count); other < count {
					written += fmt.Sprintf("  %s: exec:e%d\n", verb, other)
					if verb == "require" || verb == "subscribe" {
						requires[i] = append(requires[i], other)
					} else {
						requires[other] = append(requires[other], i)
					}
				}
			}
		}
		plan, err := Read(directory("a.yaml", written)).Plan(desk("desk1", 8))
		if want := slowOrder(requires); len(want) < count {
			if err == nil || !strings.Contains(err.Error(), "there is a cycle") {
				t.Errorf("seed %d: got %v for:\n%s", seed, err, written)
			}
		} else if err != nil || !slices.Equal(ids(plan), want) {
			t.Errorf("seed %d: want %v, got the error %v or another order for:\n%s", seed, want, err, written)
		}
	}
}
