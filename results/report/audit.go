package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/exp/exp/results"
)

// Level spells a mean with its interval; a rate becomes a percentage.
func Level(l results.Level) string {
	return fmt.Sprintf("%s (%s to %s)", value(l.Scale, l.Mean), value(l.Scale, l.Low), value(l.Scale, l.High))
}

func value(s results.Scale, v float64) string {
	if s == results.PassFail {
		return rate(v)
	}
	return number(v)
}

// rate keeps a decimal where rounding would hide a case.
func rate(share float64) string {
	if share > 0 && share < 0.0005 || share >= 0.9995 && share < 1 {
		return fmt.Sprintf("%.3f%%", 100*share)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
}

func overallOf(a results.ArmSummary) (results.Level, bool) {
	i := slices.IndexFunc(a.Levels, func(l results.Level) bool { return l.Name == results.Overall })
	if i < 0 {
		return results.Level{}, false
	}
	return a.Levels[i], true
}

func (d *document) audit(r *results.Report) {
	const most = 5
	if len(r.Findings) > 0 {
		f := r.Findings[0]
		d.add(lead{value: fmt.Sprintf("Fix first: %s of the stage %s, at %s on %s.", f.Name, f.Arm, Level(f.Level), results.Plural(f.N, "episode", "episodes"))})
	}
	d.stages(r)
	if len(r.Findings) > 0 {
		d.add(heading("What to fix first"))
		for i, f := range r.Findings[:min(most, len(r.Findings))] {
			d.add(finding(i+1, f))
		}
	}
	for _, a := range r.Arms {
		if len(a.Levels) > 0 {
			d.add(heading("Stage "+a.Name), levelTable(a.Levels))
		}
	}
	d.breakdown(r)
	for _, c := range r.Comparisons() {
		d.add(heading(fmt.Sprintf("The step from %s (A) to %s (B)", c.Contrast.A, c.Contrast.B)))
		whole := *c
		whole.Groups = nil // the breakdown above is enough for a screen
		d.comparison(r, &whole)
	}
}

func (d *document) stages(r *results.Report) {
	t := table{align: "lllrrl", header: []string{"stage", "overall (95% interval)", "scale", "planned", "scored", "worst dimension"}}
	for _, a := range r.Arms {
		row := cells(a.Name, "no score", "", count(a.Planned), count(a.Scored), "")
		if l, ok := overallOf(a); ok {
			row[1].value, row[2].value = Level(l), fmt.Sprintf("%g to %g", l.Min, l.Max)
			if i := slices.IndexFunc(r.Findings, func(f results.Weakness) bool { return f.Arm == a.Name && f.Scorer == l.Scorer }); i >= 0 {
				row[5].value = r.Findings[i].Name + " " + value(r.Findings[i].Scale, r.Findings[i].Mean)
			}
		}
		t.rows = append(t.rows, row)
	}
	d.add(t)
}

func finding(rank int, f results.Weakness) lines {
	l := lines{fmt.Sprintf("#%d %s, %s: %s; poor in %d of %d episodes", rank, f.Arm, f.Name, Level(f.Level), f.Poor, f.N)}
	e := f.Evidence
	where := e.Episode
	if e.Item > 0 {
		where += fmt.Sprintf(", item %d", e.Item)
	}
	l = append(l, fmt.Sprintf("   %s scored %g. %s", where, e.Value, clip(e.Reason, 160)))
	if e.Quote != "" {
		l = append(l, "   “"+clip(e.Quote, 160)+"”"+map[bool]string{true: " (not found in the text)"}[e.QuoteNotFound])
	}
	return l
}

func clip(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}

func levelTable(levels []results.Level) table {
	t := table{align: "lrlrpl", header: []string{"", "mean", "95% interval", "n", "", "worst episodes"}}
	for _, l := range levels {
		var worst []string
		for _, e := range l.Worst {
			worst = append(worst, e.Episode)
		}
		row := cells(rowLabel(l.Dimension), value(l.Scale, l.Mean), value(l.Scale, l.Low)+" to "+value(l.Scale, l.High), count(l.N), bar(l), strings.Join(worst, ", "))
		if l.Name == results.Overall {
			row[0].tone = strong
		}
		t.rows = append(t.rows, row)
	}
	return t
}

// bar draws a mean and its interval on the whole scale.
func bar(l results.Level) string {
	const size = 16
	if !l.Bounded() {
		return ""
	}
	at := func(v float64) int { return int(math.Round(min(max((v-l.Min)/(l.Max-l.Min), 0), 1) * size)) }
	line := slices.Repeat([]rune{'·'}, size+1)
	for i := at(l.Low); i <= at(l.High); i++ {
		line[i] = '─'
	}
	line[at(l.Mean)] = '●'
	return string(line)
}

// breakdown has a row for each group and a column for each arm.
func (d *document) breakdown(r *results.Report) {
	var fields []string
	tables := map[string]*table{}
	for i, a := range r.Arms {
		for _, g := range a.Groups {
			t := tables[g.Field]
			if t == nil {
				t = &table{align: "lr" + strings.Repeat("l", len(r.Arms)), header: []string{g.Field, "n"}}
				for _, a := range r.Arms {
					t.header = append(t.header, a.Name)
				}
				fields, tables[g.Field] = append(fields, g.Field), t
			}
			row := slices.IndexFunc(t.rows, func(row []cell) bool { return row[0].value == g.Value })
			if row < 0 {
				row, t.rows = len(t.rows), append(t.rows, make([]cell, len(t.header)))
			}
			t.rows[row][0].value, t.rows[row][1].value = g.Value, cmp.Or(t.rows[row][1].value, count(g.Overall.N))
			t.rows[row][2+i].value = Level(g.Overall)
		}
	}
	for _, field := range fields {
		d.add(heading("Overall by "+field), *tables[field])
	}
}
