package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/exp/exp/results"
)

func coordinate(v float64) string { return strconv.FormatFloat(v, 'f', 1, 64) }

// extent is how far from zero the intervals on one scale go.
func extent(rows []labelled, scale results.Scale) float64 {
	most := 1e-9
	for _, row := range rows {
		if row.Scale == scale {
			most = max(most, math.Abs(row.Low), math.Abs(row.High))
		}
	}
	return most
}

// forest prints a delta table with its intervals as vectors. Rows on the first
// row's scale share the labelled axis; a dashed interval is on another scale.
func (m *markup) forest(t table, rows []labelled) {
	axis := extent(rows, rows[0].Scale)
	t.htmlWith(m, func(row, column int) bool {
		switch {
		case t.align[column] != 'p':
			return false
		case row < 0:
			m.put(`<span class="axis"><span>%s</span><span>0</span><span>%s</span></span>`, signed(-axis), signed(axis))
		case rows[row].Scale == rows[0].Scale:
			m.whisker(rows[row].Delta, axis, "range")
		default:
			m.whisker(rows[row].Delta, extent(rows[row:row+1], rows[row].Scale), "range apart")
		}
		return true
	})
}

func (m *markup) whisker(d results.Delta, size float64, class string) {
	at := func(v float64) string { return coordinate(50+46*v/size) + "%" }
	fill := "open"
	if toneOf(d.Verdict) != plain {
		fill = "solid"
	}
	m.put(`<svg class="whisker" aria-hidden="true"><line class="zero" x1="50%%" x2="50%%" y1="0" y2="100%%"/>`)
	m.put(`<line class="%s" x1="%s" x2="%s" y1="50%%" y2="50%%"/>`, class, at(d.Low), at(d.High))
	m.put(`<circle class="%s" cx="%s" cy="50%%" r="4.5"/></svg>`, fill, at(d.Delta))
}

// heatMap has a row for each group and a column for each dimension.
func (m *markup) heatMap(c *results.Comparison) {
	columns := dimensionRows(c)
	if len(columns) < 2 {
		return
	}
	byGroup := make([][]labelled, len(c.Groups))
	largest := map[results.Scale]float64{}
	for i, g := range c.Groups {
		byGroup[i] = dimensionRows(&results.Comparison{Overall: &g.Overall, Dimensions: g.Dimensions})
		for _, d := range byGroup[i] {
			// Under half a step, even the largest delta stays pale.
			largest[d.Scale] = max(largest[d.Scale], math.Abs(d.Delta.Delta), d.Step/2)
		}
	}
	m.put(`<div class="card scroll" tabindex="0"><table class="heat"><thead><tr><th scope="col">delta, by</th>`)
	for _, column := range columns {
		m.put(`<th scope="col">`)
		for word := range strings.SplitAfterSeq(strings.TrimSpace(column.label), "_") {
			m.put(`%s<wbr>`, word)
		}
		m.put(`</th>`)
	}
	m.put(`</tr></thead><tbody>`)
	for i, group := range groupRows(c) {
		m.put(`<tr><th scope="row">%s</th>`, group.label)
		for _, column := range columns {
			if j := slices.IndexFunc(byGroup[i], func(d labelled) bool { return d.label == column.label }); j >= 0 {
				m.heatCell(byGroup[i][j].Delta, largest[column.Scale])
			} else {
				m.put(`<td></td>`)
			}
		}
		m.put(`</tr>`)
	}
	m.put(`</tbody></table></div>`)
}

func (m *markup) heatCell(d results.Delta, largest float64) {
	class := "same"
	if d.Delta != 0 {
		class = fmt.Sprintf("%s heat%.0f", way(d.Better, d.Delta), math.Ceil(4*math.Abs(d.Delta)/largest))
	}
	m.put(`<td class="%s" title="%s"><b>%s</b>`, class, string(d.Verdict), signed(d.Delta))
	if toneOf(d.Verdict) != plain {
		m.put(` <em>%s</em>`, string(d.Verdict))
	}
	m.put(`<small>%s</small><small>n = %s</small></td>`, interval(d), count(d.N))
}

// way names the direction of a change, which unlike a verdict may be chance.
func way(better results.Direction, change float64) string {
	switch {
	case change == 0:
		return "same"
	case better == results.Neither:
		return "moved"
	case (change > 0) == (better == results.Higher):
		return "up"
	}
	return "down"
}
