package model

import "testing"

func TestPercentilesGoByNearestRank(t *testing.T) {
	for _, c := range []struct {
		values []float64
		want   Percentiles
	}{
		{nil, Percentiles{}},
		{[]float64{7}, Percentiles{Min: 7, P50: 7, P90: 7, P99: 7, Max: 7, Sum: 7}},
		{[]float64{10, 9, 8, 7, 6, 5, 4, 3, 2, 1}, Percentiles{Min: 1, P50: 5, P90: 9, P99: 10, Max: 10, Sum: 55}},
	} {
		if got := PercentilesOf(c.values); got != c.want {
			t.Errorf("%v gave %+v, not %+v", c.values, got, c.want)
		}
	}
}
