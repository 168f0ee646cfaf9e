package production

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/alert"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/layout"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/internal/timeline"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/stats"
)

// Write lists a page of traces.
func (p *TracePage) Write(w io.Writer, f report.Format) error {
	return report.Print(w, f, p, func(d *doc.Document, p *TracePage) {
		if len(p.Traces) > 0 {
			d.Add(newTraceTable(p.Traces))
		}
		if to := p.From + len(p.Traces); len(p.Traces) > 0 && to < p.Total {
			d.Add(doc.Lines{fmt.Sprintf("%s to %s of %s; --page goes on.", words.Count(p.From+1), words.Count(to), words.Count(p.Total))})
		} else {
			d.Add(doc.Lines{words.Plural(p.Total, "trace", "traces") + " in all."})
		}
	})
}

// HTML lists traces as part of a page, with a link to each.
func (p *TracePage) HTML() template.HTML {
	return doc.Document{newTraceTable(p.Traces)}.HTML()
}

// A traceTable has a row for each trace.
type traceTable struct {
	doc.Table
	traces []traceRow
}

func (t traceTable) HTML(m *doc.Markup) {
	t.HTMLWith(m, func(row, column int) bool {
		if row < 0 || column > 0 {
			return false
		}
		r := t.traces[row]
		m.Put(`<a href="/trace?%s">%s</a>`, url.Values{"id": {r.ID}, "day": {r.Day}}.Encode(), r.ID)
		return true
	})
}

func newTraceTable(rows []traceRow) traceTable {
	t := doc.Table{Align: "lllrll", Header: []string{"trace", "time", "operation", "took", "scores", "input"}}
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
		took := spell.Latency(*cmp.Or(r.Millis, new(0.0)))
		input := words.Clip(strings.Join(strings.Fields(r.Input), " "), 36)
		t.Rows = append(t.Rows, doc.Cells(r.ID, r.Time.Local().Format(time.DateTime), r.Operation, took, strings.Join(notes, ", "), input))
	}
	if slices.ContainsFunc(rows, func(r traceRow) bool { return len(r.Tags) > 0 }) {
		t.Align, t.Header = t.Align+"l", append(t.Header, "tags")
		for i, r := range rows {
			t.Rows[i] = append(t.Rows[i], doc.Cell{Value: words.Clip(spellTags(r.Tags), 36)})
		}
	}
	return traceTable{t, rows}
}

func spellTags(tags map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		pairs = append(pairs, name+"="+tags[name])
	}
	return strings.Join(pairs, ", ")
}

// traceHead says when and how a trace was served.
func traceHead(t *results.Trial) doc.Lines {
	head := doc.Lines{t.Operation() + " at " + t.Time.Local().Format(time.DateTime+" MST")}
	if t.Millis > 0 {
		head[0] += ", in " + spell.Latency(t.Millis)
	}
	if t.Conversation != "" {
		head = append(head, "Conversation: "+t.Conversation)
	}
	if len(t.Tags) > 0 {
		head = append(head, "Tags: "+spellTags(t.Tags))
	}
	return head
}

// WriteTrace prints one trace whole.
func WriteTrace(w io.Writer, f report.Format, t results.Trace) error {
	return report.Print(w, f, newScoredTrace(t), addTrace)
}

// TraceHTML is [WriteTrace] as part of a page.
func TraceHTML(t results.Trace) template.HTML {
	return doc.Of(newScoredTrace(t), addTrace).HTML()
}

type scoredTrace struct {
	*results.Trial
	Millis     *float64            `json:"ms"`
	Scorecards []results.Scorecard `json:"scorecards,omitempty"`
	Waiting    []string            `json:"waiting,omitempty"`
}

func newScoredTrace(t results.Trace) scoredTrace {
	return scoredTrace{t.Trial, knownMillis(t.Trial), t.Scorecards(), t.Awaited()}
}

