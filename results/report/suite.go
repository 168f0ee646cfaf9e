package report

import (
	"fmt"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
)

func addSuite(d *doc.Document, r *results.Report) {
	addCaseCounts(d, r)
	addRanking(d, r)
	lists := caseLists(r)
	if len(r.Cases.Changes) > 0 { // what moved comes before any table
		addCaseLists(d, lists)
		lists = nil
	}
	// That every case must pass is said above.
	if slices.ContainsFunc(r.Gates, func(g results.GateResult) bool {
		return g.Dimension != results.Overall || g.Test != results.Floor || g.Limit != 1
	}) {
		addGates(d, r)
	}
	for _, a := range r.Arms {
		if len(a.Levels) > 0 && len(r.Arms) > 1 {
			d.Add(doc.Heading("Target " + a.Name))
		}
		if len(a.Levels) > 0 {
			d.Add(newLevelTable(a, r.Names))
		}
	}
	addBreakdown(d, r)
	addCaseLists(d, lists)
	for _, c := range r.Comparisons() {
		d.Add(fromTo(c.Contrast))
		addComparison(d, r, c)
	}
	addArms(d, r)
}

func addCaseCounts(d *doc.Document, r *results.Report) {
	if r.Cases.NoneTested() {
		d.Add(doc.Lead{Value: "Nothing was tested: no case has a check.", Tone: doc.Strong})
	}
	for _, c := range r.Cases.Changes {
		l := doc.Lead{Value: fmt.Sprintf("Against %s, %s broke %s and fixed %s.", c.Before, c.Arm, words.Plural(c.Broke, "case", "cases"), words.Count(c.Fixed))}
		if c.Broke > 0 {
			l.Tone = doc.Bad
		} else if c.Fixed > 0 {
			l.Tone = doc.Good
		}
		d.Add(l)
	}
	for _, c := range r.Cases.Targets {
		d.Add(passRate(r, c))
	}
}

func passRate(r *results.Report, c results.CaseCount) doc.Lead {
	l := doc.Lead{Value: fmt.Sprintf("%s of %s passed", words.Count(c.Passed), words.Plural(c.Passed+c.Failed+c.Undecided, "case", "cases")), Tone: doc.Good}
	if c.Passed+c.Failed+c.Undecided == 0 {
		l.Value, l.Tone = "No case was checked", doc.Plain
	}
	if len(r.Arms) > 1 {
		l.Value = c.Arm + ": " + l.Value
	}
	if level, ok := overallOf(r.Arm(c.Arm)); ok {
		l.Value += fmt.Sprintf(": a pass rate of %s (95%% interval %s to %s, n = %d)", spell.Rate(level.Mean), spell.Rate(level.Low), spell.Rate(level.High), level.N)
	}
	l.Value += "."
	if c.Undecided > 0 {
		l.Value += fmt.Sprintf(" %s could not be scored.", words.Count(c.Undecided))
	}
	if c.Unchecked > 0 {
		l.Value += fmt.Sprintf(" %s ran unchecked.", words.Count(c.Unchecked))
	}
	if c.Skipped > 0 {
		l.Value += fmt.Sprintf(" %s for other targets.", words.Plural(c.Skipped, "is", "are"))
	}
	switch {
	case c.Spared:
		l.Value, l.Tone = l.Value+" As the before, it is not gated.", doc.Plain
	case r.GateOutcome() == results.GateFailed && c.Failed > 0:
		l.Tone = doc.Bad
	case c.Failed+c.Undecided > 0:
		l.Tone = doc.Strong
	}
	return l
}
