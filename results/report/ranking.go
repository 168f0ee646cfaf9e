package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
)

// addRanking opens a report on more than two arms with the choice among them.
func addRanking(d *doc.Document, r *results.Report) {
	if r.Pick == "" {
		return
	}
	d.Add(choice(r))
	for _, c := range r.Comparisons() {
		if worse := worseDimensions(c); worse != "" {
			d.Add(doc.Lead{Value: fmt.Sprintf("%s is worse than %s on %s.", c.Contrast.B, c.Contrast.A, worse), Tone: doc.Bad})
		}
	}
	if margin := marginOf(r); margin > 0 {
		d.Add(cheapest(r, margin))
	}
	d.Add(ranking{rankingTable(r)})
	notes := doc.Lines{fmt.Sprintf("Deltas are against %s, and their intervals hold all at once.", r.Contrast.A)}
	if slices.ContainsFunc(r.Ranking, func(s results.Standing) bool { return s.Floored }) {
		notes = append(notes, "* The mean counts outputs that failed, or were too often unscored, as the lowest score. The delta leaves them out where there are others, but a verdict must hold with them too.")
	}
	if control := r.Standing(r.Contrast.A); control.DroppedAfter != nil && *control.DroppedAfter < r.Ranking[0].Episodes {
		notes = append(notes, fmt.Sprintf("The control was dropped after %d episodes. The deltas are of those, and each mean is of all that its arm saw.", *control.DroppedAfter))
	}
	if r.Stopping != nil && r.Status == results.Complete {
		notes = append(notes, saving(r))
	}
	d.Add(frontier{notes, r.Ranking, r.Pick})
}

func marginOf(r *results.Report) float64 {
	for _, c := range r.Comparisons() {
		if c.Margin != nil {
			return c.Margin.Margin
		}
	}
	return 0
}

func choice(r *results.Report) doc.Lead {
	best := r.Ranking[0]
	var others []string
	for _, s := range r.Ranking[1:] {
		if s.CouldBeBest {
			others = append(others, s.Arm)
		}
	}
	switch len(others) {
	case 0:
		return doc.Lead{Value: fmt.Sprintf("%s is the best of %d arms.", best.Arm, len(r.Ranking)), Tone: doc.Good}
	case len(r.Ranking) - 1:
		return doc.Lead{Value: fmt.Sprintf("Inconclusive: any of the %d arms could be best. %s scored highest, which may be chance.", len(r.Ranking), best.Arm)}
	}
	const most = 5
	if len(others) > most {
		others = append(others[:most-1], fmt.Sprintf("%d more", len(others)-most+1))
	}
	return doc.Lead{Value: fmt.Sprintf("%s scored highest of %d arms. The best could also be %s.", best.Arm, len(r.Ranking), strings.Join(others, ", or "))}
}

func cheapest(r *results.Report, margin float64) doc.Lead {
	pick, best := r.Standing(r.Pick), r.Ranking[0]
	var within []string
	for _, s := range r.Ranking {
		if s.WithinMargin {
			within = append(within, s.Arm)
		}
	}
	switch {
	case within == nil:
		return doc.Lead{Value: fmt.Sprintf("No arm is yet shown to be within %g of the best; that takes more episodes.", margin)}
	case !pick.WithinMargin || pick.Cost == nil:
		return doc.Lead{Value: fmt.Sprintf("Shown to be within %g of the best: %s.", margin, strings.Join(within, ", "))}
	}
	l := doc.Lead{Value: fmt.Sprintf("The cheapest arm shown to be within %g of the best is %s, at %s for 1,000 outputs", margin, pick.Arm, words.USD(*pick.Cost)), Tone: doc.Good}
	if pick.Arm != best.Arm {
		l.Value += fmt.Sprintf("; %s costs %s", best.Arm, spell.Cost(best.Cost))
	}
	l.Value += "."
	return l
}

func saving(r *results.Report) string {
	if r.Questions.Imported { // a table does not say what was planned
		return widened
	}
	var trials, whole int
	for _, s := range r.Ranking {
		trials += r.Arm(s.Arm).Planned
		whole += r.Arm(r.Ranking[0].Arm).Planned / max(r.Stopping.Episodes, 1) * r.Stopping.Planned
	}
	return fmt.Sprintf("Stopping early took %s of %s trials.", words.Count(trials), words.Count(whole))
}

// A ranking is a table that a narrow page folds.
type ranking struct{ doc.Table }

func (t ranking) HTML(m *doc.Markup) {
	m.Put(`<div class="ranking">`)
	t.Table.HTML(m)
	m.Put(`</div>`)
}

