package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
)

// WriteTraffic draws production over time.
func WriteTraffic(w io.Writer, f Format, t *results.Traffic) error {
	return write(w, f, t, (*document).traffic)
}

// TrafficHTML is [WriteTraffic] as part of a page, with a chart for each series.
func TrafficHTML(t *results.Traffic) template.HTML {
	var d document
	d.traffic(t)
	return d.html()
}

func (d *document) traffic(t *results.Traffic) {
	for _, s := range t.Series {
		shown, name := s.Points[max(len(s.Points)-results.TrendPoints, 0):], s.Name+": "+s.Arm
		if len(shown) < len(s.Points) {
			name += fmt.Sprintf(" in the last %d of %s %ss (--until goes back)", len(shown), count(len(s.Points)), t.Per)
		}
		// A point's id is its time, so it takes the place of the date.
		rows := pointTable(shown)
		run := slices.Index(rows.header, "run")
		for i, row := range rows.rows {
			row[0].value = cmp.Or(row[run].value, row[0].value)
			rows.rows[i] = slices.Delete(row, run, run+1)
		}
		rows.header, rows.align = slices.Delete(rows.header, run, run+1), rows.align[:run]+rows.align[run+1:]
		d.add(heading(name), series{rows, shown, t.Per})
	}
	if t.Since != "" {
		d.add(lines{"Traces from before " + t.Since + " are left out (--since goes back)."})
	}
}

// WriteTraces lists a page of traces.
func WriteTraces(w io.Writer, f Format, p *results.TracePage) error {
	return write(w, f, p, func(d *document, p *results.TracePage) {
		if len(p.Traces) > 0 {
			d.add(newTraceTable(p.Traces))
		}
		if to := p.From + len(p.Traces); len(p.Traces) > 0 && to < p.Total {
			d.add(lines{fmt.Sprintf("%s to %s of %s; --page goes on.", count(p.From+1), count(to), count(p.Total))})
		} else {
			d.add(lines{results.Plural(p.Total, "trace", "traces") + " in all."})
		}
	})
}

// TracesHTML lists traces as part of a page, with a link to each.
func TracesHTML(rows []results.TraceRow) template.HTML {
	return document{newTraceTable(rows)}.html()
}

// A traceTable has a row for each trace.
type traceTable struct {
	table
	traces []results.TraceRow
}

func (t traceTable) html(m *markup) {
	t.htmlWith(m, func(row, column int) bool {
		if row < 0 || column > 0 {
			return false
		}
		r := t.traces[row]
		m.put(`<a href="/trace?%s">%s</a>`, url.Values{"id": {r.ID}, "day": {r.Day}}.Encode(), r.ID)
		return true
	})
}

func newTraceTable(rows []results.TraceRow) traceTable {
	t := table{align: "lllrll", header: []string{"trace", "time", "operation", "took", "scores", "input"}}
	for _, r := range rows {
		var notes []string
		for _, name := range slices.Sorted(maps.Keys(r.Scores)) {
			notes = append(notes, fmt.Sprintf("%s %.3g", name, r.Scores[name]))
		}
		for _, a := range r.Actions {
			notes = append(notes, "["+string(a)+"]")
		}
		if r.Failed {
			notes = append(notes, "[failed]")
		}
		input := results.Clip(strings.Join(strings.Fields(r.Input), " "), 36)
		t.rows = append(t.rows, cells(r.ID, r.Time.Local().Format(time.DateTime), r.Operation, duration(r.Millis), strings.Join(notes, ", "), input))
	}
	return traceTable{t, rows}
}

// WriteTrace prints one trace whole.
func WriteTrace(w io.Writer, f Format, t *results.Trial) error {
	return write(w, f, t, (*document).trace)
}

// TraceHTML is [WriteTrace] as part of a page.
func TraceHTML(t *results.Trial) template.HTML {
	var d document
	d.trace(t)
	return d.html()
}

func (d *document) trace(t *results.Trial) {
	d.add(title("Trace "+t.Episode), lines{fmt.Sprintf("%s at %s, in %s", t.Operation(), t.Time.Local().Format(time.DateTime+" MST"), duration(t.Millis))})
	scores := table{align: "lr", header: []string{"score", ""}}
	for _, scoring := range t.Scorings {
		for _, s := range scoring.Scores {
			scores.rows = append(scores.rows, cells(results.ScoreLabel(scoring.Scorer, scoreName(s)), number(s.Value)))
		}
	}
	if len(scores.rows) > 0 {
		d.add(scores)
	}
	gjson.ParseBytes(t.Inputs).ForEach(func(name, v gjson.Result) bool {
		var indented bytes.Buffer
		if v.Type != gjson.String && json.Indent(&indented, []byte(v.Raw), "", "  ") == nil {
			v.Str = indented.String()
		}
		d.add(heading("Input: "+name.String()), passage(v.Str))
		return true
	})
	for _, i := range t.Guardrails {
		d.add(heading(fmt.Sprintf("Guardrail %s on the %s: %s", i.Guardrail, i.On, i.Action)))
		if i.Reason != "" {
			d.add(lines{i.Reason})
		}
		if i.Withheld != "" {
			d.add(lines{"Withheld:"}, passage(i.Withheld))
		}
	}
	d.add(heading("Output"))
	d.outcome(t)
}
