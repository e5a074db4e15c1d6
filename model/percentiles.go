package model

import "slices"

// Percentiles describe a set of numbers.
type Percentiles struct {
	Min float64 `json:"min"`
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
	Sum float64 `json:"sum"`
}

// Percentile gives the value of nearest rank among one or more sorted ones.
func Percentile[T any](sorted []T, percent int) T {
	return sorted[max((len(sorted)*percent+99)/100-1, 0)]
}

// PercentilesOf describes the values, which it sorts.
func PercentilesOf(values []float64) (p Percentiles) {
	if len(values) == 0 {
		return p
	}
	slices.Sort(values)
	at := func(percent int) float64 { return Percentile(values, percent) }
	p = Percentiles{Min: at(0), P50: at(50), P90: at(90), P99: at(99), Max: at(100)}
	for _, value := range values {
		p.Sum += value
	}
	return p
}