func addTrace(d *doc.Document, t scoredTrace) {
	d.Add(doc.Title("Trace "+t.Episode), traceHead(t.Trial))
	for _, name := range t.Waiting {
		d.Add(doc.Warnings{"Not scored yet by " + name + ", which waits for its turn, its judge, or a server to run it."})
	}
	layout.AddScorecards(d, t.Scorecards)
	gjson.ParseBytes(t.Inputs).ForEach(func(name, v gjson.Result) bool {
		var indented bytes.Buffer
		if v.Type != gjson.String && json.Indent(&indented, []byte(v.Raw), "", "  ") == nil {
			v.Str = indented.String()
		}
		d.Add(doc.Heading("Input: "+name.String()), doc.Passage(v.Str))
		return true
	})
	for _, i := range t.Guardrails {
		d.Add(doc.Heading(fmt.Sprintf("Guardrail %s on the %s: %s", i.Guardrail, i.On, i.Action)))
		if i.Reason != "" {
			d.Add(doc.Lines{i.Reason})
		}
		if i.Withheld != "" {
			d.Add(doc.Lines{"Withheld:"}, doc.Passage(i.Withheld))
		}
	}
	d.Add(doc.Heading("Output"))
	layout.AddOutput(d, t.Trial)
}

// Write prints a check for drift.
func (d *Drift) Write(w io.Writer, f report.Format) error {
	return report.Print(w, f, d, addDrift)
}

func addDrift(d *doc.Document, drift *Drift) {
	t := doc.Table{Align: "llrrrrl", Header: []string{"operation", "measure", "baseline", "n", "latest", "n", ""}}
	var found doc.Lines
	var tested int
	var small bool
	for _, r := range drift.Measures {
		row := doc.Cells(operationOf(r), scoreLabel(r.Scorer, r.Name), "", "", "", "", string(r.Status))
		if s := r.Shift; s != nil {
			copy(row[2:], doc.Cells(driftValue(r, s.Baseline), words.Count(s.BaselineN), driftValue(r, s.Recent), words.Count(s.RecentN)))
			tested, small = tested+1, small || r.Primary && s.BaselineN < stats.FullBaseline/2
		} else if r.Status == gathering {
			row[3].Value = words.Count(r.Values)
		}
		if r.Status == drifting {
			row[6].Tone, found = doc.Bad, append(found, driftLine(r))
		}
		t.Rows = append(t.Rows, row)
	}
	switch {
	case drift.Drifting:
		d.Add(doc.Lead{Value: "Drift in " + words.Plural(len(found), "measure", "measures") + ".", Tone: doc.Bad}, found)
	case tested > 0:
		d.Add(doc.Lead{Value: "No drift in " + words.Plural(tested, "measure", "measures") + ".", Tone: doc.Good})
	default:
		d.Add(doc.Lead{Value: "Nothing was tested: no measure has enough traces yet.", Tone: doc.Strong})
	}
	if len(t.Rows) > 0 {
		d.Add(t)
	}
	notes := slices.Clone(drift.Warnings)
	if small && !drift.Drifting {
		notes = append(notes, fmt.Sprintf("A baseline of under %s scores often misses a drop of half a point.", words.Count(stats.FullBaseline/2)))
	}
	d.Warn(notes)
}

func operationOf(r driftResult) string { return cmp.Or(r.Operation, "all operations") }

func driftValue(r driftResult, v float64) string {
	if r.Scorer == "" && r.Name == inputLength {
		return words.Count(int(math.Round(math.Exp2(v))))
	}
	return spell.Value(r.Scale, v)
}

func driftLine(r driftResult) string {
	s := r.Shift
	change := func(v float64) string {
		if r.Scorer == "" && r.Name == inputLength {
			return fmt.Sprintf("%+.0f%%", 100*(math.Exp2(v)-1))
		} else if r.Scale == results.PassFail {
			return fmt.Sprintf("%+.1f", 100*v)
		}
		return spell.Signed(v)
	}
	delta := s.Recent - s.Baseline
	low, high := delta-s.Reach, delta+s.Reach
	if r.Bounded() {
		low, high = max(low, r.Min-r.Max), min(high, r.Max-r.Min)
	}
	return fmt.Sprintf("%s: %s went from %s to %s: %s (95%% interval %s to %s), in the latest %s against a baseline of %s.",
		operationOf(r), scoreLabel(r.Scorer, r.Name), driftValue(r, s.Baseline), driftValue(r, s.Recent),
		change(delta), change(low), change(high), words.Count(s.RecentN), words.Count(s.BaselineN))
}