// rankingTable has a row for each arm, the best first.
func rankingTable(r *results.Report) doc.Table {
	t := doc.Table{Align: "rlrrlrlrl", Header: []string{"", "arm", "mean", "delta", "95% interval", "n", "verdict", "per 1,000", ""}}
	for i, s := range r.Ranking {
		row := doc.Cells(strconv.Itoa(i+1), s.Arm, spell.Optional(s.Mean), "", "", words.Count(s.Episodes), string(s.Verdict), spell.Cost(s.Cost), place(s))
		if s.Floored {
			row[2].Value += "*"
		}
		if s.Control {
			row[6].Value = "control"
		} else if s.N > 0 {
			row[3].Value, row[4].Value, row[5].Value = spell.Signed(s.Delta), spell.Interval(results.Delta{Low: s.Low, High: s.High}), words.Count(s.N)
		}
		if s.Arm == r.Pick {
			row[1].Tone = doc.Strong
		}
		row[6].Tone = spell.ToneOf(s.Verdict)
		t.Rows = append(t.Rows, row)
	}
	if !slices.ContainsFunc(r.Ranking, hasCost) {
		const cost = 7
		t.Align, t.Header = t.Align[:cost]+t.Align[cost+1:], slices.Delete(t.Header, cost, cost+1)
		for i := range t.Rows {
			t.Rows[i] = slices.Delete(t.Rows[i], cost, cost+1)
		}
	}
	return t
}

func hasCost(s results.Standing) bool { return s.Cost != nil && *s.Cost > 0 }

func place(s results.Standing) string {
	var notes []string
	switch {
	case s.DroppedAfter != nil:
		notes = append(notes, fmt.Sprintf("dropped after %d episodes", *s.DroppedAfter))
	case s.CouldBeBest:
		notes = append(notes, "could be best")
	}
	if s.WithinMargin {
		notes = append(notes, "within the margin")
	}
	return strings.Join(notes, ", ")
}

// A frontier is the notes on a ranking. A page draws the arms' quality against their cost below them.
type frontier struct {
	doc.Lines
	standings []results.Standing
	pick      string
}

func (t frontier) HTML(m *doc.Markup) {
	t.Lines.HTML(m)
	var costs, means []float64
	for _, s := range t.standings {
		if s.Cost != nil && s.Mean != nil {
			costs, means = append(costs, *s.Cost), append(means, *s.Mean)
		}
	}
	if len(costs) < 2 || slices.Max(costs) == 0 {
		return
	}
	const left, top, width, height = 56, 16, 620, 230
	dearest := 1.08 * slices.Max(costs)
	room := max((slices.Max(means)-slices.Min(means))/8, 0.05)
	low, high := math.Floor(10*(slices.Min(means)-room))/10, math.Ceil(10*(slices.Max(means)+room))/10
	x := func(cost float64) string { return doc.Coordinate(left + width*cost/dearest) }
	y := func(mean float64) string { return doc.Coordinate(top + height*(high-mean)/(high-low)) }
	doc.Heading("Quality against cost").HTML(m)
	m.Put(`<div class="card frontier"><svg class="chart" viewBox="0 0 710 290" role="img" aria-label="Each arm's mean score against the cost of 1,000 outputs">`)
	for _, mean := range doc.Ticks(low, high, 0) {
		m.Put(`<path class="grid" d="M%s %sH%s"/><text x="%[1]s" y="%[2]s" dx="-8" dy="4" text-anchor="end">%[4]s</text>`, x(0), y(mean), x(dearest), spell.Number(mean))
	}
	for _, cost := range doc.Ticks(0, dearest, 0) {
		m.Put(`<text x="%s" y="%s" dy="17" text-anchor="middle">%s</text>`, x(cost), y(low), words.USD(cost))
	}
	m.Put(`<text x="%s" y="285" text-anchor="middle">cost of 1,000 outputs</text>`, x(dearest/2))
	m.Put(`<text transform="translate(10 %s) rotate(-90)" text-anchor="middle">mean overall score</text>`, y((low+high)/2))
	for i, s := range slices.Backward(t.standings) { // the best are drawn last, on top
		if s.Cost == nil || s.Mean == nil {
			continue
		}
		class := map[bool]string{true: "contender", false: "beaten"}[s.CouldBeBest]
		if s.Arm == t.pick {
			class += " pick"
		}
		m.Put(`<g class="%s" transform="translate(%s %s)"><title>%s: %s, %s</title><circle r="9"/><text dy="4" text-anchor="middle">%s</text></g>`,
			class, x(*s.Cost), y(*s.Mean), s.Arm, spell.Number(*s.Mean), words.USD(*s.Cost), strconv.Itoa(i+1))
	}
	m.Put(`</svg></div><p class="key">Numbers are places in the table. A filled arm could be best, and the ringed one is the pick.</p>`)
}
