package report

import (
	"fmt"
	"io"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/exp/exp/results"
)

// WriteTrend draws scores over time, and ends with the newest run against the one before.
func WriteTrend(w io.Writer, f Format, t *results.Trend) error {
	return write(w, f, t, (*document).trend)
}

func (d *document) trend(t *results.Trend) {
	const most = results.TrendPoints
	for _, s := range t.Series {
		shown := s.Points[max(len(s.Points)-most, 0):]
		name := fmt.Sprintf("%s, %s: %s", s.Name, armName(s.Arm, s.Label), t.Dimension)
		if len(shown) < len(s.Points) {
			name += fmt.Sprintf(" in the last %d of %s runs (--until goes back)", most, count(len(s.Points)))
		}
		d.add(heading(name), series{pointTable(shown), shown, "run"})
	}
	if t.NoDiff != "" {
		d.add(heading("The newest run cannot be compared with the one before"), lines(strings.Split(t.NoDiff, "\n")))
	} else if diff := t.Latest; diff != nil {
		d.diffHead(diff)
		d.diffTail(diff)
		d.add(lines{fmt.Sprintf("For each dimension: exp diff %s %s", diff.Before.ID, diff.After.ID)})
	}
}

// A series is a table of points, which a page charts.
type series struct {
	table
	points []results.Point
	unit   string // what a point is: a run, an hour or a day
}

// pointTable runs down the page through time. A break is a row of its own.
func pointTable(points []results.Point) table {
	t := table{align: "llrpll", header: []string{"date", "mean (95% interval)", "n", "", "run", ""}}
	axis := axisOf(points)
	ends := points[len(points)-1].Scale
	low := value(ends, axis.Min)
	size := utf8.RuneCountInString(bar(results.Level{Dimension: results.Dimension{Scale: axis}}))
	t.header[3] = fmt.Sprintf("%s %*s", low, max(size-len(low)-1, 0), value(ends, axis.Max))
	for i, p := range points {
		if p.Break != "" && i > 0 {
			row := cells(strings.Repeat("═", len(time.DateOnly)), "not comparable", "", strings.Repeat("═", size), "", p.Break)
			row[1].tone = strong
			t.rows = append(t.rows, row)
		}
		onAxis := p.Level
		onAxis.Scale = axis
		drawing := bar(onAxis)
		if tentative(p) {
			drawing = strings.Replace(drawing, "●", "○", 1)
		}
		t.rows = append(t.rows, cells(p.Date.Format(time.DateOnly), levelText(p.Level), count(p.N), drawing, p.ID, strings.Join(pointMarks(p), ", ")))
	}
	return t
}

// axisOf spans the intervals, out to whole levels so that a small move looks small.
func axisOf(points []results.Point) results.Scale {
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

func pointMarks(p results.Point) []string {
	var marks []string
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
		marks = append(marks, count(p.Missing)+" unknown")
	}
	if p.Failed > 0 {
		marks = append(marks, count(p.Failed)+" failed")
	}
	return marks
}
