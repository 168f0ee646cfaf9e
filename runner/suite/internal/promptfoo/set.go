package promptfoo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

const assertSet = "assert-set"

// set makes one check of an assert-set. Its members add up as a case's checks do.
func (r *reader) set(a assertion, c *scene, set golden.Check) golden.Check {
	d := c.decider(a)
	s := d.scorer()
	var parts []golden.Check
	var written []assertion
	for _, member := range a.members {
		part := r.check(member, c)
		member.Check = part
		if written = append(written, member); part.Type == "" || !r.build(&part) {
			set.Type = ""
			continue
		}
		parts, set.Uses = append(parts, part), append(set.Uses, part)
		s.Roles, s.Context = append(s.Roles, part.Scorer.Roles...), append(s.Context, part.Scorer.Context...)
		s.Priced, s.Timed = s.Priced || part.Scorer.Priced, s.Timed || part.Scorer.Timed
		if metric := (results.Dimension{Name: part.Metric, Scale: results.PassFail}); part.Metric != "" && !slices.Contains(s.Dimensions, metric) {
			s.Dimensions = append(s.Dimensions, metric)
		}
	}
	s.Score = func(ctx context.Context, in score.Input) ([]results.Score, error) {
		var sum, weights float64
		var failures []string
		var metrics []results.Score
		for _, part := range parts {
			scoring := score.Bound{Scorer: *part.Scorer}.Apply(ctx, in)
			passed, why, err := score.Passes(part.Scorer.Dimensions, scoring)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", part.Type, err)
			}
			sum, weights = sum+part.Weight*golden.Share(part.Scorer.Dimensions, scoring.Scores, passed), weights+part.Weight
			if !passed && part.Weight > 0 {
				failures = append(failures, cmp.Or(part.Metric, part.Type)+": "+why.Reason)
			}
			if part.Metric != "" {
				metrics = append(metrics, results.Score{Dimension: part.Metric, Value: oneIf(passed), Reason: why.Reason})
			}
		}
		v := verdict{pass: failures == nil, score: sum / cmp.Or(weights, 1)}
		if a.Threshold != nil {
			v.pass = v.score >= *a.Threshold
			failures = append(failures, fmt.Sprintf("the set's weighted mean is %.4g, against a threshold of %g", v.score, *a.Threshold))
		}
		v.reason = cmp.Or(strings.Join(failures, "; "), "every check passed")
		return append(d.scores(v), metrics...), nil
	}
	set.Value, set.Scorer = describe(written), &s
	return set
}
