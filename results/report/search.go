package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
)

// addSearch lays out a search for a better prompt, and the verdict on what it found.
func addSearch(d *doc.Document, r *results.Report) {
	s := r.Improved
	if r.Status == results.Complete {
		d.Add(outcome(r))
	}
	if s.Changed() {
		addComparison(d, r, r.Comparison)
	}
	if r.Overall != nil {
		d.Add(doc.Lines{costChange(r), trust(r)})
	}
	if len(s.Faults) > 0 {
		t := doc.Table{Align: "lrll", Header: []string{"dimension", "outputs", "scored", "for example"}}
		for _, f := range s.Faults {
			t.Rows = append(t.Rows, doc.Cells(f.Dimension, fmt.Sprintf("%d of %d", f.Count, f.Outputs), fmt.Sprintf("%g or less", f.Level), words.Clip(f.Reason, 110)))
		}
		d.Add(doc.Heading("Recurring faults of "+s.Prompt+", on the tuning episodes"), t)
	}
	if s.Rounds > 0 {
		d.Add(doc.Heading("The search"), newDescent(s))
	}
	if s.Changed() {
		d.Add(doc.Heading("From "+s.Prompt+" (A) to the new prompt (B)"), promptDiff(s.Original, s.Text))
	}
}

func promptDiff(before, after string) doc.Patch {
	return doc.Patch{Passage: doc.Passage(strings.Join(results.LineDiff(before, after), "\n"))}
}

func outcome(r *results.Report) doc.Lead {
	s := r.Improved
	switch {
	case s.File != "":
		return doc.Lead{Value: fmt.Sprintf("The new prompt is better than %s on held-out episodes, and is in %s.", s.Prompt, s.File), Tone: doc.Good}
	case s.Rounds == 0:
		return doc.Lead{Value: fmt.Sprintf("Nothing was proposed for %s: %s.", s.Prompt, s.Ended)}
	case !s.Changed():
		return doc.Lead{Value: fmt.Sprintf("No proposal beat %s, so no file was written and the holdout was not used.", s.Prompt)}
	case r.Overall != nil && r.Overall.Verdict == results.Better:
		return doc.Lead{Value: fmt.Sprintf("The new prompt is better than %s on held-out episodes, but could not be written.", s.Prompt), Tone: doc.Strong}
	}
	return doc.Lead{Value: fmt.Sprintf("The new prompt is not shown to be better than %s on held-out episodes, so no file was written.", s.Prompt)}
}

func costChange(r *results.Report) string {
	a, b := making(r, r.Contrast.A), making(r, r.Contrast.B)
	text := fmt.Sprintf("Per 1,000 outputs, the original costs %s and the new prompt %s", perThousand(r, r.Contrast.A), perThousand(r, r.Contrast.B))
	before, after, unit := float64(a.InputTokens+a.OutputTokens), float64(b.InputTokens+b.OutputTokens), " in tokens"
	if x, y := a.Cost, b.Cost; x != nil && y != nil && *x > 0 {
		before, after, unit = *x, *y, ""
	}
	if before == 0 {
		return text + "."
	}
	return fmt.Sprintf("%s (%+.0f%%%s).", text, 100*(after/before-1), unit)
}

// trust says who gave the verdict, and how often its episodes have given one.
func trust(r *results.Report) string {
	s, judge, referee := r.Improved, r.ModelOf("judge"), r.ModelOf("referee")
	text := fmt.Sprintf("The referee was %s, and the search was tuned against %s.", referee, judge)
	if referee == judge {
		text = fmt.Sprintf("The referee was the judge that the search was tuned against, %s; for a second opinion, give --model referee=PROVIDER:MODEL.", judge)
	}
	if s.Uses <= 1 {
		return text + " This holdout has been used once, by this run."
	}
	return text + fmt.Sprintf(" This holdout has been used %d times, this run included; each use is another chance of a lucky verdict.", s.Uses)
}

// A descent is the proposals that led to the result. A page shows each one's change, and those that lost.
type descent struct {
	doc.Lines
	search *results.Search
}

func newDescent(s *results.Search) descent {
	dropped := map[string]int{}
	var reasons []string
	for _, p := range s.Proposals {
		reason, _, _ := strings.Cut(p.Dropped, ":")
		if reason != "" && dropped[reason] == 0 {
			reasons = append(reasons, reason)
		}
		dropped[reason]++
	}
	lines := doc.Lines{fmt.Sprintf("%s in %s, on %d tuning episodes. It ended because %s.",
		words.Plural(len(s.Proposals), "proposal", "proposals"), words.Plural(s.Rounds, "round", "rounds"), s.Tuning, cmp.Or(s.Ended, "the run stopped"))}
	for _, reason := range reasons {
		lines = append(lines, fmt.Sprintf("Dropped unscored, because %s: %d.", reason, dropped[reason]))
	}
	for _, p := range s.Descent() {
		lines = append(lines, fmt.Sprintf("Kept in round %d: %s", p.Round, words.Clip(p.Why, 160)))
	}
	return descent{lines, s}
}

func (v descent) HTML(m *doc.Markup) {
	s := v.search
	line := s.Descent()
	v.Lines[:len(v.Lines)-len(line)].HTML(m)
	m.Put(`<ol class="descent"><li><details><summary><b>%s</b> as it was</summary>`, s.Prompt)
	m.Put(`<pre class="card text">`)
	for text := range strings.Lines(s.Original) {
		m.Put("%s\n", strings.TrimSuffix(text, "\n"))
	}
	m.Put(`</pre></details></li>`)
	before := s.Original
	for _, p := range line {
		m.Put(`<li><details><summary><b>Proposal %s</b>, round %s: %s</summary>`, strconv.Itoa(p.Number), strconv.Itoa(p.Round), p.Why)
		promptDiff(before, p.Text).HTML(m)
		m.Put(`</details></li>`)
		before = p.Text
	}
	m.Put(`</ol><details><summary>All proposals. Their leads only chose among them, and prove nothing.</summary>`)
	t := doc.Table{Align: "rrlrrll", Header: []string{"proposal", "round", "from", "episodes", "lead", "outcome", "why"}}
	for _, p := range s.Proposals {
		row := doc.Cells(strconv.Itoa(p.Number), strconv.Itoa(p.Round), "the original", "", "", cmp.Or(p.Dropped, "lost"), p.Why)
		if p.Parent > 0 {
			row[2].Value = "proposal " + strconv.Itoa(p.Parent)
		}
		if p.Episodes > 0 {
			row[3].Value, row[4].Value = strconv.Itoa(p.Episodes), spell.Signed(p.Gain)
		}
		if slices.Contains(line, p) {
			row[5] = doc.Cell{Value: "kept", Tone: doc.Good}
		}
		t.Rows = append(t.Rows, row)
	}
	t.HTML(m)
	m.Put(`</details>`)
}