// Message tells chat of the drift that has had no alert yet. It is urgent if a score is among it.
func (d *Drift) Message() (m alert.Message, urgent bool) {
	var operations []string
	for _, r := range d.Measures {
		if r.Status == drifting && !r.Told {
			m.Items, operations, urgent = append(m.Items, driftLine(r)), append(operations, operationOf(r)), urgent || r.Scorer != ""
		}
	}
	m.Title = "Drift in production"
	if len(slices.Compact(operations)) == 1 {
		m.Title += ": " + operations[0]
	}
	m.Lines = []string{"This is the only alert until it has recovered. To look: exp drift, exp trend traces, exp traces --bad"}
	return m, urgent
}

// Write draws production over time.
func (t *Traffic) Write(w io.Writer, f report.Format) error {
	return report.Print(w, f, t, func(d *doc.Document, t *Traffic) {
		addTraffic(d, t)
		addVersions(d, t.Versions)
	})
}

// HTML is [Traffic.Write] as part of a page, with a chart for each series. A page is read from the top, so any verdict comes first.
func (t *Traffic) HTML() template.HTML {
	return append(doc.Of(t.Versions, addVersions), doc.Of(t, addTraffic)...).HTML()
}

func addTraffic(d *doc.Document, t *Traffic) {
	for _, s := range t.Series {
		name := s.Name + ": " + s.Arm
		if s.Label != "" {
			name += " (" + s.Label + ")"
		}
		shown := t.rows(s)
		if len(s.Points)+len(s.Gaps) > timeline.MaxPoints {
			name += fmt.Sprintf(" in the last %d of %s %ss (--until goes back)", timeline.MaxPoints, words.Count(len(s.Points)+len(s.Gaps)), t.Per)
		}
		// A point's id is its time, so it takes the place of the date.
		rows := timeline.PointTable(shown)
		run := slices.Index(rows.Header, "run")
		for i, row := range rows.Rows {
			row[0].Value = cmp.Or(row[run].Value, row[0].Value)
			rows.Rows[i] = slices.Delete(row, run, run+1)
		}
		rows.Header, rows.Align = slices.Delete(rows.Header, run, run+1), rows.Align[:run]+rows.Align[run+1:]
		d.Add(doc.Heading(name), timeline.Chart{Table: rows, Points: shown, Unit: t.Per})
	}
	for _, name := range slices.Sorted(maps.Keys(t.AtCap)) {
		d.Add(doc.Warnings{fmt.Sprintf("%s skipped %s at max_daily_cost, so its scores stand for the early part of those days. Lower its sample, or raise the cap.",
			name, words.Plural(t.AtCap[name], "trace", "traces"))})
	}
	if t.Since != "" {
		d.Add(doc.Lines{"Traces from before " + t.Since + " are left out of the charts (--since goes back)."})
	}
}

// rows lists a line's latest points and gaps, each with a link to its traces, and
// a blank row for each stretch without any.
func (t *Traffic) rows(s timeline.Line) (rows []timeline.Point) {
	points := slices.Clone(s.Points)
	for _, g := range s.Gaps {
		points = append(points, timeline.Point{ID: g.ID, Date: g.Date, Blank: g.Why})
	}
	slices.SortStableFunc(points, func(x, y timeline.Point) int { return x.Date.Compare(y.Date) })
	points = points[max(len(points)-timeline.MaxPoints, 0):]
	length := map[string]time.Duration{"hour": time.Hour, "day": 24 * time.Hour}[t.Per]
	nothing := "no traces for "
	if s.Arm == results.Feedback {
		nothing = "no ratings for "
	}
	for i, p := range points {
		p.Slot = math.Round(float64(p.Date.Sub(points[0].Date)) / float64(length)) // a day may have 23 or 25 hours
		p.Link = t.link(s, p.Date)
		if i > 0 && p.Slot > rows[len(rows)-1].Slot+1 {
			last := rows[len(rows)-1].Slot
			rows = append(rows, timeline.Point{ID: "…", Slot: last + 1, Blank: nothing + words.Plural(int(p.Slot-last-1), t.Per, t.Per+"s")})
		}
		rows = append(rows, p)
	}
	return rows
}

// link is the viewer's search for the traces behind a point.
func (t *Traffic) link(s timeline.Line, start time.Time) string {
	day := results.LocalDay(start)
	query := url.Values{"operation": {s.Name}, "since": {day}, "until": {day}, "where": slices.Concat(t.where, s.Where)}
	if t.Per == "hour" {
		query.Set("hour", start.Format(time.RFC3339))
	}
	return "/traces?" + query.Encode()
}
