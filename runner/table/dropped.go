package table

import (
	"slices"
	"strconv"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
)

// noteLook reads from an arm's first row how far a run that stops early took it.
func (s *sheet) noteLook(row dataset.Row, arm int32) error {
	if _, noted := s.dropped[arm]; noted {
		return nil
	}
	s.dropped[arm] = nil
	var alpha float64
	if text := row.Get(results.AlphaColumn); text != "" {
		alpha, _ = strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64) // what is no number is out of range
		if !(alpha > 0 && alpha <= 0.05) {
			return row.Errorf("%s is %q; write an error rate of up to 0.05", results.AlphaColumn, text)
		}
	}
	text := row.Get(results.DroppedColumn)
	if dataset.IsMissing(text) {
		s.alpha = max(s.alpha, alpha)
		return nil
	}
	after, _ := strconv.ParseFloat(text, 64) // a data frame writes 8.0 in a column with gaps
	if !(after >= 1 && after == float64(int(after))) {
		return row.Errorf("%s is %q; write a number of episodes", results.DroppedColumn, text)
	}
	s.dropped[arm] = &results.Dropped{After: int(after), BeatenBy: strings.Clone(row.Get(results.BeatenByColumn)), Alpha: alpha}
	return nil
}

// saw reports whether an arm was given the episode of some cells. A dropped one has a row for each that it was.
func (s *sheet) saw(arm int32, cells []cell) bool {
	if s.dropped[arm] == nil || slices.ContainsFunc(cells, func(c cell) bool { return c.arm == arm }) {
		return true
	}
	episode := s.episodes.list[cells[0].episode]
	return slices.ContainsFunc(s.dimNames.list, func(dimension string) bool { return s.blanks[blank{episode, dimension, arm}] > 0 })
}
