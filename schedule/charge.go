package schedule

import (
	"math"
	"time"

	"lull/model"
)

// leastUse is the core-seconds under which a name is forgotten. The shortest of jobs has more.
const leastUse = 0.001

// Charge gives the usage after some time in which users and accounts have had those cores running.
func Charge(usage model.Usage, drawing map[string]int, elapsed, halfLife time.Duration, now time.Time) model.Usage {
	lifetime := halfLife.Seconds() / math.Ln2
	lost := -math.Expm1(-max(elapsed, 0).Seconds() / lifetime)
	after := model.Usage{At: now, CoreSeconds: make(map[string]float64, len(usage.CoreSeconds))}
	for name, used := range usage.CoreSeconds {
		if used *= 1 - lost; used >= leastUse || drawing[name] > 0 {
			after.CoreSeconds[name] = used
		}
	}
	for name, cores := range drawing {
		after.CoreSeconds[name] += float64(cores) * lifetime * lost
	}
	return after
}
