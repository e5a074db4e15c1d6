package model

import "slices"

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
