package calibration

import (
	"fmt"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
)

// Verdicts are three answers to an A/B run's question. Each stands alone: none is blended with another.
type Verdicts struct {
	People *results.Comparison `json:"people"`
	// Judge rests on the outputs that people rated, and Run on all.
	Judge *results.Comparison `json:"judge"`
	Run   *results.Comparison `json:"run,omitempty"`
}

func deltas(c *results.Comparison) []results.Delta {
	switch {
	case c == nil:
		return nil
	case c.Overall == nil:
		return c.Dimensions
	}
	return slices.Concat([]results.Delta{*c.Overall}, c.Dimensions)
}

func addVerdicts(d *doc.Document, v *Verdicts) {
	if v == nil {
		return
	}
	people := deltas(v.People)
	t := doc.Table{Align: "llrlrl", Header: []string{"", "by", "delta", "95% interval", "episodes", "verdict"}}
	if people[0].WinRate != nil {
		t.Header[2] = v.People.Contrast.B + " wins"
	}
	for _, own := range people {
		name := spell.RowLabel(own.Dimension)
		for i, c := range []*results.Comparison{v.People, v.Judge, v.Run} {
			for _, x := range deltas(c) {
				if x.Name == own.Name {
					figure, interval := figures(x)
					row := doc.Cells(name, []string{"people", "judge, same outputs", "judge, whole run"}[i], figure, interval, words.Count(x.N))
					t.Rows, name = append(t.Rows, append(row, doc.Cell{Value: string(x.Verdict), Tone: spell.ToneOf(x.Verdict)})), ""
				}
			}
		}
	}
	d.Add(doc.Heading(fmt.Sprintf("People's own verdict on %s against %s", v.People.Contrast.B, v.People.Contrast.A)))
	if v.People.Overall != nil {
		d.Add(v.lead())
	}
	d.Add(t)
	if slices.ContainsFunc(people, func(x results.Delta) bool { return x.WithFailures != nil }) {
		d.Add(doc.Lines{"An arm failed on some of these episodes. As in the run, it wins only if it also wins with those at the bottom of the scale."})
	}
}

func figures(x results.Delta) (figure, interval string) {
	if x.WinRate != nil {
		return spell.Rate(x.WinRate.Rate), spell.WinInterval(x.WinRate)
	}
	return spell.Signed(x.Delta), spell.Interval(x)
}

func (v *Verdicts) lead() doc.Lead {
	x := *v.People.Overall
	figure, interval := figures(x)
	if x.WinRate != nil {
		figure = "it wins " + figure
	}
	text := fmt.Sprintf("People find %s %s", v.People.Contrast.B, x.Verdict)
	if x.Verdict == results.Inconclusive {
		text = fmt.Sprintf("People's ratings of %s are inconclusive", v.People.Contrast.B)
	}
	text += fmt.Sprintf(": %s (95%% interval %s, %s).", figure, interval, words.Plural(x.N, "episode", "episodes"))
	if v.Run != nil && v.Run.Overall != nil {
		text += fmt.Sprintf(" The judge's verdict on the whole run is %s.", v.Run.Overall.Verdict)
	}
	if p := v.People.Power; p != nil && p.Episodes > x.N {
		effect := spell.Number(p.Effect)
		if x.WinRate != nil {
			effect = spell.Rate(p.Effect/2) + " from an even share"
		}
		text += fmt.Sprintf(" %s would settle a difference of %s.", moreLabels(p.Episodes-x.N), effect)
	}
	return doc.Lead{Value: text, Tone: spell.ToneOf(x.Verdict)}
}
