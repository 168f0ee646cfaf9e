package report

import (
	"cmp"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/layout"
	"github.com/exp/exp/results/internal/names"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
)

// Write prints a run's report.
func Write(w io.Writer, f Format, r *results.Report) error { return Print(w, f, r, addRun) }

// RunHTML prints a run's report as part of a page: the terminal's document,
// with drawings where a page can do better than characters.
func RunHTML(r *results.Report, t *results.Tally) template.HTML {
	d := doc.Of(r, addRun)
	for _, b := range d {
		if v, ok := b.(*movement); ok {
			v.changes = t.OverallChanges(v.Contrast)
		}
	}
	return d.WarnEarly().HTML()
}

func addRun(d *doc.Document, r *results.Report) {
	d.Add(doc.Title(subject(r)))
	if r.Status != results.Complete {
		d.Add(doc.Lead{Value: unfinished(r), Tone: doc.Bad})
	}
	switch s := r.Selection; {
	case s != nil && s.Selected == 0 && r.Status == results.Complete && s.Scored > 0:
		d.Add(doc.Lead{Value: fmt.Sprintf("Nothing was selected: no episode scored below %g. The %d scores run from %s to %s, with a median of %s.",
			s.Below, s.Scored, spell.Number(s.Lowest), spell.Number(s.Highest), spell.Number(s.Median))})
	case r.Scorecards != nil:
		layout.AddScorecards(d, r.Scorecards)
	case r.Questions.Findings:
		addAudit(d, r)
	case r.Cases != nil:
		addSuite(d, r)
	case r.Improved != nil:
		addSearch(d, r)
		addArms(d, r)
	case r.Ranking != nil:
		addRanking(d, r)
		d.Add(fromTo(r.Contrast))
		addComparison(d, r, r.Comparison)
		addArms(d, r)
	default:
		for _, c := range r.Comparisons() {
			addComparison(d, r, c)
		}
		addConsistency(d, r)
		addArms(d, r)
		if r.Kind == results.Traces && len(r.Arms[0].Levels) > 0 {
			d.Add(newLevelTable(r.Arms[0], r.Names))
		}
	}
	if r.Cases == nil { // a suite's come first
		addGates(d, r)
	}
	d.Warn(r.Warnings)
	addFooter(d, r)
}

// fromTo says which arms a table's A and B are.
func fromTo(c results.Contrast) doc.Heading {
	as := func(arm, letter string) string {
		if arm == letter {
			return arm
		}
		return arm + " (" + letter + ")"
	}
	return doc.Heading("From " + as(c.A, "A") + " to " + as(c.B, "B"))
}

func subject(r *results.Report) string {
	s := r.Name + " on " + r.Dataset.Name
	if sel := r.Selection; sel != nil && sel.Selected > 0 {
		s += fmt.Sprintf(": %d of %d judged episodes selected, scoring below %g", sel.Selected, sel.Scored, sel.Below)
		if sel.On != "" {
			s += " on " + sel.On
		}
	}
	return s
}

func unfinished(r *results.Report) string {
	if r.Status == results.Running {
		return "Still running. The figures cover only the trials that have finished."
	}
	if r.Status == results.Damaged {
		return fmt.Sprintf("Damaged: %s. The figures cover only those. %s.", r.Stopped, results.Mend)
	}
	why := strings.TrimSuffix(cmp.Or(r.Stopped, "the process ended early"), ".")
	return fmt.Sprintf("Incomplete: %s. The figures cover only the trials that finished.", why)
}

func addComparison(d *doc.Document, r *results.Report, c *results.Comparison) {
	if c.Overall == nil && r.Status != results.Complete {
		return
	}
	sentence := verdictSentence(c)
	if stage := c.Contrast.Stage; stage != "" {
		sentence = "At " + stage + ": " + sentence
	}
	verdict := cmp.Or(c.Overall, &results.Delta{}).Verdict
	if verdict != results.Better && worseDimensions(c) != "" {
		verdict = results.Worse
	}
	d.Add(doc.Lead{Value: sentence, Tone: spell.ToneOf(verdict)})
	if c.Margin != nil && (r.Ranking == nil || r.Cases != nil) {
		d.Add(margin(r, c))
	}
	if r.Stopping != nil && r.Ranking == nil && r.Status == results.Complete {
		d.Add(earlyStop(r.Stopping))
	}
	addStageDeltas(d, r)
	if rows := winRateRows(c); len(rows) > 0 {
		d.Add(winRateTable("", rows))
	}
	if rows := slices.DeleteFunc(dimensionRows(c), labelled.isWinRate); len(rows) > 0 {
		d.Add(deltaTable("", rows))
	}
	addGroups(d, c)
	if c.Pairs > 0 {
		d.Add(newMovement(c, r.Names))
	}
}

// addStageDeltas shows the overall delta at each stage on the way to the main comparison, and where a gain was lost.
func addStageDeltas(d *doc.Document, r *results.Report) {
	var rows []labelled
	for _, s := range r.Stages {
		if s.Overall != nil {
			rows = append(rows, labelled{s.Name, *s.Overall})
		}
	}
	switch {
	case len(rows) == 0:
		return
	case rows[0].isWinRate():
		d.Add(winRateTable("stage", rows))
	default:
		d.Add(deltaTable("stage", rows))
	}
	for i := len(rows) - 2; i >= 0 && rows[i+1].Verdict != results.Better; i-- {
		if rows[i].Verdict == results.Better {
			d.Add(doc.Lines{fmt.Sprintf("The gain is clear at %s, but not at %s. Each stage has its own rubric.", rows[i].label, rows[i+1].label)})
		}
	}
}

