package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/names"
	"github.com/exp/exp/results/words"
)

// A caseList shows its first few cases on a screen, and all on a page.
type caseList struct {
	heading string
	cases   []results.CaseResult
	// total counts also the cases that the report left out, and most is how many a screen shows.
	total, most int
	// fixed marks cases that pass now. Their reasons are why they failed before.
	fixed bool
	// several means that the cases may be of more than one target.
	several bool
	names   *names.Book
}

// caseLists leaves out a control's failures: each was either fixed, or fails still.
func caseLists(r *results.Report) []caseList {
	c := r.Cases
	broke := caseList{heading: "What broke", most: 20, names: r.Names}
	fixed := caseList{heading: "What was fixed", most: 8, cases: c.Fixed, fixed: true, names: r.Names}
	rest := caseList{heading: "Cases that did not pass", most: 8, names: r.Names}
	unchecked := caseList{heading: "Cases with no check", most: 8, cases: c.Unchecked, several: len(c.Targets) > 1, names: r.Names}
	for _, change := range c.Changes {
		broke.total += change.Broke
		fixed.total += change.Fixed
		rest.heading = "Other cases that did not pass"
	}
	var gated int
	rest.total = -broke.total
	for _, target := range c.Targets {
		unchecked.total += target.Unchecked
		if !target.Spared {
			gated++
			rest.total += target.Failed + target.Undecided
		}
	}
	for _, result := range c.Failures {
		if result.Broke {
			broke.cases = append(broke.cases, result)
		} else if !c.Spares(result.Arm) {
			rest.cases = append(rest.cases, result)
		}
	}
	if c.Omitted == 0 { // or else cases that were never begun would count
		rest.total = len(rest.cases)
	}
	broke.several, fixed.several, rest.several = gated > 1, len(c.Changes) > 1, gated > 1
	return slices.DeleteFunc([]caseList{broke, fixed, rest, unchecked}, func(l caseList) bool { return len(l.cases) == 0 })
}

func addCaseLists(d *doc.Document, lists []caseList) {
	for _, l := range lists {
		d.Add(doc.Heading(l.heading), l)
	}
}

func (l caseList) outcome(c results.CaseResult) string {
	outcome := string(c.Outcome)
	if l.fixed {
		outcome = "fixed"
	} else if c.Broke {
		outcome = "broke"
	}
	if l.several {
		return outcome + " on " + c.Arm
	}
	return outcome
}

func (l caseList) name(c results.CaseResult) string {
	return strings.TrimSuffix(l.outcome(c)+": "+c.About, ": ")
}

func (l caseList) tense() string {
	if l.fixed {
		return "was: "
	}
	return ""
}

// first gives the cases that a screen has room for, with their first reasons, and tells of the rest.
func (l caseList) first() (cases []results.CaseResult, rest doc.Lines) {
	const mostReasons = 6
	for _, c := range l.cases[:min(l.most, len(l.cases))] {
		all := c.Reasons
		c.Reasons = nil
		for _, reason := range all[:min(mostReasons, len(all))] {
			c.Reasons = append(c.Reasons, words.Clip(reason, 300))
		}
		if n := len(all) - mostReasons; n > 0 {
			c.Reasons[mostReasons-1] += fmt.Sprintf(" (and %d more)", n)
		}
		cases = append(cases, c)
	}
	if n := l.total - len(cases); n > 0 {
		rest = doc.Lines{fmt.Sprintf("And %s more: see --format json, --junit or exp view.", words.Count(n))}
	}
	return cases, rest
}

func (l caseList) Text(b *strings.Builder, colour bool) {
	cases, rest := l.first()
	var lines doc.Lines
	for _, c := range cases {
		lines = append(lines, l.names.Of(c.Episode).String()+" "+l.name(c))
		for _, reason := range c.Reasons {
			lines = append(lines, "   "+l.tense()+reason)
		}
	}
	append(lines, rest...).Text(b, colour)
}

// Markdown sets what cases and models wrote as code, since a forge makes links of much else.
func (l caseList) Markdown(b *strings.Builder) {
	cases, rest := l.first()
	for _, c := range cases {
		fmt.Fprintf(b, "- %s %s", doc.Code(words.Clip(l.names.Of(c.Episode).String(), 100)), doc.Cell{Value: l.outcome(c)}.Markdown())
		if c.About != "" {
			b.WriteString(": " + doc.Code(c.About))
		}
		b.WriteByte('\n')
		for _, reason := range c.Reasons {
			fmt.Fprintf(b, "  - %s%s\n", l.tense(), doc.Code(reason))
		}
	}
	rest.Markdown(b)
}

func (l caseList) HTML(m *doc.Markup) {
	m.Put(`<ul class="card cases">`)
	for _, c := range l.cases {
		m.Put(`<li><a href="%s">%s</a> %s`, armLink(c.Episode, c.Arm), l.names.Of(c.Episode).String(), l.name(c))
		for _, reason := range c.Reasons {
			m.Put(`<div class="soft">%s</div>`, l.tense()+reason)
		}
		m.Put(`</li>`)
	}
	if n := l.total - len(l.cases); n > 0 {
		m.Put(`<li>And %s more, in the table of episodes.</li>`, words.Count(n))
	}
	m.Put(`</ul>`)
}
