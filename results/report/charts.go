package report

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
)

func (v *movement) HTML(m *doc.Markup) {
	if v.Overall == nil || len(v.changes) == 0 {
		v.Lines.HTML(m)
		return
	}
	doc.Heading("Each episode, from " + v.Contrast.A + " to " + v.Contrast.B).HTML(m)
	m.Put(`<div class="card movement">`)
	v.draw(m)
	m.Put(`<ul class="lines"><li>%s</li>`, v.Lines[0])
	v.linkChanges(m, gainsLabel, v.Gains)
	v.linkChanges(m, regressionsLabel, v.Regressions)
	m.Put(`</ul></div>`)
}

// linkChanges is [listChanges] with a link on each.
func (v *movement) linkChanges(m *doc.Markup, label string, changes []results.Change) {
	if len(changes) == 0 {
		return
	}
	m.Put(`<li>%s`, label)
	for i, c := range changes {
		if i > 0 {
			m.Put(", ")
		}
		m.Put(`<a href="%s">%s</a>`, episodeLink(c.Episode), changeText(c, v.names))
	}
	m.Put(`</li>`)
}

// A spot is the episodes that land in one place of the movement chart.
type spot struct {
	results.Change // the first of them
	way            string
	n              int
}

// spots merges the changes that a reader could not tell apart, so that the chart
// of a large run stays small. Episodes that went different ways never merge.
func spots(changes []results.Change, better results.Direction, grain float64) []spot {
	type place struct {
		a, b float64
		way  string
	}
	var all []spot
	index := map[place]int{}
	for _, c := range changes {
		p := place{math.Round(c.A / grain), math.Round(c.B / grain), spell.Way(better, results.Round(c.B-c.A))}
		if _, ok := index[p]; !ok {
			index[p] = len(all)
			all = append(all, spot{Change: c, way: p.way})
		}
		all[index[p]].n++
	}
	return all
}

// draw plots each episode's overall score in B against that in A.
func (v *movement) draw(m *doc.Markup) {
	c, changes := v.Comparison, v.changes
	const left, top, width, height = 52, 14, 440, 230
	low, high := c.Overall.Min, c.Overall.Max
	if !c.Overall.Bounded() {
		low, high = changes[0].A, changes[0].A+1e-9
		for _, x := range changes {
			low, high = min(low, x.A, x.B), max(high, x.A, x.B)
		}
	}
	x := func(v float64) string { return doc.Coordinate(left + width*(v-low)/(high-low)) }
	y := func(v float64) string { return doc.Coordinate(top + height*(high-v)/(high-low)) }
	a, b := c.Contrast.A, c.Contrast.B
	m.Put(`<svg class="chart" viewBox="0 0 510 286" role="img" aria-label="Each episode's overall score in %s against %s">`, b, a)
	for _, v := range doc.Ticks(low, high, c.Overall.Step) {
		m.Put(`<path class="grid" d="M%s %sH%sM%s %sV%s"/>`, x(low), y(v), x(high), x(v), y(low), y(high))
		m.Put(`<text x="%s" y="%s" dy="17" text-anchor="middle">%s</text>`, x(v), y(low), spell.Number(v))
		m.Put(`<text x="%s" y="%s" dx="-8" dy="4" text-anchor="end">%s</text>`, x(low), y(v), spell.Number(v))
	}
	m.Put(`<path class="zero" d="M%s %sL%s %s"/>`, x(low), y(low), x(high), y(high))
	m.Put(`<text x="%s" y="%s" dx="8" dy="17">higher in %s</text>`, x(low), y(high), b)
	m.Put(`<text x="%s" y="%s" dx="-8" dy="-9" text-anchor="end">higher in %s</text>`, x(high), y(low), a)
	m.Put(`<text x="%s" y="281" text-anchor="middle">overall in %s</text>`, x((low+high)/2), a)
	m.Put(`<text transform="translate(10 %s) rotate(-90)" text-anchor="middle">overall in %s</text>`, y((low+high)/2), b)
	all, most := spots(changes, c.Overall.Better, (high-low)/40), 4
	for _, s := range all {
		most = max(most, s.n)
	}
	for _, s := range all {
		name := changeText(s.Change, v.names)
		if s.n > 1 {
			name += " and " + words.Count(s.n-1) + " more"
		}
		radius := doc.Coordinate(max(2, 10*math.Sqrt(float64(s.n)/float64(most))))
		// The episode table is the keyboard's way to the same links.
		m.Put(`<a href="%s" tabindex="-1"><circle class="%s" cx="%s" cy="%s" r="%s"><title>%s</title></circle></a>`,
			episodeLink(s.Episode), s.way, x(s.A), y(s.B), radius, name)
	}
	m.Put(`</svg>`)
}

