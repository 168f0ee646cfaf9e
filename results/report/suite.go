package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exp/exp/results"
)

func (d *document) suite(r *results.Report) {
	for _, c := range r.Cases.Targets {
		d.add(passRate(r, c))
	}
	// That every case must pass is said above.
	if slices.ContainsFunc(r.Gates, func(g results.GateResult) bool {
		return g.Dimension != results.Overall || g.Test != results.Floor || g.Limit != 1
	}) {
		d.gates(r)
	}
	for _, a := range r.Arms {
		if len(a.Levels) > 0 && len(r.Arms) > 1 {
			d.add(heading("Target " + a.Name))
		}
		if len(a.Levels) > 0 {
			d.add(newLevelTable(a))
		}
	}
	d.breakdown(r)
	if len(r.Cases.Failures) > 0 {
		d.add(heading("Cases that did not pass"), failures{r.Cases})
	}
	for _, c := range r.Comparisons() {
		d.add(heading(fmt.Sprintf("From %s (A) to %s (B)", c.Contrast.A, c.Contrast.B)))
		d.comparison(r, c)
	}
	d.arms(r)
}

func passRate(r *results.Report, c results.CaseCount) lead {
	l := lead{fmt.Sprintf("%s of %s passed", count(c.Passed), results.Plural(c.Passed+c.Failed+c.Undecided, "case", "cases")), good}
	if len(r.Arms) > 1 {
		l.value = c.Arm + ": " + l.value
	}
	if level, ok := overallOf(r.Arm(c.Arm)); ok {
		l.value += fmt.Sprintf(": a pass rate of %s (95%% interval %s to %s, n = %d)", rate(level.Mean), rate(level.Low), rate(level.High), level.N)
	}
	if l.value += "."; c.Undecided > 0 {
		l.value += fmt.Sprintf(" %s could not be scored.", count(c.Undecided))
	}
	if r.GateOutcome() == results.GateFailed && c.Failed > 0 {
		l.tone = bad
	} else if c.Failed+c.Undecided > 0 {
		l.tone = strong
	}
	return l
}

// failures shows the first few cases on a screen, and all on a page.
type failures struct{ *results.Cases }

func (f failures) name(c results.CaseResult) string {
	name := string(c.Outcome)
	if len(f.Targets) > 1 {
		name += " on " + c.Arm
	}
	return strings.TrimSuffix(name+": "+c.About, ": ")
}

func (f failures) first() (cases []lines, rest lines) {
	const most, mostReasons = 8, 6
	for _, c := range f.Failures[:min(most, len(f.Failures))] {
		l := lines{c.Episode + " " + f.name(c)}
		for _, reason := range c.Reasons[:min(mostReasons, len(c.Reasons))] {
			l = append(l, "   "+results.Clip(reason, 300))
		}
		if n := len(c.Reasons) - mostReasons; n > 0 {
			l = append(l, fmt.Sprintf("   and %d more", n))
		}
		cases = append(cases, l)
	}
	if n := len(f.Failures) + f.Omitted - most; n > 0 {
		rest = lines{fmt.Sprintf("And %s more: see --format json, --junit or exp view.", count(n))}
	}
	return cases, rest
}

func (f failures) text(b *strings.Builder, colour bool) {
	cases, rest := f.first()
	append(slices.Concat(cases...), rest...).text(b, colour)
}

func (f failures) markdown(b *strings.Builder) {
	cases, rest := f.first()
	for _, l := range cases {
		l[:1].markdown(b)
		for i := 1; i < len(l); i++ {
			b.WriteString("  ")
			l[i : i+1].markdown(b)
		}
	}
	rest.markdown(b)
}

func (f failures) html(m *markup) {
	m.put(`<div class="card scroll" tabindex="0"><ul class="lines">`)
	for _, c := range f.Failures {
		m.put(`<li><a href="%s">%s</a> %s`, armLink(c.Episode, c.Arm), c.Episode, f.name(c))
		for _, reason := range c.Reasons {
			m.put(`<div class="soft">%s</div>`, reason)
		}
		m.put(`</li>`)
	}
	if f.Omitted > 0 {
		m.put(`<li>And %s more, in the table of episodes.</li>`, count(f.Omitted))
	}
	m.put(`</ul></div>`)
}
