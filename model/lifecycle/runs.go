package lifecycle

import (
	"slices"

	"lull/model"
)

// MostRuns is how many runs a record keeps apart.
const MostRuns = 48

// merged makes one of the two runs whose joining blurs least when the job ran and moved. No sum changes.
func merged(runs []model.Run) []model.Run {
	if len(runs) <= MostRuns {
		return runs
	}
	blur := func(i int) int64 {
		both := joined(runs[i], runs[i+1])
		return both.Paused + int64(runs[i+1].Moves)*(both.Length-runs[i+1].Length)
	}
	best := 0
	for i := range len(runs) - 1 {
		if blur(i) < blur(best) {
			best = i
		}
	}
	return slices.Replace(runs, best, best+2, joined(runs[best], runs[best+1]))
}

func joined(a, b model.Run) model.Run {
	ran := a.Length - a.Paused + b.Length - b.Paused
	// By the clocks of different hosts, the two may overlap.
	length := max(b.Until()-a.From, ran)
	return model.Run{From: a.From, Length: length, Paused: length - ran, Moves: a.Moves + b.Moves}
}