func episodeLink(id string) string { return "#episode=" + url.QueryEscape(id) }

func armLink(id, arm string) string { return episodeLink(id) + "&arm=" + url.QueryEscape(arm) }

// scoreLink opens an episode on what one arm scored on a dimension.
func scoreLink(id, arm, dimension string) string {
	return armLink(id, arm) + "&dimension=" + url.QueryEscape(dimension)
}

// A tile is one cell of a heat map. Its figure says all that its colour does.
type tile struct {
	dimension              string
	figure, interval, word string
	n                      int
	way                    string
	// heat runs from 0 to 1.
	heat float64
	// vague marks one that says nothing, and is not drawn.
	vague bool
}

// drawHeatMap has a row of tiles for each group, and a column for each dimension.
func drawHeatMap(m *doc.Markup, corner string, groups []string, rows [][]tile, key string) {
	var columns []string
	tiles := slices.Concat(rows...)
	for _, t := range tiles {
		says := func(other tile) bool { return other.dimension == t.dimension && !other.vague }
		if !slices.Contains(columns, t.dimension) && slices.ContainsFunc(tiles, says) {
			columns = append(columns, t.dimension)
		}
	}
	if len(columns) < 2 {
		return
	}
	m.Put(`<div class="card scroll" tabindex="0"><table class="heat"><thead><tr><th scope="col">%s</th>`, corner)
	for _, column := range columns {
		m.Put(`<th scope="col">`)
		for word := range strings.SplitAfterSeq(column, "_") {
			m.Put(`%s<wbr>`, word)
		}
		m.Put(`</th>`)
	}
	m.Put(`</tr></thead><tbody>`)
	for i, row := range rows {
		if !slices.ContainsFunc(row, func(t tile) bool { return !t.vague }) {
			continue
		}
		n := row[0].n
		m.Put(`<tr><th scope="row">%s<small>n = %s</small></th>`, groups[i], words.Count(n))
		for _, column := range columns {
			if j := slices.IndexFunc(row, func(t tile) bool { return t.dimension == column && !t.vague }); j >= 0 {
				drawTile(m, row[j], n)
			} else {
				m.Put(`<td></td>`)
			}
		}
		m.Put(`</tr>`)
	}
	m.Put(`</tbody></table></div><p class="key">%s What rests on too few episodes to tell is left out.</p>`, key)
}

func drawTile(m *doc.Markup, t tile, rowN int) {
	m.Put(`<td class="%s %s"><b>%s</b> <em>%s</em>`, t.way, fmt.Sprintf("heat%.0f", math.Ceil(4*t.heat)), t.figure, t.word)
	if t.n != rowN {
		m.Put(` <em>n = %s</em>`, words.Count(t.n))
	}
	m.Put(`<small>%s</small></td>`, t.interval)
}

// drawDeltaMap shades a delta by its share of the scale, and keeps the full colour for verdicts.
func drawDeltaMap(m *doc.Markup, shown []results.Group) {
	var groups []string
	rows := make([][]tile, len(shown))
	for i, g := range shown {
		groups = append(groups, groupLabel(g))
		for _, d := range append([]results.Delta{g.Overall}, g.Dimensions...) {
			t := tile{dimension: d.Name, figure: spell.Signed(d.Delta), interval: spell.Interval(d), n: d.N, way: spell.Way(d.Better, d.Delta), vague: vagueDelta(d)}
			if spell.ToneOf(d.Verdict) != doc.Plain {
				t.word, t.heat = string(d.Verdict), 1
			} else if d.Bounded() {
				t.heat = min(3*math.Abs(d.Delta)/(d.Max-d.Min), 0.75)
			}
			rows[i] = append(rows[i], t)
		}
	}
	drawHeatMap(m, "delta, by", groups, rows, "Only a cell that says better or worse has a verdict. A tint alone may be chance.")
}

// drawLevelMap shades a level by how far it is from the middle of its scale.
func drawLevelMap(m *doc.Markup, arm results.ArmSummary) {
	var groups []string
	rows := make([][]tile, len(arm.Groups))
	for i, g := range arm.Groups {
		groups = append(groups, g.Field+" "+g.Value)
		for _, l := range append([]results.Level{g.Overall}, g.Dimensions...) {
			t := tile{dimension: l.Name, figure: spell.Value(l.Scale, l.Mean), interval: spell.LevelInterval(l), n: l.N, vague: vagueLevel(l)}
			if l.Bounded() {
				off := 2*(l.Mean-l.Min)/(l.Max-l.Min) - 1
				t.way, t.heat = spell.Way(l.Better, off), math.Abs(off)
			}
			rows[i] = append(rows[i], t)
		}
	}
	drawHeatMap(m, "mean, by", groups, rows, "Each mean has its 95% interval below it.")
}
