package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/calibration"
	"github.com/exp/exp/stats"
)

// Agree sets one rater against the reference raters, whose scores are pooled.
// A second rater is compared with the first.
func Agree(name string, r io.Reader, reference []string, o Options) (*calibration.Agreement, error) {
	var rival string
	switch {
	case len(o.Raters) > 2:
		return nil, errors.New("give --rater once, or twice to compare two judges")
	case len(o.Raters) == 2 && strings.EqualFold(o.Raters[0], o.Raters[1]):
		return nil, errors.New("name two different judges with --rater")
	case len(o.Raters) == 2:
		rival = o.Raters[1]
	}
	s, rater, err := readRater(name, r, reference, o)
	if err != nil {
		return nil, err
	}
	if err := s.checkThreshold(); err != nil {
		return nil, err
	}
	all := s.ratings(rater, rival)
	both := func(r calibration.Rated) bool { return len(r.Judge) > 0 && len(r.Reference) > 0 }
	a := &calibration.Agreement{Source: name, Rater: rater, Rival: rival, Reference: strings.Join(reference, ", "), Warnings: s.gaps()}
	if !slices.ContainsFunc(all, func(r calibration.Ratings) bool { return slices.ContainsFunc(r.Outputs, both) }) {
		return nil, fmt.Errorf("%s: no episode, arm and dimension has a score from both %s and %s", name, a.Rater, a.Reference)
	}
	return a, a.Measure(all, o.Threshold, o.Seed)
}

// checkThreshold refuses a threshold whose scale only the order of the rows would decide.
func (s *sheet) checkThreshold() error {
	if s.Threshold == nil || slices.ContainsFunc(s.dimensions, func(d results.Dimension) bool { return d.Name == results.Overall }) {
		return nil
	}
	holding := slices.DeleteFunc(slices.Clone(s.dimensions), func(d results.Dimension) bool { return !d.Holds(*s.Threshold) })
	for _, d := range holding {
		if first := holding[0]; d.Min != first.Min || d.Max != first.Max {
			return fmt.Errorf("--threshold %g could be on the scale of %s or of %s; choose one, as with --where dimension=%[2]s", *s.Threshold, first.Name, d.Name)
		}
	}
	return nil
}

// Consistency measures the spread of one rater's repeats.
func Consistency(name string, r io.Reader, o Options) (*results.Report, error) {
	if len(o.Raters) > 1 {
		return nil, errors.New("give --rater once, or add --reference to see which judge agrees with it better")
	}
	s, rater, err := readRater(name, r, nil, o)
	if err != nil {
		return nil, err
	}
	var series []results.Series
	for _, ratings := range s.ratings(rater, "") {
		one := results.Series{Dimension: ratings.Dimension}
		for _, out := range ratings.Outputs {
			one.Outputs = append(one.Outputs, stats.Repeats{Episode: out.Episode, Scores: out.Judge})
		}
		series = append(series, one)
	}
	judge := results.MeasureSpread(rater, series)
	if !slices.ContainsFunc(judge.Dimensions, func(d results.Spread) bool { return d.N > 0 }) {
		return nil, fmt.Errorf("%s: the rater scored no output twice, so there is no spread to measure; to set it against another rater, add --reference", name)
	}
	return &results.Report{
		Format: results.Format, ID: filepath.Base(name), Name: "Consistency of " + cmp.Or(rater, "the scores"), Kind: results.Table,
		Questions: results.Questions{Imported: true}, Status: results.Complete,
		Dataset: results.Dataset{Name: name, Episodes: len(s.episodes.list)}, Arms: []results.ArmSummary{},
		Consistency: &results.Consistency{Judges: []results.JudgeSpread{judge}},
		Warnings:    append(s.gaps(), "Repeats are taken to be scores of the very same text. If each has a new output, the spread includes the writer's."),
	}, nil
}

// readRater reads the rows of the reference and of the judges. One judge needs
// no naming in a table that has no more.
func readRater(name string, r io.Reader, reference []string, o Options) (*sheet, string, error) {
	switch {
	case slices.ContainsFunc(o.Raters, func(rater string) bool { return among(reference, rater) >= 0 }):
		return nil, "", errors.New("--rater and --reference name the same rater; drop --reference to measure its consistency")
	case len(o.Raters) > 0:
		o.Raters = slices.Concat(o.Raters, reference)
	}
	s, err := read(name, r, o)
	if err == nil {
		err = s.requireRaters(reference)
	}
	if err != nil {
		return nil, "", err
	}
	if len(o.Raters) > 0 {
		return s, o.Raters[0], nil
	}
	others := slices.DeleteFunc(slices.Clone(s.ratersSeen.list), func(rater string) bool { return among(reference, rater) >= 0 })
	if len(others) != 1 {
		return nil, "", fmt.Errorf("name the judge with --rater; %s has: %s", name, &s.ratersSeen)
	}
	return s, others[0], nil
}

// ratings gathers each output's scores. All raters but the judge and any rival are the reference.
func (s *sheet) ratings(judge, rival string) []calibration.Ratings {
	all := make([]calibration.Ratings, len(s.dimensions))
	for i, d := range s.dimensions {
		all[i].Dimension, all[i].RivalScale = d, d.Scale
	}
	judging := int32(among(s.raters.list, judge))
	rivalling := int32(among(s.raters.list, rival))
	at := map[int32]int{} // by arm
	for episode := range s.cells.byEpisode() {
		for cells := range runs(episode, func(c cell) int32 { return c.dimension }) {
			clear(at)
			ratings := &all[cells[0].dimension]
			for _, c := range cells {
				if c.failed() {
					continue
				}
				if _, ok := at[c.arm]; !ok {
					at[c.arm] = len(ratings.Outputs)
					ratings.Outputs = append(ratings.Outputs, calibration.Rated{Output: calibration.Output{Episode: s.episodes.list[c.episode], Arm: s.arms[c.arm]}})
				}
				out := &ratings.Outputs[at[c.arm]]
				switch {
				case c.rater == judging:
					out.Judge = append(out.Judge, c.score)
				case rival != "" && c.rater == rivalling:
					out.Rival = append(out.Rival, c.score)
				default:
					out.Reference = append(out.Reference, c.score)
				}
			}
		}
	}
	return all
}

// gaps counts the rows that hold no score. A failed arm left nothing to rate.
func (s *sheet) gaps() []string {
	n := s.missing
	for c := range s.cells.all() {
		if c.failed() {
			n++
		}
	}
	if n == 0 {
		return nil
	}
	return []string{fmt.Sprintf(noScore, n)}
}
