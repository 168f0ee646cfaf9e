package stats

import (
	"math"
	"sort"
)

// MaxNeeded caps every count of episodes or cases: it means "this many or more".
const MaxNeeded = 1_000_000

// Detectable is the effect that n episodes with the spread of diffs detect with 80% power.
func Detectable(diffs []float64, n int, o Options) float64 {
	s := newSample(diffs, o.Step)
	m := float64(max(n, 2))
	d := s.pseudo(0)
	v := s.squares(s.mean)/float64(max(s.n-1, 1)) + d*d/m
	return finite((tAbove(o.tail(), m-1) + tAbove(0.2, m-1)) * math.Sqrt(v/m) * s.unit)
}

// Needed is how many episodes detect effect with 80% power.
func Needed(diffs []float64, effect float64, o Options) int {
	return 2 + sort.Search(MaxNeeded-2, func(i int) bool { return Detectable(diffs, i+2, o) <= math.Abs(effect) })
}