// A movement says which way the episodes went.
type movement struct {
	doc.Lines
	*results.Comparison
	names *names.Book
	// changes are for a page's chart. A report does not hold them, so [RunHTML] adds them.
	changes []results.Change
}

const gainsLabel, regressionsLabel = "Biggest gains: ", "Biggest regressions: "

func newMovement(c *results.Comparison, book *names.Book) *movement {
	l := doc.Lines{fmt.Sprintf("Episodes: %d better, %d tied, %d worse", c.Episodes.Better, c.Episodes.Tied, c.Episodes.Worse)}
	l = append(l, listChanges(gainsLabel, c.Gains, book)...)
	l = append(l, listChanges(regressionsLabel, c.Regressions, book)...)
	return &movement{Lines: l, Comparison: c, names: book}
}

// listChanges puts the changes after the label, or each on a line of its own if one would be too long.
func listChanges(label string, changes []results.Change, book *names.Book) doc.Lines {
	const longest = 120
	if len(changes) == 0 {
		return nil
	}
	var parts []string
	lines := doc.Lines{strings.TrimSpace(label)}
	for _, c := range changes {
		parts = append(parts, changeText(c, book))
		lines = append(lines, "   "+changeText(c, book))
	}
	if line := label + strings.Join(parts, ", "); uniseg.StringWidth(line) <= longest {
		return doc.Lines{line}
	}
	return lines
}

func changeText(c results.Change, book *names.Book) string {
	return fmt.Sprintf("%s (%s → %s)", book.Of(c.Episode), spell.Number(c.A), spell.Number(c.B))
}

// An armTable accounts for every planned trial, beside what each arm costs to run.
type armTable struct{ doc.Table }

func addArms(d *doc.Document, r *results.Report) {
	if r.Questions.Imported {
		return
	}
	t := doc.Table{Align: "lrrrrrrrl", Header: []string{"arm", "planned", "scored", "failed", "unscored", "tokens", "cost", "latency", ""}}
	for _, a := range r.Arms {
		if a.Phase == "" && a.Planned > 0 {
			latency := spell.Duration(a.Millis)
			if r.Kind == results.Traces {
				latency = spell.Latency(a.Millis)
			}
			t.Rows = append(t.Rows, doc.Cells(a.Name, words.Count(a.Planned), words.Count(a.Scored), words.Count(a.Failed), words.Count(a.Unscored),
				words.Count(a.Usage.InputTokens+a.Usage.OutputTokens), spell.Cost(a.Usage.Cost), latency, describe(r, a)))
		}
	}
	if len(t.Rows) > 0 {
		d.Add(armTable{t})
	}
}

func describe(r *results.Report, a results.ArmSummary) string {
	if strings.HasPrefix(a.Name+" ", a.Label+" ") { // it is named after what it is
		a.Label = ""
	}
	var models []string
	for _, role := range a.Roles {
		if i := slices.IndexFunc(r.Models, func(m results.RoleModel) bool { return m.Role == role }); i >= 0 && !r.Models[i].Offline() {
			models = append(models, r.Models[i].Model)
		}
	}
	if len(models) == 0 || strings.HasSuffix(a.Name, models[0]) {
		return a.Label
	}
	return strings.TrimSpace(a.Label + " (" + strings.Join(slices.Compact(models), ", ") + ")")
}

func addFooter(d *doc.Document, r *results.Report) {
	if r.Questions.Imported {
		return
	}
	u := r.Usage
	spent := fmt.Sprintf("This run: %s, %s tokens, cost %s", words.Plural(u.Calls, "call", "calls"), words.Count(u.InputTokens+u.OutputTokens), spell.Cost(u.Cost))
	if u.Estimated > 0 {
		spent += fmt.Sprintf(" (an estimated %s of it for lost tries)", words.USD(u.Estimated))
	}
	if arms := r.Unpriced(); len(arms) > 0 && u.Cost != nil {
		spent += fmt.Sprintf(", besides the unknown cost of %s", strings.Join(arms, " and "))
	}
	if u.Cached > 0 {
		spent += fmt.Sprintf("; %s more from the cache", words.Count(u.Cached))
	}
	if !u.CachedSince.IsZero() {
		spent += ", the oldest from " + u.CachedSince.Local().Format("2006-01-02 15:04")
	}
	if judge := cmp.Or(r.ModelOf("referee"), r.ModelOf("judge")); judge != "" && !strings.HasPrefix(judge, "offline:") {
		spent += "; judged by " + judge
	}
	end := append(doc.Lines{spent}, savings(r.Savings)...)
	if r.Archive != "" {
		end = append(end, "Archive: "+r.Archive)
	}
	if r.Status == results.Incomplete && r.Kind != results.Traces {
		resume := "To finish: exp resume " + r.Ref()
		if r.OverBudget {
			resume += " --max-cost USD (a higher cap for the whole run)"
		} else if slices.ContainsFunc(r.Arms, func(a results.ArmSummary) bool { return a.Outages > 0 }) {
			resume += " (with --give-up, if the same trials keep failing)"
		}
		end = append(end, resume)
	}
	d.Add(end)
}

func (t armTable) HTML(m *doc.Markup) {
	doc.Heading("Trials, cost and latency").HTML(m)
	t.Table.HTML(m)
}
