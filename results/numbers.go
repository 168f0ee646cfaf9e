package results

import (
	"math"
	"slices"
)

// Round drops the noise of floating-point sums, so that equal scores tie and a
// mean of exactly 3 is not below 3.
func Round(v float64) float64 {
	if math.Abs(v) > 1e6 {
		return v
	}
	return math.Round(v*1e9)/1e9 + 0 // adding 0 turns -0 into 0
}

// A mean skips NaN, and is NaN when it has nothing.
type mean struct {
	sum float64
	n   int
}

func (m *mean) add(v float64) {
	if !math.IsNaN(v) {
		m.sum += v
		m.n++
	}
}

func (m *mean) value() float64 { return m.sum / float64(m.n) }

func average(values []float64) float64 {
	var m mean
	for _, v := range values {
		m.add(v)
	}
	return Round(m.value())
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// keepTop adds x to a list of the few with the largest size; ties keep their order.
func keepTop[T any](list []T, x T, most int, size func(T) float64) []T {
	i := len(list)
	for i > 0 && size(list[i-1]) < size(x) {
		i--
	}
	if i < most {
		list = slices.Insert(list, i, x)
	}
	return list[:min(len(list), most)]
}
