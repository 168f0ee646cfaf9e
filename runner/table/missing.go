package table

import (
	"iter"
	"slices"

	"github.com/exp/exp/results"
)

// A slot is a rating that an arm may have in an episode.
type slot struct{ arm, dimension, rater, repeat int32 }

func (c cell) slot(arm int32) slot { return slot{arm, c.dimension, c.rater, c.repeat} }

// anySlot stands for all ratings of the cell's dimension.
func (c cell) anySlot(arm int32) slot { return slot{arm, c.dimension, -1, -1} }

// slots notes those that the cells fill, in a map that it clears first.
func slots(cells iter.Seq[cell], filled map[slot]bool) map[slot]bool {
	clear(filled)
	for c := range cells {
		filled[c.slot(c.arm)], filled[c.anySlot(c.arm)] = true, true
	}
	return filled
}

// missingShares gives the share of an episode's ratings that each arm lacks, by dimension: those
// left blank, and those that another arm has a row for, though the table plans them for this one too.
func (s *sheet) missingShares(cells []cell, planned map[slot]bool) []map[string]float64 {
	gaps := make([]map[string]float64, len(s.arms))
	episode := s.episodes.list[cells[0].episode]
	failed := map[[2]int32]bool{} // by arm and repeat
	for _, c := range cells {
		if c.failed() {
			failed[[2]int32{c.arm, c.repeat}] = true
		}
	}
	filled := map[slot]bool{}
	lacks := func(s slot) bool { return !filled[s] && planned[s] }
	var dimensions float64
	for rated := range runs(cells, func(c cell) int32 { return c.dimension }) {
		dimensions++
		filled = slots(slices.Values(rated), filled)
		d, scored := rated[0].dimension, s.sum(rated)
		for arm := range int32(len(s.arms)) {
			var absent int
			rival := fullest(rated, scored, arm)
			for _, c := range rated {
				if c.arm == rival && (lacks(c.slot(arm)) || lacks(c.anySlot(arm))) && !failed[[2]int32{arm, c.repeat}] {
					absent++
				}
			}
			n := float64(max(absent, s.blanks[blank{episode, s.dimNames.list[d], arm}]))
			if n == 0 {
				continue
			}
			if gaps[arm] == nil {
				gaps[arm] = map[string]float64{}
			}
			gaps[arm][s.dimensions[d].Name] = n / (n + scored[arm].n)
		}
	}
	for _, shares := range gaps {
		if shares != nil && s.derivesOverall() {
			var sum float64
			for _, d := range s.dimensions {
				sum += shares[d.Name]
			}
			shares[results.Overall] = sum / dimensions
		}
	}
	return gaps
}

// fullest is the arm, other than one, with the most scores among the cells, or -1.
func fullest(cells []cell, scored sums, besides int32) int32 {
	arm := int32(-1)
	for _, c := range cells {
		if c.arm != besides && (arm < 0 || scored[c.arm].n > scored[arm].n) {
			arm = c.arm
		}
	}
	return arm
}
