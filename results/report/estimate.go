package report

import (
	"fmt"
	"io"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
)

// WriteEstimate prints what a dry run found.
func WriteEstimate(w io.Writer, f Format, e *results.Estimate) error {
	return Print(w, f, e, addEstimate)
}

func addEstimate(d *doc.Document, e *results.Estimate) {
	bound := ""
	if e.AtMost {
		bound = ", at most: selection may take fewer"
	}
	what := words.Plural(e.Episodes, "episode", "episodes")
	if s := e.Search; s != nil {
		what = fmt.Sprintf("%d proposals on %d tuning episodes, and a verdict on %d held-out ones,", s.Proposals, s.Tuning, e.Episodes)
		bound = fmt.Sprintf("; the search may end sooner, and stops at %s", words.Plural(s.MaxCalls, "call", "calls"))
		if s.MaxCalls == 0 {
			bound = "; the search goes on for as long as the cap allows"
		}
	}
	basis := "The number of calls and the length of replies are guesses, with an allowance for reasoning. After a run with --episodes 5 they go by that run."
	if e.Search != nil {
		basis = "The number of calls and the length of replies are guesses, with an allowance for reasoning."
	}
	if e.Like != "" {
		basis = fmt.Sprintf("Calls and tokens go by %s, where it made the same calls.", e.Like)
	}
	t := doc.Table{Align: "llrrrr", Header: []string{"role", "model", "calls", "tokens in", "tokens out", "cost"}}
	for _, r := range e.Roles {
		t.Rows = append(t.Rows, doc.Cells(r.Role, r.Model, words.Count(r.Usage.Calls), words.Count(r.Usage.InputTokens), words.Count(r.Usage.OutputTokens), spell.Cost(r.Usage.Cost)))
	}
	d.Add(
		doc.Title(fmt.Sprintf("Dry run of %s on %s: no call was made", e.Name, e.Dataset.Name)),
		doc.Lead{Value: fmt.Sprintf("%s would take %s %s%s.", what, words.Plural(e.Usage.Calls, "call", "calls"), e.Price(), bound)},
		t,
		doc.Lines{basis, "Calls already in the cache are free, and what a command or an endpoint spends is not counted. --max-cost sets a cap."},
	)
	if p := e.Sizing; p != nil {
		designs := doc.Table{Align: "rrr", Header: []string{"repeats", "episodes", "cost"}}
		for _, design := range p.Designs {
			designs.Rows = append(designs.Rows, doc.Cells(words.Count(design.Repeats), spell.About(design.Episodes), spell.Cost(design.Cost)))
		}
		d.Add(doc.Lead{Value: fmt.Sprintf("Going by the %d episodes of %s, this run can detect a difference of %s with 80%% power. One of %g takes:",
			p.FromEpisodes, p.From, spell.Number(p.Detectable), p.Effect)}, designs)
	}
	d.Warn(e.Warnings)
}

// WriteList prints names with a sentence on each.
func WriteList(w io.Writer, f Format, kind string, entries []Entry) error {
	return Print(w, f, entries, func(d *doc.Document, entries []Entry) {
		t := doc.Table{Align: "ll", Header: []string{kind, ""}}
		for _, e := range entries {
			t.Rows = append(t.Rows, doc.Cells(e.Name, e.Doc))
		}
		d.Add(t)
	})
}

// An Entry is one line of [WriteList].
type Entry struct {
	Name string `json:"name"`
	Doc  string `json:"doc"`
}
