// Package table takes scores that were made elsewhere: it compares or ranks arms, or measures a rater.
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
)

const noScore = "Rows left out for having no score: %d."

// Options match the flags of "exp compare" and "exp calibrate".
type Options struct {
	// A and B are the arms to compare. Without B all are ranked, against A or else the table's first.
	A, B string
	// Raters keeps only their scores. Several are pooled, each against itself.
	Raters []string
	// Scale overrides the table's scale column and the default of 1 to 5.
	Scale     *results.Scale
	Where, By []string
	// Threshold is where [Agree] counts scores as falling on different sides.
	Threshold *float64
	Seed      uint64
	Margin    float64
}

// maxArms is how many a table may rank. Each is held against every other.
const maxArms = 500

// Compare compares two arms of a score table, or ranks all. The name is for messages.
func Compare(name string, r io.Reader, o Options) (*results.Report, error) {
	if o.B != "" && (o.A == "" || strings.EqualFold(o.A, o.B)) {
		return nil, errors.New("name two different arms with --a and --b, or drop --b to rank all")
	}
	s, err := read(name, r, o)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.checkArms(), s.checkRaters(), s.checkGroups()); err != nil {
		return nil, err
	}
	s.allowFractions()
	t := s.newTally()
	planned := slots(s.cells.all(), map[slot]bool{})
	var partial int
	for cells := range s.cells.drain() {
		whole, err := s.enter(t, cells, s.missingShares(cells, planned))
		if err != nil {
			return nil, err
		} else if !whole {
			partial++
		}
	}
	report := t.Report()
	if !slices.ContainsFunc(report.Comparisons(), func(c *results.Comparison) bool { return c.Pairs+len(c.Dimensions) > 0 || c.OnlyFailures != nil }) {
		return nil, fmt.Errorf("%s: no episode has a score for both %s and %s", name, s.arms[0], s.candidates())
	}
	unpaired := min(len(t.EpisodeIDs([]string{report.Contrast.A})), len(t.EpisodeIDs([]string{report.Contrast.B}))) - report.Pairs
	if report.Overall == nil && report.OnlyFailures == nil {
		unpaired = 0
		report.Warnings = append(report.Warnings, `The dimensions differ in scale or direction, so they have no mean. For a verdict, add rows for a dimension named "overall".`)
	}
	for _, w := range []struct {
		n    int
		text string
	}{
		{s.missing, noScore},
		{unpaired, "Episodes left out for lacking a score in one arm: %d."},
		{partial, "Episodes whose overall score is the mean of only the dimensions that both arms have: %d."},
	} {
		if w.n > 0 {
			report.Warnings = append(report.Warnings, fmt.Sprintf(w.text, w.n))
		}
	}
	return report, nil
}

// candidates names those beside the control, for a message.
func (s *sheet) candidates() string {
	if len(s.arms) == 2 {
		return s.arms[1]
	}
	return "another arm"
}

func (s *sheet) checkArms() error {
	switch n := len(s.arms); {
	case n < 2:
		return fmt.Errorf("%s has scores for only one arm; it has: %s", s.name, &s.armsSeen)
	case n > maxArms:
		return fmt.Errorf("%s has %d arms, and at most %d are ranked; choose two with --a and --b, or some with --where", s.name, n, maxArms)
	}
	return nil
}

// checkRaters refuses to subtract one rater's scores from another's, or to pool raters unasked.
func (s *sheet) checkRaters() error {
	seen, arms := map[slot]bool{}, map[[2]int32]int{} // by dimension and rater
	for c := range s.cells.all() {
		if rated := (slot{arm: c.arm, dimension: c.dimension, rater: c.rater}); !seen[rated] {
			seen[rated] = true
			arms[[2]int32{c.dimension, c.rater}]++
		}
	}
	var paired bool
	for d := range s.dimensions {
		var both []string
		for r, rater := range s.raters.list {
			if arms[[2]int32{int32(d), int32(r)}] == len(s.arms) {
				both, paired = append(both, rater), true
			}
		}
		if len(both) > 1 && len(s.Raters) == 0 {
			return fmt.Errorf("%s has several raters; choose with --rater, once for each to pool: %s", s.name, strings.Join(both, ", "))
		}
	}
	switch {
	case paired || len(s.raters.list) <= 1:
		return nil
	case len(s.arms) > 2:
		return fmt.Errorf("%s: no rater scored all %d arms, and scores of different raters cannot be compared; choose one with --rater: %s", s.name, len(s.arms), &s.raters)
	}
	return fmt.Errorf("%s: no rater scored both %s and %s, and scores of different raters cannot be compared (raters: %s)", s.name, s.arms[0], s.arms[1], &s.raters)
}

func (s *sheet) checkGroups() error {
	groups := results.GroupLimit{}
	for _, g := range s.groups {
		if err := groups.Add(g); err != nil {
			return err
		}
	}
	return nil
}

// allowFractions drops the step of a scale from 0 to 1 if some score lies between the two.
func (s *sheet) allowFractions() {
	if s.Scale == nil || *s.Scale != results.PassFail {
		return
	}
	for c := range s.cells.all() {
		if c.score > 0 && c.score < 1 {
			for i := range s.dimensions {
				s.dimensions[i].Step = 0
			}
			return
		}
	}
}

// derivesOverall reports whether the overall score is to be the mean of the dimensions.
func (s *sheet) derivesOverall() bool {
	return !slices.ContainsFunc(s.dimensions, func(d results.Dimension) bool {
		return d.Name == results.Overall || d.Scale != s.dimensions[0].Scale || d.Better != s.dimensions[0].Better
	})
}

func (s *sheet) newTally() *results.Tally {
	dimensions := s.dimensions
	if len(dimensions) > 0 && s.derivesOverall() {
		dimensions = append([]results.Dimension{{Name: results.Overall, Scale: dimensions[0].Scale, Better: dimensions[0].Better}}, dimensions...)
	}
	scorers := []results.Scorer{{Dimensions: dimensions}}
	m := &results.Manifest{
		ID: filepath.Base(s.name), Name: s.arms[1] + " against " + s.arms[0], Kind: results.Table, Questions: results.Questions{Imported: true},
		Seed: s.Seed, Margin: s.Margin, By: s.By, Alpha: s.alpha, Selected: len(s.episodes.list),
		Dataset: results.Dataset{Name: s.name, Episodes: len(s.episodes.list)}, Episodes: new(len(s.episodes.list)),
	}
	for i, arm := range s.arms {
		m.Arms = append(m.Arms, results.Arm{Name: arm, Scorers: scorers, Dropped: s.dropped[int32(i)]})
		if i > 0 {
			m.Contrasts = append(m.Contrasts, results.Contrast{A: s.arms[0], B: arm})
		}
	}
	if len(s.arms) > 2 {
		m.Name = fmt.Sprintf("%d arms", len(s.arms))
	}
	return results.NewTally(m)
}
