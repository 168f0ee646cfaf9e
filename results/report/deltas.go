package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/exp/exp/results"
)

// A labelled delta is one row of a table.
type labelled struct {
	label string
	results.Delta
}

// A forest is a table of deltas, whose intervals a page draws as vectors.
type forest struct {
	table
	deltas []labelled
}

func dimensionRows(c *results.Comparison) []labelled {
	var rows []labelled
	if c.Overall != nil {
		rows = append(rows, labelled{results.Overall, *c.Overall})
	}
	for _, d := range c.Dimensions {
		rows = append(rows, labelled{rowLabel(d.Dimension), d})
	}
	return rows
}

func rowLabel(d results.Dimension) string {
	if d.Parent != "" {
		return "  " + d.Name
	}
	return d.Name
}

func (l labelled) isWinRate() bool { return l.WinRate != nil }

func winRateRows(c *results.Comparison) []labelled {
	return slices.DeleteFunc(dimensionRows(c), func(l labelled) bool { return !l.isWinRate() })
}

// winRateTable is the table of deltas with its figures turned into win rates.
func winRateTable(corner string, rows []labelled) forest {
	t := deltaTable("", rows)
	t.align = "lrlrrpl"
	t.header = []string{corner, "B wins", "95% interval", "by position", "n", fmt.Sprintf("%*s%*s", arm+2, "50%", arm-1, ""), "verdict"}
	for i, row := range rows {
		w := row.WinRate
		t.rows[i] = slices.Replace(t.rows[i], 1, 5, cells(rate(w.Rate), winInterval(w), rate(w.Position))...)
	}
	return t
}

func groupRows(c *results.Comparison) []labelled {
	var rows []labelled
	for _, g := range c.Groups {
		rows = append(rows, labelled{g.Field + " " + g.Value, g.Overall})
	}
	return rows
}

// A groupTable has each group's overall delta. A page adds a map of every dimension.
type groupTable struct {
	forest
	comparison *results.Comparison
}

func newGroupTable(c *results.Comparison) groupTable {
	rows := groupRows(c)
	if rows[0].isWinRate() {
		return groupTable{winRateTable("overall, by", rows), c}
	}
	return groupTable{deltaTable("overall, by", rows), c}
}

// deltaTable draws the rows that share the first row's scale on one axis. Any
// other row is drawn to its own size, and shows only where zero lies.
func deltaTable(corner string, rows []labelled) forest {
	reach := func(d results.Delta) float64 { return max(math.Abs(d.Low), math.Abs(d.High)) }
	onAxis := func(d results.Delta) bool { return d.Scale == rows[0].Scale }
	var axis float64
	for _, row := range rows {
		if onAxis(row.Delta) {
			axis = max(axis, reach(row.Delta))
		}
	}
	t := table{align: "lrrrlrpl", header: []string{corner, "A", "B", "delta", "95% interval", "n", fmt.Sprintf("%*s%*s", arm+1, "0", arm, ""), "verdict"}}
	for _, row := range rows {
		size := axis
		if !onAxis(row.Delta) {
			size = reach(row.Delta)
		}
		line := cells(row.label, number(row.A), number(row.B), signed(row.Delta.Delta), interval(row.Delta), count(row.N), draw(row.Delta, size), string(row.Verdict))
		line[6].tone, line[7].tone = toneOf(row.Verdict), toneOf(row.Verdict)
		if row.label == results.Overall {
			line[0].tone = strong
		}
		t.rows = append(t.rows, line)
	}
	return forest{t, rows}
}

func interval(d results.Delta) string { return signed(d.Low) + " to " + signed(d.High) }

func winInterval(w *results.WinRate) string { return rate(w.Low) + " to " + rate(w.High) }

func toneOf(v results.Verdict) tone {
	return map[results.Verdict]tone{results.Better: good, results.Worse: bad}[v]
}

// arm is how many characters a drawing has on each side of zero.
const arm = 9

// draw lets an interval touch the zero line only if it holds zero.
func draw(d results.Delta, size float64) string {
	at := func(v float64) int {
		if v == 0 {
			return arm
		}
		return arm + int(math.Copysign(min(max(math.Round(math.Abs(v)/size*arm), 1), arm), v))
	}
	line := slices.Repeat([]rune{' '}, 2*arm+1)
	line[arm] = '│'
	low, high := at(d.Low), at(d.High)
	for i := low; i <= high; i++ {
		line[i] = '─'
	}
	line[low], line[high] = '├', '┤'
	if low <= arm && arm <= high {
		line[arm] = '┼'
	}
	line[at(d.Delta)] = '●'
	return string(line)
}
