package layout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
)

// AddScorecards is the report on one text: for each rubric its points, then its evidence. Checks share a table.
func AddScorecards(d *doc.Document, cards []results.Scorecard) {
	var checks []results.Mark
	for _, card := range cards {
		if card.Total().Name == results.Overall {
			d.Add(doc.Lead{Value: summary(card)})
			addMarks(d, card.Marks)
			continue
		}
		for _, m := range card.Marks {
			if m.Name != card.Scorer {
				m.Name = card.Scorer + "." + m.Name
			}
			if cards[0].Stage != cards[len(cards)-1].Stage {
				m.Name = card.Stage + ": " + m.Name
			}
			checks = append(checks, m)
		}
	}
	if len(checks) > 0 {
		addMarks(d, checks)
	}
}

func summary(card results.Scorecard) string {
	total := card.Total()
	s := cmp.Or(card.Stage, card.Scorer) + ": " + total.Points()
	if n := len(total.Judgings); n > 0 {
		s += fmt.Sprintf(", the mean of %d judgings with a spread of %s", n, spread(total))
	}
	if weakest := card.Weakest(); weakest != "" {
		s += ". Weakest: " + weakest
	}
	return s + "."
}

func spread(m results.Mark) string {
	if len(m.Judgings) == 0 {
		return ""
	}
	return results.Figure(slices.Min(m.Judgings)) + " to " + results.Figure(slices.Max(m.Judgings))
}

func addMarks(d *doc.Document, marks []results.Mark) {
	t := doc.Table{Align: "lr", Header: []string{"", "score"}}
	column := func(header string, cell func(results.Mark) string) {
		if slices.ContainsFunc(marks, func(m results.Mark) bool { return cell(m) != "" }) {
			t.Align, t.Header = t.Align+"r", append(t.Header, header)
			for i, m := range marks {
				t.Rows[i] = append(t.Rows[i], doc.Cell{Value: cell(m)})
			}
		}
	}
	for _, m := range marks {
		row := doc.Cells(spell.RowLabel(m.Dimension), m.Points())
		if m.Name == results.Overall {
			row[0].Tone, row[1].Tone = doc.Strong, doc.Strong
		}
		t.Rows = append(t.Rows, row)
	}
	column("level", level)
	column("judge's spread", spread)
	d.Add(t)
	for _, m := range marks {
		if m.Reason != "" || m.Quote != "" {
			d.Add(newGrounds(m))
		}
	}
}

func level(m results.Mark) string {
	if m.Level == nil {
		return ""
	}
	return fmt.Sprintf("%s of %g", results.Figure(*m.Level), m.TopLevel)
}

// grounds are a mark in a line, then its reason and its quotation.
type grounds struct{ doc.Lines }

func newGrounds(m results.Mark) grounds {
	head := m.Name + ": " + m.Points()
	if m.Level != nil {
		head += ", level " + level(m)
	}
	if m.Item > 0 {
		head += fmt.Sprintf("; on item %d, the weakest", m.Item)
	}
	l := doc.Lines{head}
	if m.Reason != "" {
		l = append(l, "  "+m.Reason)
	}
	if m.QuoteNotFound {
		l = append(l, "  (not found in the text) “"+m.Quote+"”")
	} else if m.Quote != "" {
		l = append(l, "  “"+m.Quote+"”")
	}
	return grounds{l}
}

func (g grounds) HTML(m *doc.Markup) {
	m.Put(`<div class="card finding"><b>%s</b>`, g.Lines[0])
	for _, line := range g.Lines[1:] {
		m.Put(`<p dir="auto">%s</p>`, line)
	}
	m.Put(`</div>`)
}
