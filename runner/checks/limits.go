package checks

import (
	"context"
	"errors"
	"fmt"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

func cost(spec score.Spec) (score.Scorer, error) {
	s, err := limit(spec, "US dollars", func(in score.Input) (float64, error) {
		if in.Cost == nil {
			return 0, errors.New("the cost is unknown; set the model's price")
		}
		return *in.Cost, nil
	})
	s.Priced = true
	return s, err
}

func latency(spec score.Spec) (score.Scorer, error) {
	s, err := limit(spec, "milliseconds", func(in score.Input) (float64, error) { return score.Millis(in.Latency), nil })
	s.Timed = true
	return s, err
}

// limit is a measure that has no scale, and needs a threshold.
func limit(spec score.Spec, unit string, measure func(score.Input) (float64, error)) (score.Scorer, error) {
	if spec.Threshold == nil || !(*spec.Threshold >= 0) {
		return score.Scorer{}, fmt.Errorf("it needs a threshold of 0 or more, in %s", unit)
	}
	return check[none]{
		dimension: results.Dimension{Better: results.Lower, NonNegative: true},
		score: func(_ context.Context, s subject, _ none) ([]results.Score, error) {
			v, err := measure(s.Input)
			return []results.Score{{Value: v, Reason: "in " + unit}}, err
		},
	}.build(spec)
}
