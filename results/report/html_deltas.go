package report

import (
	"math"
	"slices"
	"strconv"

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

func (t groupTable) html(m *markup) {
	heading("By group").html(m)
	m.deltaMap(t.comparison)
	t.forest.html(m)
}

// html labels the axis of the first row's scale, which the rows on that scale share.
func (t forest) html(m *markup) {
	rows := t.deltas
	axis := extent(rows, rows[0].Scale)
	t.htmlWith(m, func(row, column int) bool {
		switch {
		case t.align[column] != 'p':
			return false
		case row < 0 && rows[0].isWinRate():
			m.put(`<span class="axis"><span></span><span>%s</span><span></span></span>`, t.header[column])
		case row < 0:
			m.put(`<span class="axis"><span>%s</span><span>0</span><span>%s</span></span>`, signed(-axis), signed(axis))
		case rows[row].Scale == rows[0].Scale:
			m.whisker(rows[row].Delta, axis, "range")
		default:
			m.whisker(rows[row].Delta, extent(rows[row:row+1], rows[row].Scale), "range apart")
		}
		return true
	})
	if slices.ContainsFunc(rows, func(row labelled) bool { return row.Scale != rows[0].Scale }) {
		m.put(`<p class="key">A dashed interval is on another scale, and shows only where zero lies.</p>`)
	}
}

func (m *markup) whisker(d results.Delta, size float64, class string) {
	m.put(`<svg class="whisker" aria-hidden="true"><line class="zero" x1="50%%" x2="50%%" y1="0" y2="100%%"/>`)
	m.span(class, toneOf(d.Verdict) != plain, -size, size, d.Low, d.Delta, d.High)
	m.put(`</svg>`)
}

// span draws a value within its interval, on an axis that runs from first to last.
func (m *markup) span(class string, solid bool, first, last, low, value, high float64) {
	at := func(v float64) string { return coordinate(4+92*(v-first)/(last-first)) + "%" }
	m.put(`<line class="%s" x1="%s" x2="%s" y1="50%%" y2="50%%"/>`, class, at(low), at(high))
	m.put(`<circle class="%s" cx="%s" cy="50%%" r="4.5"/>`, map[bool]string{true: "solid", false: "open"}[solid], at(value))
}

// html draws each interval on its whole scale.
func (t levelTable) html(m *markup) {
	levels := t.arm.Levels
	t.htmlWith(m, func(row, column int) bool {
		switch {
		case row < 0:
			return false
		case t.align[column] == 'p' && levels[row].Bounded():
			l := levels[row]
			m.put(`<svg class="whisker" aria-hidden="true"><line class="scale" x1="4%%" x2="96%%" y1="50%%" y2="50%%"/>`)
			m.span("range", true, l.Min, l.Max, l.Low, l.Mean, l.High)
			m.put(`</svg>`)
		case t.header[column] == "worst episodes":
			for _, e := range levels[row].Worst {
				m.put(`<a class="item" href="%s">%s</a> `, armLink(e.Episode, t.arm.Name), e.Episode)
			}
		default:
			return false
		}
		return true
	})
	m.levelMap(t.arm)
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
