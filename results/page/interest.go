package page

import (
	"cmp"
	"slices"

	"github.com/exp/exp/results"
)

// byInterest lists the episodes that a reader is likeliest to open first: in
// turn, one that went wrong, one that fell, one that rose and one that scored low.
func (s *episodeTable) byInterest() []string {
	var rankings [][]int
	for _, c := range s.Columns {
		switch overall := c.Dimension.Name == results.Overall; {
		case c.Kind == "problem", c.Kind == "score" && overall && c.Dimension.Better == results.Lower:
			rankings = append(rankings, c.rank(-1))
		case c.Kind == "score" && overall:
			rankings = append(rankings, c.rank(1))
		case c.Kind == "change" && overall:
			rankings = append(rankings, c.rank(1), c.rank(-1))
		}
	}
	ids, taken := make([]string, 0, len(s.Episodes)), make([]bool, len(s.Episodes))
	take := func(row int) {
		if !taken[row] {
			ids, taken[row] = append(ids, s.Episodes[row]), true
		}
	}
	for i := range s.Episodes {
		for _, rows := range rankings {
			if i < len(rows) {
				take(rows[i])
			}
		}
	}
	for row := range s.Episodes {
		take(row)
	}
	return ids
}

// rank lists the rows that have a figure, by sign times its value.
func (c *column) rank(sign float64) []int {
	var rows []int
	for row, i := range c.Cells {
		if i >= 0 {
			rows = append(rows, row)
		}
	}
	value := func(row int) float64 { return sign * c.at(row).Value }
	slices.SortFunc(rows, func(x, y int) int { return cmp.Or(cmp.Compare(value(x), value(y)), x-y) })
	return rows
}
