// Package timeline holds levels over time, and draws them as a table or a chart.
package timeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/layout"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
)

// MaxPoints is the most points that a trend draws in one series.
const MaxPoints = 36

// A Line is one arm of the runs that measure the same thing, the oldest first.
type Line struct {
	Name   string   `json:"name"`
	Arm    string   `json:"arm"`
	Label  string   `json:"label,omitempty"`
	Models []string `json:"models,omitempty"`
	// Scope says what sets the line's episodes or stage apart.
	Scope  string  `json:"scope,omitempty"`
	Points []Point `json:"points"`
	// Gaps are the hours or days that have traces but no level. Where picks the line's traces.
	Gaps  []Gap    `json:"gaps,omitempty"`
	Where []string `json:"where,omitempty"`
}

// A Gap says why an hour or a day has no level.
type Gap struct {
	ID   string    `json:"id"`
	Date time.Time `json:"date"`
	Why  string    `json:"why"`
}

// A Point is one run's level.
type Point struct {
	ID    string    `json:"id"`
	Label string    `json:"label,omitempty"`
	Date  time.Time `json:"date"`
	results.Level
	Status results.Status `json:"status"`
	// Failed counts the trials that gave no output, and so are not in the level.
	Failed   int      `json:"failed,omitempty"`
	Offline  bool     `json:"offline,omitempty"`
	Rejudged bool     `json:"rejudged,omitempty"`
	Below    *float64 `json:"below,omitempty"`
	// Judge names the models that gave the scores, as the service reported them.
	Judge string `json:"judge,omitempty"`
	// Break says why no line may join this point to the one before.
	Break string `json:"break,omitempty"`
	// Edited names the prompts whose text differs from the point before, and NewData the dataset if it has another name.
	Edited  []string `json:"edited,omitempty"`
	NewData string   `json:"new_data,omitempty"`
	// Among describes the run's arms, if it has more than two.
	Among string `json:"among,omitempty"`
	// Missing counts the traces of an hour or a day, which ID then names, whose value is unknown.
	Missing int `json:"missing,omitempty"`
	// Link leads to those traces, and Slot counts the hours or days since the chart's first.
	Link string  `json:"-"`
	Slot float64 `json:"-"`
	// Blank stands in the place of the level.
	Blank string `json:"-"`

	// Dataset is the hash of the run's episodes.
	Dataset string `json:"-"`
}

// BreakFrom says why no line may join the point to the one before, or else is empty.
func (p Point) BreakFrom(before Point) string {
	switch {
	case p.Judge != before.Judge:
		return fmt.Sprintf("the judge changed from %s to %s", cmp.Or(before.Judge, "no model"), cmp.Or(p.Judge, "no model"))
	case p.Fingerprint != before.Fingerprint:
		return "the judge's rubric, prompt or settings changed"
	case (p.Below == nil) != (before.Below == nil), p.Below != nil && (*p.Below != *before.Below || p.Dataset != before.Dataset):
		return "--below selected other episodes"
	}
	return ""
}

// A Chart is a table of points, which a page charts.
type Chart struct {
	doc.Table
	Points []Point
	Unit   string // what a point is: a run, an hour or a day
}

// PointTable runs down the page through time. A break is a row of its own.
func PointTable(points []Point) doc.Table {
	t := doc.Table{Align: "llrpll", Header: []string{"date", "mean (95% interval)", "n", "", "run", ""}}
	axis := axisOf(points)
	value := speller(points)
	low := value(axis.Min)
	size := utf8.RuneCountInString(spell.Bar(results.Level{Dimension: results.Dimension{Scale: axis}}))
	if size > 0 {
		t.Header[3] = fmt.Sprintf("%s %*s", low, max(size-len(low)-1, 0), value(axis.Max))
	}
	for i, p := range points {
		if p.Blank != "" {
			t.Rows = append(t.Rows, doc.Cells("", p.Blank, "", "", p.ID, ""))
			continue
		}
		if p.Break != "" && i > 0 {
			row := doc.Cells(strings.Repeat("═", len(time.DateOnly)), "not comparable", "", strings.Repeat("═", size), "", p.Break)
			row[1].Tone = doc.Strong
			t.Rows = append(t.Rows, row)
		}
		onAxis := p.Level
		onAxis.Scale = axis
		drawing := spell.Bar(onAxis)
		if tentative(p) {
			drawing = strings.Replace(drawing, "●", "○", 1)
		}
		t.Rows = append(t.Rows, doc.Cells(p.Date.Format(time.DateOnly), levelText(p, value), words.Count(p.N), drawing, p.ID, strings.Join(pointMarks(p), ", ")))
	}
	return t
}

