package golden

import (
	"slices"

	"github.com/exp/exp/results"
)

// RawSuffix ends the name of a dimension that holds a check's grade as it came, perhaps off its scale.
const RawSuffix = "_raw"

// Share is what a check adds to a weighted mean: its grade if it has one, or else whether it passed.
func Share(dimensions []results.Dimension, scores []results.Score, passed bool) float64 {
	d := dimensions[0]
	find := func(name string) int {
		return slices.IndexFunc(scores, func(s results.Score) bool { return s.Dimension == name })
	}
	switch raw, graded := find(d.Name+RawSuffix), find(d.Name); {
	case raw >= 0:
		return scores[raw].Value
	case graded >= 0 && d.Min == 0 && d.Max == 1 && d.Better == results.Higher:
		return scores[graded].Value
	case passed:
		return 1
	}
	return 0
}
