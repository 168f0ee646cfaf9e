package report

import (
	"fmt"
	"io"

	"github.com/exp/exp/results"
)

// WriteEstimate prints what a dry run found.
func WriteEstimate(w io.Writer, f Format, e *results.Estimate) error {
	return write(w, f, e, (*document).estimate)
}

func (d *document) estimate(e *results.Estimate) {
	bound := ""
	if e.AtMost {
		bound = ", at most: selection may take fewer"
	}
	price := "at an unknown cost"
	if e.Usage.Cost != nil {
		price = "for about " + USD(*e.Usage.Cost)
	}
	t := table{align: "llrrrr", header: []string{"role", "model", "calls", "tokens in", "tokens out", "cost"}}
	for _, r := range e.Roles {
		t.rows = append(t.rows, cells(r.Role, r.Model, count(r.Usage.Calls), count(r.Usage.InputTokens), count(r.Usage.OutputTokens), cost(r.Usage.Cost)))
	}
	d.add(
		title(fmt.Sprintf("Dry run of %s on %s: no call was made", e.Name, e.Dataset.Name)),
		lead{value: fmt.Sprintf("%s would take %s %s%s.", results.Plural(e.Episodes, "episode", "episodes"), results.Plural(e.Usage.Calls, "call", "calls"), price, bound)},
		t,
		lines{"The length of replies is a guess, and calls already in the cache are free. --max-cost sets a cap."},
	)
	if p := e.Plan; p != nil {
		designs := table{align: "rrr", header: []string{"repeats", "episodes", "cost"}}
		for _, design := range p.Designs {
			designs.rows = append(designs.rows, cells(count(design.Repeats), about(design.Episodes), cost(design.Cost)))
		}
		d.add(lead{value: fmt.Sprintf("Going by the %d episodes of %s, this run can detect a difference of %s with 80%% power. One of %g takes:",
			p.FromEpisodes, p.From, number(p.Detectable), p.Effect)}, designs)
	}
	if len(e.Warnings) > 0 {
		d.add(warnings(e.Warnings))
	}
}

// WriteList prints names with a sentence on each.
func WriteList(w io.Writer, f Format, kind string, entries []Entry) error {
	return write(w, f, entries, func(d *document, entries []Entry) {
		t := table{align: "ll", header: []string{kind, ""}}
		for _, e := range entries {
			t.rows = append(t.rows, cells(e.Name, e.Doc))
		}
		d.add(t)
	})
}

// An Entry is one line of [WriteList].
type Entry struct {
	Name string `json:"name"`
	Doc  string `json:"doc"`
}