// levels leaves out the blank points.
func levels(points []Point) []Point {
	return slices.DeleteFunc(slices.Clone(points), func(p Point) bool { return p.Blank != "" })
}

// scaleOf is that of the newest level.
func scaleOf(points []Point) (scale results.Scale) {
	for _, p := range levels(points) {
		scale = p.Scale
	}
	return scale
}

// speller spells values with enough decimals to tell the axis's quarters apart.
func speller(points []Point) func(float64) string {
	const usual, most = 2, 9
	axis, scale := axisOf(points), scaleOf(points)
	decimals := min(math.Ceil(-math.Log10((axis.Max-axis.Min)/4)), most)
	if scale == results.PassFail || decimals <= usual || axis.Max == axis.Min {
		return func(v float64) string { return spell.Value(scale, v) }
	}
	return func(v float64) string { return fmt.Sprintf("%.*f", int(decimals), v) }
}

func levelText(p Point, value func(float64) string) string {
	if p.Bounded() {
		return spell.LevelText(p.Level)
	}
	return fmt.Sprintf("%s (%s to %s)", value(p.Mean), value(p.Low), value(p.High))
}

// axisOf spans the intervals, out to whole levels so that a small move looks small.
func axisOf(points []Point) results.Scale {
	if points = levels(points); len(points) == 0 {
		return results.Scale{}
	}
	axis := results.Scale{Min: math.Inf(1), Max: math.Inf(-1)}
	for _, p := range points {
		low, high := p.Low, p.High
		if p.Step > 0 && p.Bounded() {
			low = p.Min + math.Floor((low-p.Min)/p.Step)*p.Step
			high = min(p.Min+math.Ceil((high-p.Min)/p.Step)*p.Step, p.Max)
		}
		axis.Min, axis.Max = min(axis.Min, low), max(axis.Max, high)
	}
	return axis
}

func pointMarks(p Point) []string {
	var marks []string
	if p.Label != "" {
		marks = append(marks, "“"+words.Clip(p.Label, 60)+"”")
	}
	if len(p.Edited) > 0 {
		marks = append(marks, strings.Join(p.Edited, " and ")+" edited")
	}
	if p.NewData != "" {
		marks = append(marks, "on "+p.NewData)
	}
	if p.Status != results.Complete {
		marks = append(marks, string(p.Status))
	}
	if p.Offline {
		marks = append(marks, "offline")
	}
	if p.Rejudged {
		marks = append(marks, "rejudged")
	}
	if p.Below != nil {
		marks = append(marks, fmt.Sprintf("only below %g", *p.Below))
	}
	if p.Missing > 0 {
		marks = append(marks, words.Count(p.Missing)+" unknown")
	}
	if p.Failed > 0 {
		marks = append(marks, words.Count(p.Failed)+" failed")
	}
	return marks
}

// HTML charts the points, and folds the table away below.
func (t Chart) HTML(m *doc.Markup) {
	points := t.Points
	if len(levels(points)) > 0 {
		m.Put(`<div class="card scroll trend" tabindex="0">`)
		drawChart(m, points)
		m.Put(`</div>`)
	}
	var breaks doc.Lines
	var count int
	for i, p := range points {
		if p.Break != "" && i > 0 {
			breaks = append(breaks, "Break before "+p.ID+": "+p.Break+".")
		} else if p.Blank != "" && p.Link != "" {
			breaks = append(breaks, p.ID+": "+p.Blank+".")
		}
		if !p.isStretch() {
			count++
		}
	}
	if slices.ContainsFunc(levels(points), tentative) {
		breaks = append(breaks, "An open point is an offline, unfinished or damaged run.")
	}
	breaks.HTML(m)
	m.Put(`<details><summary>%s</summary>`, words.Plural(count, t.Unit, t.Unit+"s"))
	t.HTMLWith(m, func(row, column int) bool { return t.Align[column] == 'p' || layout.LinkRun(m, t.Table, row, column) })
	m.Put(`</details>`)
}

