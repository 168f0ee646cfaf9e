package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/names"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
)

func addAudit(d *doc.Document, r *results.Report) {
	const most = 5
	findings := slices.DeleteFunc(slices.Clone(r.Findings), func(f results.Weakness) bool { return f.Later != "" })
	if len(findings) > 0 {
		f := findings[0]
		d.Add(doc.Lead{Value: fmt.Sprintf("Fix first: %s of the stage %s, at %s on %s.", f.Name, f.Arm, spell.LevelText(f.Level), words.Plural(f.N, "episode", "episodes"))})
	}
	addStages(d, r)
	if len(findings) > 0 {
		d.Add(doc.Heading("What to fix first"))
		for i, f := range findings[:min(most, len(findings))] {
			d.Add(newFinding(i+1, f, r.Names))
		}
	}
	for _, a := range r.Arms {
		if len(a.Levels) > 0 {
			d.Add(doc.Heading("Stage "+a.Name), newLevelTable(a, r.Names))
		}
	}
	addBreakdown(d, r)
	for _, c := range r.Comparisons() {
		d.Add(doc.Heading(fmt.Sprintf("The step from %s (A) to %s (B)", c.Contrast.A, c.Contrast.B)))
		whole := *c
		whole.Groups = nil // the breakdown above is enough for a screen
		addComparison(d, r, &whole)
	}
}

func addStages(d *doc.Document, r *results.Report) {
	t := doc.Table{Align: "lllrrl", Header: []string{"stage", "overall (95% interval)", "scale", "planned", "scored", "worst dimension"}}
	for _, a := range r.Arms {
		row := doc.Cells(a.Name, "no score", "", words.Count(a.Planned), words.Count(a.Scored), "")
		if l, ok := overallOf(a); ok {
			row[1].Value, row[2].Value = spell.LevelText(l), fmt.Sprintf("%g to %g", l.Min, l.Max)
			var worst float64
			for _, f := range r.Findings {
				if f.Arm == a.Name && f.Scorer == l.Scorer && f.Shortfall > worst {
					worst, row[5].Value = f.Shortfall, f.Name+" "+spell.Value(f.Scale, f.Mean)
				}
			}
		}
		t.Rows = append(t.Rows, row)
	}
	d.Add(t)
}

// A finding is a weakness in a line, then its evidence, any quote and any leads.
type finding struct {
	doc.Lines
	results.Weakness
	episode names.Name
}

func newFinding(rank int, f results.Weakness, book *names.Book) finding {
	e, episode := f.Evidence, book.Of(f.Evidence.Episode)
	l := doc.Lines{
		fmt.Sprintf("#%d %s, %s: %s; %s", rank, f.Arm, f.Name, spell.LevelText(f.Level), poorIn(f)),
		"   " + episode.String() + scored(e),
	}
	if e.Quote != "" {
		l = append(l, "   “"+words.Clip(e.Quote, 160)+"”"+map[bool]string{true: " (not found in the text)"}[e.QuoteNotFound])
	}
	for _, lead := range f.Leads {
		l = append(l, fmt.Sprintf("   A lead, not a cause: it goes with weak %s in %s (rank correlation %.2f, n = %d).", lead.Dimension, lead.Arm, lead.Correlation, lead.N))
	}
	return finding{l, f, episode}
}

func poorIn(f results.Weakness) string { return fmt.Sprintf("poor in %d of %d episodes", f.Poor, f.N) }

// scored is what follows the episode's id in a finding.
func scored(e results.Evidence) string {
	var item string
	if e.Item > 0 {
		item = fmt.Sprintf(", item %d", e.Item)
	}
	return fmt.Sprintf("%s scored %g. %s", item, e.Value, words.Clip(e.Reason, 160))
}

func overallOf(a results.ArmSummary) (results.Level, bool) {
	i := slices.IndexFunc(a.Levels, func(l results.Level) bool { return l.Name == results.Overall })
	if i < 0 {
		return results.Level{}, false
	}
	return a.Levels[i], true
}

// A levelTable has a row for each of an arm's levels.
type levelTable struct {
	doc.Table
	arm   results.ArmSummary
	names *names.Book
}

func newLevelTable(a results.ArmSummary, book *names.Book) levelTable {
	t := doc.Table{Align: "lrlrpl", Header: []string{"", "mean", "95% interval", "n", "", "worst episodes"}}
	for _, l := range a.Levels {
		row := doc.Cells(spell.RowLabel(l.Dimension), spell.Value(l.Scale, l.Mean), spell.LevelInterval(l), words.Count(l.N), spell.Bar(l), listWorst(l.Worst, book))
		if l.Name == results.Overall {
			row[0].Tone = doc.Strong
		}
		t.Rows = append(t.Rows, row)
	}
	return levelTable{t, a, book}
}

// listWorst names as many episodes as a row of the terminal has room for, and gives the first its title.
func listWorst(worst []results.EpisodeScore, book *names.Book) string {
	const room = 64
	if len(worst) == 0 {
		return ""
	}
	list := book.Of(worst[0].Episode).String()
	for _, e := range worst[1:] {
		longer := list + ", " + book.Of(e.Episode).ID
		if uniseg.StringWidth(longer) > room {
			return list + ", …"
		}
		list = longer
	}
	return list
}

// HTML draws each interval on its whole scale.
func (t levelTable) HTML(m *doc.Markup) {
	levels := t.arm.Levels
	t.HTMLWith(m, func(row, column int) bool {
		switch {
		case row < 0:
			return false
		case t.Align[column] == 'p' && levels[row].Bounded():
			l := levels[row]
			m.Put(`<svg class="whisker" aria-hidden="true"><line class="scale" x1="4%%" x2="96%%" y1="50%%" y2="50%%"/>`)
			drawSpan(m, "range", true, l.Min, l.Max, l.Low, l.Mean, l.High)
			m.Put(`</svg>`)
		case t.Header[column] == "worst episodes":
			for _, e := range levels[row].Worst {
				name := t.names.Of(e.Episode)
				m.Put(`<a class="item" href="%s" title="%s">%s</a> `, scoreLink(e.Episode, t.arm.Name, levels[row].Name), name.Title, name.ID)
			}
		default:
			return false
		}
		return true
	})
	drawLevelMap(m, t.arm)
}

// PoorFilter names the filter of a page's episode table that a finding leads to.
func PoorFilter(arm string) string { return "poor in " + arm }

func (f finding) HTML(m *doc.Markup) {
	e, poor := f.Evidence, poorIn(f.Weakness)
	m.Put(`<div class="card finding"><b>%s`, strings.TrimSuffix(f.Lines[0], poor))
	m.Put(`<a href="#episodes" data-dimension="%s" data-show="%s">%s</a></b>`, f.Name, PoorFilter(f.Arm), poor)
	link := fmt.Sprintf("%s&repeat=%d&item=%d", scoreLink(e.Episode, f.Arm, f.Name), e.Repeat, e.Item)
	m.Put(`<p><a href="%s">%s</a>%s</p>`, link, f.episode.String(), scored(e))
	for _, line := range f.Lines[2:] {
		m.Put(`<p class="soft">%s</p>`, line)
	}
	m.Put(`</div>`)
}
