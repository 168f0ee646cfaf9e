package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/exp/exp/results"
)

// A tile is one cell of a heat map. Its figure says all that its colour does.
type tile struct {
	dimension              string
	figure, interval, word string
	n                      int
	way                    string
	// heat runs from 0 to 1.
	heat float64
}

// heatMap has a row of tiles for each group, and a column for each dimension.
func (m *markup) heatMap(corner string, groups []string, rows [][]tile, key string) {
	var columns []string
	for _, t := range slices.Concat(rows...) {
		if !slices.Contains(columns, t.dimension) {
			columns = append(columns, t.dimension)
		}
	}
	if len(columns) < 2 {
		return
	}
	m.put(`<div class="card scroll" tabindex="0"><table class="heat"><thead><tr><th scope="col">%s</th>`, corner)
	for _, column := range columns {
		m.put(`<th scope="col">`)
		for word := range strings.SplitAfterSeq(column, "_") {
			m.put(`%s<wbr>`, word)
		}
		m.put(`</th>`)
	}
	m.put(`</tr></thead><tbody>`)
	for i, row := range rows {
		n := row[0].n
		m.put(`<tr><th scope="row">%s<small>n = %s</small></th>`, groups[i], count(n))
		for _, column := range columns {
			if j := slices.IndexFunc(row, func(t tile) bool { return t.dimension == column }); j >= 0 {
				m.tile(row[j], n)
			} else {
				m.put(`<td></td>`)
			}
		}
		m.put(`</tr>`)
	}
	m.put(`</tbody></table></div><p class="key">%s</p>`, key)
}

func (m *markup) tile(t tile, rowN int) {
	m.put(`<td class="%s %s"><b>%s</b> <em>%s</em>`, t.way, fmt.Sprintf("heat%.0f", math.Ceil(4*t.heat)), t.figure, t.word)
	if t.n != rowN {
		m.put(` <em>n = %s</em>`, count(t.n))
	}
	m.put(`<small>%s</small></td>`, t.interval)
}

// deltaMap shades a delta by its share of the scale, and keeps the full colour for verdicts.
func (m *markup) deltaMap(c *results.Comparison) {
	var groups []string
	rows := make([][]tile, len(c.Groups))
	for i, group := range groupRows(c) {
		groups = append(groups, group.label)
		for _, d := range append([]results.Delta{group.Delta}, c.Groups[i].Dimensions...) {
			t := tile{dimension: d.Name, figure: signed(d.Delta), interval: interval(d), n: d.N, way: way(d.Better, d.Delta)}
			if toneOf(d.Verdict) != plain {
				t.word, t.heat = string(d.Verdict), 1
			} else if d.Bounded() {
				t.heat = min(3*math.Abs(d.Delta)/(d.Max-d.Min), 0.75)
			}
			rows[i] = append(rows[i], t)
		}
	}
	m.heatMap("delta, by", groups, rows, "Only a cell that says better or worse has a verdict. A tint alone may be chance.")
}

// levelMap shades a level by how far it is from the middle of its scale.
func (m *markup) levelMap(arm results.ArmSummary) {
	var groups []string
	rows := make([][]tile, len(arm.Groups))
	for i, g := range arm.Groups {
		groups = append(groups, g.Field+" "+g.Value)
		for _, l := range append([]results.Level{g.Overall}, g.Dimensions...) {
			t := tile{dimension: l.Name, figure: value(l.Scale, l.Mean), interval: levelInterval(l), n: l.N}
			if l.Bounded() {
				off := 2*(l.Mean-l.Min)/(l.Max-l.Min) - 1
				t.way, t.heat = way(l.Better, off), math.Abs(off)
			}
			rows[i] = append(rows[i], t)
		}
	}
	m.heatMap("mean, by", groups, rows, "Each mean has its 95% interval below it.")
}
