// Package layout holds the sections that the documents of several packages share.
package layout

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/results/words"
)

// RunPath is where the viewer has a run's page.
func RunPath(id string) string { return (&url.URL{Path: "/runs/" + id}).EscapedPath() }

// LinkRun fills a cell of the column that holds runs' ids.
func LinkRun(m *doc.Markup, t doc.Table, row, column int) bool {
	if row < 0 || t.Header[column] != "run" || t.Rows[row][column].Value == "" {
		return false
	}
	id := t.Rows[row][column].Value
	m.Put(`<a href="%s">%s</a>`, RunPath(id), id)
	return true
}

// AddDiffHead names the runs and gives each arm's verdict.
func AddDiffHead(d *doc.Document, diff *results.Difference) {
	title := sideName(diff.Before) + " → " + sideName(diff.After)
	if len(diff.Where) > 0 {
		title += ", where " + strings.Join(diff.Where, ", ")
	}
	d.Add(doc.Title(title))
	for _, arm := range diff.Arms {
		d.Add(doc.Lead{Value: diffVerdict(arm), Tone: spell.ToneOf(cmp.Or(arm.Overall, &results.Delta{}).Verdict)})
	}
}

// AddDiffTail lists what changed between the runs, and the warnings.
func AddDiffTail(d *doc.Document, diff *results.Difference) {
	addEdits(d, diff.Edits)
	d.Warn(diff.Warnings)
}

func sideName(s results.Side) string {
	if day := s.Date.Format(time.DateOnly); !strings.HasPrefix(s.ID, day) {
		return s.ID + " (outputs of " + day + ")"
	}
	return s.ID
}

// diffVerdict puts in a sentence how an arm moved, and how that was measured.
func diffVerdict(arm *results.ArmDiff) string {
	o := arm.Overall
	if o == nil {
		return arm.Arm + ": no verdict, for want of overall scores in both runs."
	}
	how := "paired on " + words.Plural(o.N, "episode", "episodes")
	if arm.Method == results.TwoSample {
		how = fmt.Sprintf("two-sample, on %s and %s different episodes", words.Count(arm.NBefore), words.Count(arm.NAfter))
	}
	verdict := string(cmp.Or(o.Verdict, results.Inconclusive))
	if o.Verdict == results.Better || o.Verdict == results.Worse {
		verdict += " than before"
	}
	s := fmt.Sprintf("%s is %s: overall %s (95%% interval %s; %s)", arm.Arm, verdict, spell.Signed(o.Delta), spell.Interval(*o), how)
	switch p := arm.Power; {
	case o.Withheld():
		return s + ", but not once " + o.Uneven.Floored() + " count as the lowest score."
	case p != nil:
		return fmt.Sprintf("%s. This could have seen a difference of %s; %s episodes in all would settle one of %s.", s, spell.Number(p.Detectable), spell.About(p.Episodes), spell.Number(p.Effect))
	}
	return s + "."
}

func addEdits(d *doc.Document, edits []results.Edit) {
	const mostLines, longest = 12, 160
	d.Add(doc.Heading("What changed"))
	if len(edits) == 0 {
		d.Add(doc.Lines{"Nothing that the archives record: no prompt, model, setting, dataset or commit."})
	}
	var short doc.Lines
	for _, e := range edits {
		if e.Before+e.After == "" {
			short = append(short, e.What+":")
		} else {
			short = append(short, fmt.Sprintf("%s: %s → %s", e.What, cmp.Or(e.Before, "none"), cmp.Or(e.After, "none")))
		}
		if len(e.Lines) == 0 {
			continue
		}
		var text strings.Builder
		for _, line := range e.Lines[:min(len(e.Lines), mostLines)] {
			text.WriteString(words.Clip(line, longest) + "\n")
		}
		if n := len(e.Lines) - mostLines; n > 0 {
			fmt.Fprintf(&text, "… and %s, which --format json has", words.Plural(n, "more line", "more lines"))
		}
		d.Add(short, doc.Patch{Passage: doc.Passage(text.String())})
		short = nil
	}
	if len(short) > 0 {
		d.Add(short)
	}
}

// AddOutcome is a trial's output with its evidence and calls.
func AddOutcome(d *doc.Document, t *results.Trial) { addOutcome(d, t, true) }

// AddOutput is [AddOutcome] for a document whose scorecards have shown the evidence.
func AddOutput(d *doc.Document, t *results.Trial) { addOutcome(d, t, false) }

func addOutcome(d *doc.Document, t *results.Trial, withEvidence bool) {
	if t.Failure != "" {
		d.Add(doc.Lead{Value: "Failed: " + t.Failure, Tone: doc.Bad})
	}
	if t.Unfinished != "" {
		d.Add(doc.Lead{Value: "Unfinished: " + t.Unfinished, Tone: doc.Bad})
	}
	if len(t.Transcript) > 0 {
		d.Add(doc.Passage(transcript.Dialogue(t.Transcript)))
	}
	if t.Output != "" && !transcript.Shows(t.Transcript, t.Output) {
		d.Add(doc.Passage(t.Output))
	}

	for _, s := range t.Scorings {

		if s.Error != "" {
			d.Add(doc.Warnings{fmt.Sprintf("Unscored by %s: %s", s.Scorer, s.Error)})
		}
		if l := evidence(s.Scores); withEvidence && len(l) > 0 {
			d.Add(l)
		}
	}
	if calls := slices.Collect(t.AllCalls()); len(calls) > 0 {
		d.Add(callTable(calls))
	}
}

func evidence(scores []results.Score) doc.Lines {
	var l doc.Lines
	for _, s := range scores {
		if s.Reason != "" || s.Quote != "" {
			l = append(l, fmt.Sprintf("%s: %s  %s", spell.ScoreName(s), spell.Number(s.Value), s.Reason))
		}
		if s.QuoteNotFound {
			l = append(l, "  (not found in the text) “"+s.Quote+"”")
		} else if s.Quote != "" {
			l = append(l, "  “"+s.Quote+"”")
		}
	}
	return l
}

func callTable(calls []results.Call) doc.Table {
	t := doc.Table{Align: "llrrrrl", Header: []string{"call", "model", "tokens in", "out", "time", "cost", ""}}
	for _, c := range calls {
		var notes []string
		if _, asked, _ := strings.Cut(c.Model, ":"); cmp.Or(c.Served, asked) != asked {
			notes = append(notes, "served as "+c.Served)
		}
		if c.Cached {
			notes = append(notes, "paid by an earlier run")
		}
		if c.Rejected != "" {
			notes = append(notes, "turned down: "+c.Rejected)
		}
		t.Rows = append(t.Rows, doc.Cells(strings.TrimSpace(c.Role+" "+c.Step), c.Model,
			words.Count(c.Tokens.In()), words.Count(c.Tokens.Out()), spell.Latency(c.Millis), spell.Cost(c.Cost), strings.Join(notes, "; ")))
	}
	return t
}
