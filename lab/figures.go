package lab

import (
	"slices"
	"time"

	"lull/model"
)

// A Figure is what a benchmark measures.
type Figure interface {
	int | float64 | time.Duration
}

// Median is halfway between the two middle figures of an even number, so that it favours no side.
func Median[T Figure](figures []T) T {
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Percentile is by nearest rank.
func Percentile[T Figure](figures []T, percent int) T {
	return model.Percentile(slices.Sorted(slices.Values(figures)), percent)
}
