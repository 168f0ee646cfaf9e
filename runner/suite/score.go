package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

type testCase struct {
	parts     []part
	threshold *float64
}

// A finding is what one check made of an output.
type finding struct {
	part
	results.Scoring
	// decided is false for a check that erred, only measures or did not apply.
	decided, passed bool
	why             results.Score
}

func (l *checklist) score(ctx context.Context, in score.Input) ([]results.Score, error) {
	tc, ok := l.cases[in.Episode.ID]
	if !ok {
		return nil, errors.New("the suite no longer has this case")
	}
	if len(tc.parts) == 0 {
		return nil, nil
	}
	findings := make([]finding, len(tc.parts))
	var wg sync.WaitGroup
	for i, p := range tc.parts {
		apply := func() { findings[i] = p.find(ctx, in) }
		if len(p.Roles) > 0 {
			wg.Go(apply)
		} else {
			apply()
		}
	}
	wg.Wait()
	overall, err := tc.overall(findings)
	return append(overall, dimensions(findings)...), err
}

// exempt names the dimensions that none of a case's checks gives.
func (l *checklist) exempt(e dataset.Episode) (names []string) {
	for _, d := range l.dimensions {
		gives := func(p part) bool {
			return p.check.Metric == d.Name || p.check.Metric == "" && slices.ContainsFunc(p.Dimensions, func(own results.Dimension) bool { return own.Name == d.Name })
		}
		if d.Name != results.Overall && !slices.ContainsFunc(l.cases[e.ID].parts, gives) {
			names = append(names, d.Name)
		}
	}
	return names
}

func (p part) find(ctx context.Context, in score.Input) finding {
	f := finding{part: p, Scoring: p.bound().Apply(ctx, in)}
	var err error
	f.passed, f.why, err = score.Passes(p.Dimensions, f.Scoring)
	f.decided = err == nil
	return f
}

// overall has no score if a check erred, unless the case fails whatever that check would have said.
func (tc testCase) overall(findings []finding) ([]results.Score, error) {
	var failures, errs []string
	var best, weights float64
	for _, f := range findings {
		switch {
		case f.Error != "":
			errs = append(errs, f.Name+": "+f.Error)
			best, weights = best+f.check.Weight, weights+f.check.Weight
		case f.decided:
			best, weights = best+f.check.Weight*golden.Share(f.Dimensions, f.Scores, f.passed), weights+f.check.Weight
			if !f.passed && f.check.Weight > 0 {
				failures = append(failures, f.line())
			}
		}
	}
	var err error
	if errs != nil {
		err = errors.New(strings.Join(errs, "; "))
	} else if !slices.ContainsFunc(findings, func(f finding) bool { return f.decided }) {
		return nil, errors.New("none of the case's checks applied to the output")
	}
	failed, reason := failures != nil, "every check passed"
	if tc.threshold != nil {
		mean := best / cmp.Or(weights, 1)
		failed, reason = mean < *tc.threshold, fmt.Sprintf("the checks' weighted mean is %.4g, against a threshold of %g", mean, *tc.threshold)
		failures = append(failures, reason)
	}
	switch {
	case failed:
		return []results.Score{{Dimension: results.Overall, Reason: strings.Join(failures, "\n")}}, err
	case err != nil:
		return nil, err
	}
	return []results.Score{{Dimension: results.Overall, Value: 1, Reason: reason}}, nil
}

func (f finding) line() string {
	line := cmp.Or(f.check.Metric, f.Name) + ": " + f.why.Reason
	if f.why.Quote != "" && !f.why.QuoteNotFound {
		line += " “" + f.why.Quote + "”"
	}
	return strings.Join(strings.FieldsFunc(line, func(r rune) bool { return r == '\n' || r == '\r' }), " ")
}

// A group holds the scores that checks gave under one name.
type group struct {
	results.Dimension
	scores []results.Score
	erred  bool
}

// dimensions gives each name one score, however many of the case's checks share it.
func dimensions(findings []finding) []results.Score {
	var groups []group
	add := func(d results.Dimension, f finding, scores []results.Score) {
		i := slices.IndexFunc(groups, func(p group) bool { return p.Name == d.Name })
		if i < 0 {
			i, groups = len(groups), append(groups, group{Dimension: d})
		}
		groups[i].erred = groups[i].erred || f.Error != ""
		for _, s := range scores {
			if s.Dimension == d.Name {
				groups[i].scores = append(groups[i].scores, s)
			}
		}
	}
	for _, f := range findings {
		if f.check.Metric != "" {
			add(results.Dimension{Name: f.check.Metric, Scale: results.PassFail}, f, f.asMetric())
			continue
		}
		for _, d := range f.Dimensions {
			add(d, f, f.Scores)
		}
	}
	var scores []results.Score
	for _, p := range groups {
		if s, ok := p.merge(); ok {
			scores = append(scores, s)
		}
	}
	return scores
}

func (f finding) asMetric() []results.Score {
	if !f.decided {
		return nil
	}
	s := f.why
	s.Dimension, s.Value = f.check.Metric, 0
	if f.passed {
		s.Value = 1
	}
	return []results.Score{s}
}

// merge takes the worst of pass/fail scores, and the mean of graded ones.
func (p group) merge() (results.Score, bool) {
	if len(p.scores) == 0 {
		return results.Score{}, false
	}
	merged := p.scores[0]
	if p.Scale == results.PassFail && p.Better != results.Neither {
		if i := slices.IndexFunc(p.scores, func(s results.Score) bool { return (s.Value == 1) == (p.Better == results.Lower) }); i >= 0 {
			return p.scores[i], true
		}
		return merged, !p.erred
	}
	for _, s := range p.scores[1:] {
		merged.Value, merged.Reason = merged.Value+s.Value, merged.Reason+"; "+s.Reason
	}
	merged.Value /= float64(len(p.scores))
	return merged, !p.erred
}