func tentative(p Point) bool { return p.Offline || p.Status != results.Complete }

// isStretch reports that the point stands for hours or days without traces.
func (p Point) isStretch() bool { return p.Blank != "" && p.Link == "" }

// slotsOf spaces runs evenly, and traces by their time. Two judges of one day stand close together.
func slotsOf(points []Point) []float64 {
	slots := make([]float64, len(points))
	for i, p := range points {
		switch {
		case points[0].Link == "":
			slots[i] = float64(i)
		case i > 0 && p.Slot == points[i-1].Slot:
			slots[i] = (slots[i-1] + p.Slot + 0.8) / 2
		default:
			slots[i] = p.Slot
		}
	}
	return slots
}

// drawChart draws no line across a break or a blank.
func drawChart(m *doc.Markup, points []Point) {
	const left, top, width, height, mostLabels = 56, 22, 1030, 160, 12
	axis, value, slots := axisOf(points), speller(points), slotsOf(points)
	span := slots[len(slots)-1] + 1
	x := func(slot float64) string { return doc.Coordinate(left + width*(slot+0.5)/span) }
	y := func(v float64) string { return doc.Coordinate(top + height*(axis.Max-v)/max(axis.Max-axis.Min, 1e-9)) }
	m.Put(`<svg class="chart" viewBox="0 0 1110 214" role="group" aria-label="Means and 95%% intervals over time, as in the table below">`)
	for _, v := range slices.Compact(doc.Ticks(axis.Min, axis.Max, scaleOf(points).Step)) {
		m.Put(`<path class="grid" d="M%s %sh%s"/>`, x(-0.5), y(v), doc.Coordinate(width))
		m.Put(`<text x="%s" y="%s" dx="-8" dy="4" text-anchor="end">%s</text>`, x(-0.5), y(v), value(v))
	}
	for i, p := range points[1:] {
		if between := x((slots[i] + slots[i+1]) / 2); p.Break != "" {
			m.Put(`<g class="break"><title>%s</title><path d="M%s %sV%s"/>`, p.Break, between, y(axis.Max), y(axis.Min))
			m.Put(`<text x="%s" y="14" text-anchor="middle">break</text></g>`, between)
		} else if p.Blank == "" && points[i].Blank == "" {
			m.Put(`<path class="path" d="M%s %sL%s %s"/>`, x(slots[i]), y(points[i].Mean), x(slots[i+1]), y(p.Mean))
		}
	}
	labelled := math.Inf(1)
	for i, p := range slices.Backward(points) {
		if p.isStretch() || labelled-slots[i] <= span/mostLabels {
			continue
		}
		date := p.Date.Format(time.DateOnly)
		if p.Link != "" {
			date = p.ID[len("2006-"):]
		}
		m.Put(`<text x="%s" y="204" text-anchor="middle">%s</text>`, x(slots[i]), date)
		labelled = slots[i]
	}
	for i, p := range points {
		at, fill := x(slots[i]), "solid"
		if p.isStretch() {
			continue
		} else if p.Blank != "" {
			m.Put(`<a class="point" href="%s"><title>%s, %s</title>`, p.Link, p.ID, p.Blank)
			m.Put(`<text x="%s" y="%s" dy="-6" text-anchor="middle">✕</text></a>`, at, y(axis.Min))
			continue
		}
		if tentative(p) {
			fill = "open"
		}
		if len(p.Edited) > 0 {
			m.Put(`<text x="%s" y="14" text-anchor="middle">edited</text>`, at)
		}
		about := append([]string{p.ID, levelText(p, value), "n = " + words.Count(p.N)}, pointMarks(p)...)
		m.Put(`<a class="point" href="%s"><title>%s</title>`, cmp.Or(p.Link, layout.RunPath(p.ID)), strings.Join(about, ", "))
		m.Put(`<path class="range" d="M%s %sV%s"/><circle class="%s" cx="%s" cy="%s" r="4.5"/></a>`, at, y(p.Low), y(p.High), fill, at, y(p.Mean))
	}
	m.Put(`</svg>`)
}
