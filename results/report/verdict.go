package report

import (
	"fmt"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/stats"
)

// verdictSentence puts a comparison's result in a sentence.
func verdictSentence(c *results.Comparison) string {
	sentence := verdict(c)
	if o := c.Overall; o != nil && (o.Uneven == nil || !o.Withheld()) && 10*o.Unscored >= o.N+o.Unscored {
		sentence += fmt.Sprintf(" Another %d lacked a score.", o.Unscored)
	}
	switch worse := worseDimensions(c); {
	case worse == "":
		return sentence
	case c.Overall != nil && c.Overall.Verdict == results.Better:
		return fmt.Sprintf("%s But it is worse on %s.", sentence, worse)
	default:
		return fmt.Sprintf("%s is worse than %s on %s. %s", c.Contrast.B, c.Contrast.A, worse, strings.Replace(sentence, "Inconclusive", "The overall verdict is inconclusive", 1))
	}
}

// worseDimensions names the harm that the overall verdict does not tell of.
func worseDimensions(c *results.Comparison) string {
	var names []string
	for _, d := range c.Dimensions {
		if d.Verdict == results.Worse && (c.Overall == nil || c.Overall.Verdict != results.Worse) {
			names = append(names, d.Name)
		}
	}
	return words.Clip(strings.Join(names, ", "), 200)
}

func verdict(c *results.Comparison) string {
	a, b, o := c.Contrast.A, c.Contrast.B, c.Overall
	failures := func(d *results.Delta, u *results.Uneven) string {
		if o != nil && o.WinRate != nil {
			return fmt.Sprintf("With %s as losses it is %s (n = %d): %s.", u.Floored(), spell.Rate((1+d.Delta)/2), d.N, d.Verdict)
		}
		return fmt.Sprintf("With %s as the lowest score it is %s (%s, n = %d): %s.", u.Floored(), spell.Signed(d.Delta), spell.Interval(*d), d.N, d.Verdict)
	}
	none := fmt.Sprintf("No verdict: no episode has an overall score in both %s and %s.", a, b)
	if c.OnlyFailures != nil {
		return none + " " + failures(c.OnlyFailures, nil)
	} else if o == nil {
		return none
	}
	episodes := words.Plural(o.N, "episode", "episodes")
	figures := fmt.Sprintf("overall %s (95%% interval %s, %s)", spell.Signed(o.Delta), spell.Interval(*o), episodes)
	difference := func(v float64) string { return "a difference of " + spell.Number(v) }
	if w := o.WinRate; w != nil {
		figures = fmt.Sprintf("%s's overall win rate is %s (95%% interval %s, %s)", b, spell.Rate(w.Rate), spell.WinInterval(w), episodes)
		difference = func(v float64) string { return "a win rate of " + spell.Rate(min((1+v)/2, 1)) }
	}
	switch {
	case o.Verdict == results.Better || o.Verdict == results.Worse:
		return fmt.Sprintf("%s is %s than %s: %s.", b, o.Verdict, a, figures)
	case o.Uneven != nil && (o.Withheld() || o.WithFailures.Verdict != results.Inconclusive):
		return fmt.Sprintf("Inconclusive, because of unscored outputs. %s Where both arms have a score: %s. %s", o.Uneven.Text(a, b), figures, failures(o.WithFailures, o.Uneven))
	case o.WithFailures != nil && (o.Withheld() || o.WithFailures.Verdict != results.Inconclusive):
		return fmt.Sprintf("Inconclusive, because of failed outputs. Where both arms gave one: %s. %s", figures, failures(o.WithFailures, nil))
	case c.Power == nil:
		return fmt.Sprintf("Inconclusive: %s. A verdict takes at least %d episodes.", figures, stats.MinEpisodes)
	case o.N < stats.MinEpisodes:
		return fmt.Sprintf("Inconclusive: %s. A verdict takes at least %d episodes; %s would settle %s.",
			figures, stats.MinEpisodes, spell.About(c.Power.Episodes), difference(c.Power.Effect))
	}
	return fmt.Sprintf("Inconclusive: %s. This run could have seen %s; %s episodes would settle %s.",
		figures, difference(c.Power.Detectable), spell.About(c.Power.Episodes), difference(c.Power.Effect))
}

// margin answers the question of --margin, beside what each arm costs.
func margin(r *results.Report, c *results.Comparison) doc.Lead {
	a, b := c.Contrast.A, c.Contrast.B
	l := marginAnswer(c.Margin, a, b)
	if making(r, a).Calls+making(r, b).Calls > 0 {
		l.Value += fmt.Sprintf(" Per 1,000 outputs, %s costs %s and %s costs %s.", a, perThousand(r, a), b, perThousand(r, b))
	}
	return l
}

// making is the usage of all the stages that led to an arm's outputs.
func making(r *results.Report, name string) results.Usage {
	sum := results.UsageOf(nil)
	for _, arm := range r.Making(name) {
		sum.Add(arm.Usage)
	}
	return sum
}

