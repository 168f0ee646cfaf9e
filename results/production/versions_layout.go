package production

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
)

func addVersions(d *doc.Document, v *Versions) {
	if v == nil {
		return
	}
	d.Warn(v.Warnings)
	for _, c := range v.Comparisons {
		d.Add(doc.Heading(fmt.Sprintf("%s: %s %s against %s", c.Operation, v.By, c.B.Version, c.A.Version)), c.notes())
		if len(c.Measures) > 0 {
			d.Add(c.table())
		}
		d.Add(c.verdict())
	}
}

func (c *comparison) notes() doc.Lines {
	span := func(from, to time.Time) string {
		const minute = time.DateOnly + " 15:04"
		return "from " + from.Format(minute) + " to " + to.Format(minute)
	}
	var notes doc.Lines
	if c.SideBySide {
		notes = append(notes, fmt.Sprintf("Side by side %s: %s of %s and %s of %s. The intervals hold all at once, however often you look.", span(c.From, c.To),
			c.op.units(c.A.Conversations-c.A.Outside), c.A.Version, words.Count(c.B.Conversations-c.B.Outside), c.B.Version))
	}
	for _, s := range []side{c.A, c.B} {
		if !c.SideBySide {
			notes = append(notes, fmt.Sprintf("%s ran %s: %s.", s.Version, span(s.First, s.Last), c.op.units(s.Conversations)))
		} else if s.Outside > 5 { // a few always come before the other version's first, or after its last
			notes = append(notes, fmt.Sprintf("Left out: %s of %s that did not run side by side with the other version.", c.op.units(s.Outside), s.Version))
		}
	}
	if len(c.Waiting) > 0 {
		notes = append(notes, "Too few "+c.op.unit()+"s so far for "+strings.Join(c.Waiting, ", ")+".")
	}
	return notes
}

// label tells apart the judges of one scorer.
func (c *comparison) label(m *liveDelta) string {
	label := scoreLabel(m.Scorer, m.Name)
	if slices.ContainsFunc(c.Measures, func(other *liveDelta) bool { return other != m && other.Scorer == m.Scorer && other.Name == m.Name }) {
		label += " (judge " + strings.TrimSpace(fmt.Sprintf("%.8s %s", m.Fingerprint, m.Judge)) + ")"
	}
	return label
}

// change spells a difference, in points for a rate.
func (m *liveDelta) change(v float64) string {
	if m.Scale == results.PassFail {
		return spell.Signed(100*v) + " pt"
	}
	return spell.Signed(v)
}

func (m *liveDelta) interval() string { return m.change(m.Low) + " to " + m.change(m.High) }

func (c *comparison) table() doc.Table {
	t := doc.Table{Align: "lrrrlrl", Header: []string{"measure", c.A.Version, c.B.Version, "delta", "95% interval", c.op.unit() + "s", "verdict"}}
	for _, m := range c.Measures {
		row := doc.Cells(c.label(m), spell.Value(m.Scale, m.A), spell.Value(m.Scale, m.B), m.change(m.Delta.Delta), m.interval(), words.Count(m.N), string(m.Verdict))
		row[len(row)-1].Tone = spell.ToneOf(m.Verdict)
		t.Rows = append(t.Rows, row)
	}
	return t
}

// verdict puts the comparison in a few sentences.
func (c *comparison) verdict() doc.Lead {
	a, b := c.A.Version, c.B.Version
	if !c.SideBySide {
		return doc.Lead{Tone: doc.Strong, Value: fmt.Sprintf("Inconclusive: %s and %s did not run side by side, so time may explain any difference. Serve both at once, to conversations chosen at random.", a, b)}
	} else if len(c.Measures) == 0 {
		return doc.Lead{Tone: doc.Strong, Value: fmt.Sprintf("Inconclusive: too few %ss of %s and %s have run side by side.", c.op.unit(), a, b)}
	}
	on := map[results.Verdict][]string{}
	var withheld []string
	for _, m := range c.Measures {
		on[m.Verdict] = append(on[m.Verdict], c.label(m))
		if m.Withheld() {
			withheld = append(withheld, c.label(m))
		}
	}
	better, worse := strings.Join(on[results.Better], ", "), strings.Join(on[results.Worse], ", ")
	lead := doc.Lead{Tone: doc.Strong, Value: fmt.Sprintf("Inconclusive: nothing shows yet that %s differs from %s.", b, a)}
	switch {
	case better != "" && worse != "":
		lead.Value = fmt.Sprintf("%s is better than %s on %s, and worse on %s.", b, a, better, worse)
	case better != "":
		lead = doc.Lead{Tone: doc.Good, Value: fmt.Sprintf("%s is better than %s on %s.", b, a, better)}
	case worse != "":
		lead = doc.Lead{Tone: doc.Bad, Value: fmt.Sprintf("%s is worse than %s on %s.", b, a, worse)}
	case len(withheld) > 0:
		lead.Value = "Inconclusive."
	}
	if len(withheld) > 0 {
		lead.Value += fmt.Sprintf(" No verdict on %s: the leading version does not win once its failed or unscored traces count as the worst.", strings.Join(withheld, ", "))
	}
	if m := c.Measures[0]; m.Power != nil {
		size := func(v float64) string { return strings.TrimPrefix(m.change(v), "+") }
		lead.Value += fmt.Sprintf(" On %s, this could have seen a difference of %s; %s %ss in all would settle one of %s.",
			c.label(m), size(m.Power.Detectable), spell.About(m.Power.Episodes), c.op.unit(), size(m.Power.Effect))
	}
	return lead
}
