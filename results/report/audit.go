package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/exp/exp/results"
)

func (d *document) audit(r *results.Report) {
	const most = 5
	if len(r.Findings) > 0 {
		f := r.Findings[0]
		d.add(lead{value: fmt.Sprintf("Fix first: %s of the stage %s, at %s on %s.", f.Name, f.Arm, levelText(f.Level), results.Plural(f.N, "episode", "episodes"))})
	}
	d.stages(r)
	if len(r.Findings) > 0 {
		d.add(heading("What to fix first"))
		for i, f := range r.Findings[:min(most, len(r.Findings))] {
			d.add(newFinding(i+1, f))
		}
	}
	for _, a := range r.Arms {
		if len(a.Levels) > 0 {
			d.add(heading("Stage "+a.Name), newLevelTable(a))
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
			row[1].value, row[2].value = levelText(l), fmt.Sprintf("%g to %g", l.Min, l.Max)
			if i := slices.IndexFunc(r.Findings, func(f results.Weakness) bool { return f.Arm == a.Name && f.Scorer == l.Scorer }); i >= 0 {
				row[5].value = r.Findings[i].Name + " " + value(r.Findings[i].Scale, r.Findings[i].Mean)
			}
		}
		t.rows = append(t.rows, row)
	}
	d.add(t)
}

// A finding is a weakness in a line, then its evidence and any quote.
type finding struct {
	lines
	results.Weakness
}

func newFinding(rank int, f results.Weakness) finding {
	e := f.Evidence
	l := lines{
		fmt.Sprintf("#%d %s, %s: %s; poor in %d of %d episodes", rank, f.Arm, f.Name, levelText(f.Level), f.Poor, f.N),
		"   " + e.Episode + scored(e),
	}
	if e.Quote != "" {
		l = append(l, "   “"+results.Clip(e.Quote, 160)+"”"+map[bool]string{true: " (not found in the text)"}[e.QuoteNotFound])
	}
	return finding{l, f}
}

// scored is what follows the episode's id in a finding.
func scored(e results.Evidence) string {
	var item string
	if e.Item > 0 {
		item = fmt.Sprintf(", item %d", e.Item)
	}
	return fmt.Sprintf("%s scored %g. %s", item, e.Value, results.Clip(e.Reason, 160))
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
			t.rows[row][2+i].value = levelText(g.Overall)
		}
	}
	for _, field := range fields {
		d.add(heading("Overall by "+field), *tables[field])
	}
}
