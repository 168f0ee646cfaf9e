package report

import (
	"html/template"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/exp/exp/results"
)

// RunPath is where the viewer has a run's page.
func RunPath(id string) string { return (&url.URL{Path: "/runs/" + id}).EscapedPath() }

// RunsHTML prints a listing as part of a page, with a link to each run.
func RunsHTML(entries []results.Entry) template.HTML {
	var d document
	d.runs(entries)
	return d.html()
}

func (t runTable) html(m *markup) {
	t.htmlWith(m, func(row, column int) bool { return m.linkRun(t.table, row, column) })
}

// linkRun fills a cell of the column that holds runs' ids.
func (m *markup) linkRun(t table, row, column int) bool {
	if row < 0 || t.header[column] != "run" || t.rows[row][column].value == "" {
		return false
	}
	id := t.rows[row][column].value
	m.put(`<a href="%s">%s</a>`, RunPath(id), id)
	return true
}

// DiffHTML prints how one run differs from another as part of a page.
func DiffHTML(diff *results.Difference) template.HTML {
	var d document
	d.diff(diff)
	d.warnEarly()
	return d.html()
}

func (p passage) html(m *markup) {
	m.put(`<pre class="card text">`)
	for line := range strings.Lines(string(p)) {
		m.put("<span class=\"%s\">%s</span>\n", map[byte]string{'+': "up", '-': "down"}[line[0]], strings.TrimSuffix(line, "\n"))
	}
	m.put(`</pre>`)
}

// TrendHTML prints scores over time as part of a page, with a chart for each series.
func TrendHTML(trend *results.Trend) template.HTML {
	var d document
	d.trend(trend)
	for i, b := range d {
		if name, ok := b.(title); ok {
			d[i] = heading(name) // of the latest diff; the page has a title already
		}
	}
	return d.html()
}

// html charts the points, and folds the table away below.
func (t series) html(m *markup) {
	points := t.points
	m.put(`<div class="card scroll trend" tabindex="0">`)
	m.trendChart(points)
	m.put(`</div>`)
	var breaks lines
	for _, p := range points[1:] {
		if p.Break != "" {
			breaks = append(breaks, "Break before "+p.ID+": "+p.Break+".")
		}
	}
	if slices.ContainsFunc(points, tentative) {
		breaks = append(breaks, "An open point is an offline or unfinished run.")
	}
	breaks.html(m)
	m.put(`<details><summary>%s</summary>`, results.Plural(len(points), t.unit, t.unit+"s"))
	t.htmlWith(m, func(row, column int) bool { return t.align[column] == 'p' || m.linkRun(t.table, row, column) })
	m.put(`</details>`)
}

func tentative(p results.Point) bool { return p.Offline || p.Status != results.Complete }

// trendChart spaces the runs evenly. No line crosses a break.
func (m *markup) trendChart(points []results.Point) {
	const left, top, width, height = 56, 22, 1030, 160
	axis, scale := axisOf(points), points[len(points)-1].Scale
	x := func(i float64) string { return coordinate(left + width*(i+0.5)/float64(len(points))) }
	y := func(v float64) string { return coordinate(top + height*(axis.Max-v)/max(axis.Max-axis.Min, 1e-9)) }
	m.put(`<svg class="chart" viewBox="0 0 1110 214" role="img" aria-label="Means and 95%% intervals over time, as in the table below">`)
	for _, v := range ticks(axis.Min, axis.Max, scale.Step) {
		m.put(`<path class="grid" d="M%s %sh%s"/>`, x(-0.5), y(v), coordinate(width))
		m.put(`<text x="%s" y="%s" dx="-8" dy="4" text-anchor="end">%s</text>`, x(-0.5), y(v), value(scale, v))
	}
	for i, p := range points[1:] {
		if at := float64(i); p.Break == "" {
			m.put(`<path class="path" d="M%s %sL%s %s"/>`, x(at), y(points[i].Mean), x(at+1), y(p.Mean))
		} else {
			m.put(`<g class="break"><title>%s</title><path d="M%s %sV%s"/>`, p.Break, x(at+0.5), y(axis.Max), y(axis.Min))
			m.put(`<text x="%s" y="14" text-anchor="middle">break</text></g>`, x(at+0.5))
		}
	}
	for i, p := range points {
		at, fill := x(float64(i)), "solid"
		if tentative(p) {
			fill = "open"
		}
		date, link := p.Date.Format(time.DateOnly), RunPath(p.ID)
		if p.Traces {
			date, link = p.ID[len("2006-"):], "/traces?since="+date+"&until="+date
		}
		if (len(points)-1-i)%(len(points)/12+1) == 0 {
			m.put(`<text x="%s" y="204" text-anchor="middle">%s</text>`, at, date)
		}
		about := append([]string{p.ID, levelText(p.Level), "n = " + count(p.N)}, pointMarks(p)...)
		m.put(`<a class="point" href="%s" tabindex="-1"><title>%s</title>`, link, strings.Join(about, ", "))
		m.put(`<path class="range" d="M%s %sV%s"/><circle class="%s" cx="%s" cy="%s" r="4.5"/></a>`, at, y(p.Low), y(p.High), fill, at, y(p.Mean))
	}
	m.put(`</svg>`)
}
