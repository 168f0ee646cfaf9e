package stats

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// RankCorrelation is Spearman's correlation of finite pairs, with its two-sided
// p-value by Student's t. With fewer than [MinEpisodes] pairs, or a side that
// never varies, it is 0 with p = 1.
func RankCorrelation(x, y []float64) (r, p float64) {
	if len(x) < MinEpisodes {
		return 0, 1
	}
	if r = stat.Correlation(ranks(x), ranks(y), nil); math.IsNaN(r) {
		return 0, 1
	}
	df := float64(len(x) - 2)
	t := math.Abs(r) * math.Sqrt(df/max(1-r*r, 1e-12))
	return r, 2 * distuv.StudentsT{Sigma: 1, Nu: df}.Survival(t)
}

// ranks gives tied values the middle of their ranks.
func ranks(x []float64) []float64 {
	sorted, ranks := slices.Sorted(slices.Values(x)), make([]float64, len(x))
	for i, v := range x {
		first, _ := slices.BinarySearch(sorted, v)
		ranks[i] = float64(first+sort.Search(len(x), func(j int) bool { return sorted[j] > v })) / 2
	}
	return ranks
}