func perThousand(r *results.Report, arm string) string {
	if cost := r.CostPerThousand(arm); cost != nil {
		return words.USD(*cost)
	}
	return "an unknown amount"
}

func marginAnswer(m *results.Margin, a, b string) doc.Lead {
	var l doc.Lead
	switch m.Answer {
	case results.WithinMargin:
		l = doc.Lead{Value: fmt.Sprintf("Within the margin: %s is no more than %g worse than %s.", b, m.Margin, a), Tone: doc.Good}
	case results.BeyondMargin:
		l = doc.Lead{Value: fmt.Sprintf("Beyond the margin: %s is more than %g worse than %s.", b, m.Margin, a), Tone: doc.Bad}
	default:
		l.Value = fmt.Sprintf("Inconclusive on the margin: %s may be more than %g worse than %s.", b, m.Margin, a)
		if m.Uneven != nil {
			l.Value += " " + m.Uneven.Text(a, b)
		}
		if m.Failures {
			l.Value += " It depends on how the " + m.Uneven.Floored() + " are counted."
		}
		if m.Episodes > 0 {
			l.Value += fmt.Sprintf(" At this delta, %s episodes would settle it.", spell.About(m.Episodes))
		}
	}
	return l
}

const widened = "The intervals are widened to allow for early looks."

func earlyStop(s *results.Stopping) doc.Lines {
	how := fmt.Sprintf("Stopped early, after %s of %s episodes.", words.Count(s.Episodes), words.Count(s.Planned))
	if !s.Stopped {
		how = fmt.Sprintf("All %s episodes count.", words.Count(s.Planned))
	}
	return doc.Lines{how + " " + widened}
}

func addGates(d *doc.Document, r *results.Report) {
	if len(r.Gates) == 0 {
		return
	}
	tones := map[results.Outcome]doc.Tone{results.GatePassed: doc.Good, results.GateFailed: doc.Bad, results.GateUndecided: doc.Strong}
	t := doc.Table{Align: "lll", Header: []string{"gate", "outcome", "seen"}}
	for _, g := range r.Gates {
		t.Rows = append(t.Rows, []doc.Cell{{Value: gateName(g)}, {Value: string(g.Outcome), Tone: tones[g.Outcome]}, {Value: gateEvidence(g)}})
	}
	d.Add(t)
}

// gateName spells a gate as it was held against an arm.
func gateName(g results.GateResult) string {
	switch {
	case g.Rate:
		return fmt.Sprintf("%s: %s %s %s", g.Arm, g.Dimension, g.Test, spell.Rate(g.Limit))
	case g.Test != results.NoRegression:
		return fmt.Sprintf("%s: %s %s %g", g.Arm, g.Dimension, g.Test, g.Limit)
	case g.Dimension != "":
		return fmt.Sprintf("%s: %s no worse than %s", g.Arm, g.Dimension, g.Against)
	}
	return fmt.Sprintf("%s: no worse than %s", g.Arm, g.Against)
}

// gateEvidence says what a gate saw, and how firm that is.
func gateEvidence(g results.GateResult) string {
	seen := "nothing scored"
	switch {
	case g.JudgeChanged:
		seen = "another model answered as the judge; judge the baseline again with exp rejudge --no-cache"
	case g.Delta != nil:
		seen = fmt.Sprintf("%s %s (%s), n = %d", g.Delta.Name, spell.Signed(g.Delta.Delta), spell.Interval(*g.Delta), g.Delta.N)
		if w := g.Delta.WinRate; w != nil {
			seen = fmt.Sprintf("%s wins %s (%s), n = %d; position decided %s", g.Delta.Name, spell.Rate(w.Rate), spell.WinInterval(w), g.Delta.N, spell.Rate(w.Position))
		}
		if g.Floored {
			seen += ", with " + g.Delta.Uneven.Floored() + " as the lowest score"
		}
		if g.Delta.N < stats.MinEpisodes {
			seen += fmt.Sprintf("; it takes at least %d", stats.MinEpisodes)
		}
	case g.Level == nil:
	case g.Level.N == 1:
		seen = spell.Value(g.Level.Scale, g.Level.Mean) + ", n = 1"
	case g.Outcome == results.GateUndecided:
		seen = fmt.Sprintf("%s, n = %d", spell.LevelText(*g.Level), g.Level.N)
	case g.Established:
		seen = fmt.Sprintf("%s, n = %d; established", spell.LevelText(*g.Level), g.Level.N)
	default:
		seen = fmt.Sprintf("%s, n = %d; %s would establish it", spell.LevelText(*g.Level), g.Level.N, spell.About(g.Needed))
	}
	if g.Missing > 0 {
		seen += fmt.Sprintf("; %d not scored or not paired", g.Missing)
	}
	if len(g.Unscored) > 0 {
		seen += "; no scores for " + strings.Join(g.Unscored, ", ")
	}
	return seen
}
