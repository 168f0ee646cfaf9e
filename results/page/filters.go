package page

import (
	"maps"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/report"
)

// A filter is a choice under Show, with the rows that it leaves.
type filter struct {
	Name string `json:"name"`
	// Dimension is the one that it is offered with, if not with all. Arm is the one that it is about, if only one.
	Dimension string `json:"dimension,omitempty"`
	Arm       string `json:"arm,omitempty"`
	Rows      []int  `json:"rows"`
}

// add adds the rows that pass to the filter of that name and dimension, which it makes if need be.
func (s *episodeTable) add(f filter, passes func(row int) bool) {
	i := slices.IndexFunc(s.Filters, func(g filter) bool { return g.Name == f.Name && g.Dimension == f.Dimension })
	if i < 0 {
		i, s.Filters = len(s.Filters), append(s.Filters, f)
	}
	rows := s.Filters[i].Rows
	for row := range s.Episodes {
		if passes(row) {
			rows = append(rows, row)
		}
	}
	slices.Sort(rows)
	s.Filters[i].Rows = slices.Compact(rows)
}

func (s *episodeTable) columnsOf(kind string) []*column {
	return slices.DeleteFunc(slices.Clone(s.Columns), func(c *column) bool { return c.Kind != kind || len(c.Figures) == 0 })
}

func (c *column) isCheck() bool { return c.Words != nil && c.Words[0].Outcome != "" }

func (s *episodeTable) addFilters(t *results.Tally, r *results.Report) {
	s.filterByOutcome(len(t.Manifest.VerdictArms()) > 1)
	s.filterByChange(r)
	for _, f := range r.Findings {
		s.add(filter{Name: report.PoorFilter(f.Arm), Dimension: f.Name, Arm: f.Arm}, func(row int) bool {
			score, ok := t.Value(f.Arm, s.Episodes[row], f.Name)
			return ok && f.IsPoor(results.Round(score))
		})
	}
	for _, c := range s.columnsOf("problem") {
		s.add(filter{Name: "with a problem"}, func(row int) bool { return c.Cells[row] >= 0 })
	}
	for _, c := range s.columnsOf("group") {
		rows := map[string][]int{}
		for row := range s.Episodes {
			rows[c.at(row).Text] = append(rows[c.at(row).Text], row)
		}
		for _, value := range slices.Sorted(maps.Keys(rows)) {
			s.Filters = append(s.Filters, filter{Name: c.Name + " " + value, Rows: rows[value]})
		}
	}
}

// filterByOutcome leaves a control out of plain "failing", as the report's lists do.
func (s *episodeTable) filterByOutcome(severalArms bool) {
	for _, name := range []string{"failing", "undecided", "passing"} {
		outcome := map[string]results.Outcome{"failing": results.GateFailed, "undecided": results.GateUndecided, "passing": results.GatePassed}[name]
		checks := slices.DeleteFunc(s.columnsOf("score"), func(c *column) bool { return !c.isCheck() })
		has := func(c *column) func(int) bool { return func(row int) bool { return c.at(row).Outcome == outcome } }
		for _, c := range checks {
			// That a case passes on one of several targets says little.
			if !c.Spared && (outcome != results.GatePassed || !severalArms) {
				s.add(filter{Name: name, Dimension: c.Dimension.Name}, has(c))
			}
		}
		for _, c := range checks {
			if severalArms {
				s.add(filter{Name: name + " on " + c.Name, Dimension: c.Dimension.Name, Arm: c.Name}, has(c))
			}
		}
	}
}

// filterByChange keeps the plain words for the report's own comparison, or the only one.
func (s *episodeTable) filterByChange(r *results.Report) {
	var main results.Contrast
	if all := r.Comparisons(); r.Comparison != nil || len(all) == 1 {
		main = all[0].Contrast
	}
	for _, c := range s.columnsOf("change") {
		var pair string
		if c.From != main.A || c.Name != main.B {
			pair = ", " + c.From + " → " + c.Name
		}
		for _, way := range []struct{ name, way string }{{"worse", "down"}, {"better", "up"}, {"tied", "same"}} {
			if c.Dimension.Better != results.Neither {
				s.add(filter{Name: way.name + pair, Dimension: c.Dimension.Name, Arm: c.Name}, func(row int) bool { return c.at(row).Way == way.way })
			}
		}
	}
}

// addCaseChanges shows the cases that the report lists as broken or fixed. A change
// of score may hide them, since it leaves out the trials that gave no output.
func (s *episodeTable) addCaseChanges(cases *results.Cases) {
	var broke, fixed int
	for _, change := range cases.Changes {
		broke, fixed = broke+change.Broke, fixed+change.Fixed
	}
	broken := slices.DeleteFunc(slices.Clone(cases.Failures), func(c results.CaseResult) bool { return !c.Broke })
	s.markCases(cases, broken, broke, figure{Value: -1, Text: "broke", Way: "down"})
	s.markCases(cases, cases.Fixed, fixed, figure{Value: 1, Text: "fixed", Way: "up"})
}

func (s *episodeTable) markCases(cases *results.Cases, listed []results.CaseResult, total int, f figure) {
	if total == 0 || len(listed) < total { // the report's list is cut short
		return
	}
	type failure struct{ episode, dimension string }
	fails := map[failure]bool{}
	for _, c := range listed {
		for _, dimension := range append([]string{results.Overall}, c.Checks...) {
			fails[failure{c.Episode, dimension}] = true
		}
	}
	for _, c := range s.columnsOf("score") {
		if c.isCheck() {
			s.add(filter{Name: f.Text, Dimension: c.Dimension.Name}, func(row int) bool { return fails[failure{s.Episodes[row], c.Dimension.Name}] })
		}
	}
	i := slices.IndexFunc(s.Columns, func(c *column) bool {
		return c.From == cases.Changes[0].Before && c.Name == cases.Changes[0].Arm && c.Dimension.Name == results.Overall
	})
	for row, id := range s.Episodes {
		if i >= 0 && fails[failure{id, results.Overall}] { // a baseline has no column
			s.Columns[i].Cells[row] = s.Columns[i].place(f, nil)
		}
	}
}
