package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/stats"
)

func (d *document) consistency(r *results.Report) {
	c := r.Consistency
	if c == nil {
		return
	}
	offline := slices.ContainsFunc(r.Models, results.RoleModel.Offline)
	if offline {
		d.add(lead{value: "The offline judge follows rules, so it has no spread by construction. Name a model with --model to measure a real judge."})
	}
	for _, change := range c.Changes {
		d.spreadChange(change, c.Judges)
	}
	for _, judge := range c.Judges {
		if len(c.Judges) > 1 {
			d.add(heading(judge.Name))
		}
		if !offline {
			d.add(steadiness(judge))
		}
		d.add(spreadTable(judge))
	}
	d.add(lines{
		"spread: the standard deviation of scores of the same output. ICC: the share of variance that is not noise.",
		fmt.Sprintf("steady: an ICC of %g or more. noisy: a lower ICC, and a spread above %g%% of the scale.", results.SteadyICC, 100*results.NoisyShare),
		"alike: neither; these outputs score too much the same to show whether the judge tells them apart.",
	})
}

func steadiness(judge results.Steadiness) lead {
	var noisy, unsure []string
	found := map[results.Finding]int{}
	for _, s := range judge.Dimensions {
		if found[s.Finding]++; !s.NeedsAnchors {
			continue
		}
		noisy = append(noisy, s.Name)
		if s.SDInterval.Low <= results.NoisyShare*(s.Max-s.Min) || s.ICC != nil && s.ICCInterval.High >= results.SteadyICC {
			unsure = append(unsure, s.Name)
		}
	}
	switch {
	case len(unsure) > 0:
		return lead{fmt.Sprintf("Better anchors are needed for: %s. More episodes could still clear: %s.", strings.Join(noisy, ", "), strings.Join(unsure, ", ")), bad}
	case len(noisy) > 0:
		return lead{fmt.Sprintf("Better anchors are needed for: %s.", strings.Join(noisy, ", ")), bad}
	case found[results.Steady] == len(judge.Dimensions):
		return lead{"The scores are steady on every dimension. That does not show that they are right.", good}
	case found[""] > 0:
		return lead{value: fmt.Sprintf("Not every dimension has a finding: that takes a scale, and repeated scores of %d episodes.", stats.MinEpisodes)}
	}
	return lead{value: "No dimension shows a need for better anchors, but on some these outputs score too much alike to tell."}
}

func spreadTable(judge results.Steadiness) table {
	t := table{align: "lrlrrlrl", header: []string{"", "spread", "95% interval", "of scale", "ICC", "95% interval", "n", "finding"}}
	for _, s := range judge.Dimensions {
		share := undefined
		if s.Share != nil {
			share = rate(*s.Share)
		}
		row := cells(rowLabel(s.Dimension), optional(s.SD), bounds(s.SDInterval), share, optional(s.ICC), bounds(s.ICCInterval), count(s.N), string(s.Finding))
		row[7].tone = map[results.Finding]tone{results.Steady: good, results.Noisy: bad}[s.Finding]
		t.rows = append(t.rows, row)
	}
	return t
}

func (d *document) spreadChange(c results.SpreadChange, judges []results.Steadiness) {
	if len(c.Dimensions) == 0 {
		return
	}
	words := map[results.Verdict]string{results.Better: "less spread", results.Worse: "more spread", results.Inconclusive: "inconclusive"}
	t := table{align: "lrrrlrl", header: []string{"spread, % of scale", c.Contrast.A, c.Contrast.B, "change", "95% interval", "n", ""}}
	for _, x := range c.Dimensions {
		x.Delta, x.Low, x.High = 100*x.Delta, 100*x.Low, 100*x.High
		row := cells(rowLabel(x.Dimension), rate(x.A), rate(x.B), signed(x.Delta), interval(x), count(x.N), words[x.Verdict])
		row[6].tone = toneOf(x.Verdict)
		t.rows = append(t.rows, row)
		if x.Name != results.Overall {
			continue
		}
		finding := fmt.Sprintf("%s has %s than %s", c.Contrast.B, words[x.Verdict], c.Contrast.A)
		if x.Verdict == results.Inconclusive {
			finding = fmt.Sprintf("Inconclusive whether %s has less spread than %s", c.Contrast.B, c.Contrast.A)
		}
		d.add(lead{fmt.Sprintf("%s: overall %s of its scale against %s, a change of %s points (95%% interval %s, %s).",
			finding, rate(x.B), rate(x.A), signed(x.Delta), interval(x), results.Plural(x.N, "episode", "episodes")), toneOf(x.Verdict)})
	}
	d.add(t)
	b := judges[slices.IndexFunc(judges, func(j results.Steadiness) bool { return j.Name == c.Contrast.B })]
	for _, x := range c.Dimensions {
		if x.Verdict == results.Better && slices.ContainsFunc(b.Dimensions, func(s results.Spread) bool { return s.Name == x.Name && s.Finding == results.Alike }) {
			d.add(warnings{c.Contrast.B + " gives these outputs much the same score. A rubric that tells nothing apart also has little spread: see its ICC."})
			break
		}
	}
}

const undefined = "n/a"

func optional(v *float64) string {
	if v == nil {
		return undefined
	}
	return number(*v)
}

func bounds(b *results.Bounds) string {
	if b == nil {
		return ""
	}
	return number(b.Low) + " to " + number(b.High)
}
