package calibration

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/stats"
)

// Write prints how closely a judge follows a reference.
func (a *Agreement) Write(w io.Writer, f report.Format) error {
	return report.Print(w, f, a, addAgreement)
}

func addAgreement(d *doc.Document, a *Agreement) {
	levels := doc.Table{Align: "lrlrlrr", Header: []string{"", "bias", "95% interval", "mean abs. error", "95% interval", "outputs", "episodes"}}
	ranks := doc.Table{Align: "lrlrlrl", Header: []string{"", "Spearman", "95% interval", "Kendall", "95% interval", "kappa", "95% interval"}}
	among := doc.Table{Align: "lrlrr", Header: []string{"", "ICC(1,1)", "95% interval", "ICC(1,k)", "outputs"}}
	var split []string
	for _, x := range a.Dimensions {
		name, bias := spell.RowLabel(x.Dimension), spell.Undefined
		if x.Bias != nil {
			bias = spell.Signed(*x.Bias)
		}
		levels.Rows = append(levels.Rows, doc.Cells(name, bias, spell.Bounds(x.BiasInterval), spell.Optional(x.MAE), spell.Bounds(x.MAEInterval), words.Count(x.N), words.Count(x.Episodes)))
		ranks.Rows = append(ranks.Rows, doc.Cells(name, spell.Optional(x.Spearman), spell.Bounds(x.SpearmanInterval),
			spell.Optional(x.Kendall), spell.Bounds(x.KendallInterval), spell.Optional(x.Kappa), spell.Bounds(x.KappaInterval)))
		if x.ReferenceN > 0 {
			among.Rows = append(among.Rows, doc.Cells(name, spell.Optional(x.ReferenceICC), spell.Bounds(x.ReferenceICCInterval), spell.Optional(x.ReferenceICCK), words.Count(x.ReferenceN)))
		}
		if x.ReferenceICCK != nil && *x.ReferenceICCK < 0.5 {
			split = append(split, x.Name)
		}
	}
	d.Add(doc.Title(fmt.Sprintf("%s against %s in %s", a.Rater, a.Reference, a.Source)))
	addContest(d, a)
	d.Add(trust(a), levels, ranks)
	addVerdicts(d, a.Verdicts)
	addSides(d, a)
	d.Add(doc.Heading("Agreement within the reference"))
	if len(among.Rows) > 0 {
		d.Add(among)
	} else {
		d.Add(doc.Lines{"Unknown: it takes two ratings of the same output."})
	}
	addDisagreements(d, a)
	notes := slices.Clone(a.Warnings)
	if len(split) > 0 {
		notes = append(notes, fmt.Sprintf("The reference agrees poorly with itself (ICC(1,k) under 0.5) on: %s. That holds down any judge's figures there.", strings.Join(split, ", ")))
	}
	d.Warn(notes)
}

// trust goes by the interval of Spearman's correlation: on the overall score, or
// else on the dimension with the lowest bound.
func trust(a *Agreement) doc.Lead {
	rated := slices.DeleteFunc(slices.Clone(a.Dimensions), func(x dimensionAgreement) bool { return x.Episodes < stats.MinEpisodes })
	if len(rated) == 0 {
		return doc.Lead{Value: fmt.Sprintf("Too few ratings to say whether the judge can be trusted: that takes at least %d episodes.", stats.MinEpisodes)}
	}
	low := func(x dimensionAgreement) float64 {
		return cmp.Or(x.SpearmanInterval, &results.Bounds{Low: math.Inf(-1)}).Low
	}
	x := slices.MinFunc(rated, func(x, y dimensionAgreement) int { return cmp.Compare(low(x), low(y)) })
	where := "on " + x.Name
	if i := slices.IndexFunc(rated, func(x dimensionAgreement) bool { return x.Name == results.Overall }); i >= 0 {
		x, where = rated[i], results.Overall
	} else if len(rated) > 1 {
		where += ", the dimension with the lowest bound"
	}
	var l doc.Lead
	switch in := x.SpearmanInterval; {
	case in == nil:
		return doc.Lead{Value: fmt.Sprintf("These ratings cannot show whether the judge ranks outputs well: one side gave every output the same score (%s).%s", x.Name, leaning(x))}
	case in.Low >= closely:
		l = doc.Lead{Value: "The judge can stand in for the reference in ranking outputs", Tone: doc.Good}
	case in.Low >= loosely:
		l.Value = "Trust the judge for averages over many outputs, not yet for single ones"
	case in.Low > 0 && in.High < closely:
		l = doc.Lead{Value: "The judge follows the reference only loosely, so have people confirm what it finds", Tone: doc.Bad}
	case in.Low > 0:
		l.Value = "The judge follows the reference, but it takes more ratings to say how closely"
	case in.High < loosely:
		l = doc.Lead{Value: "Do not rely on the judge, which follows the reference weakly at best", Tone: doc.Bad}
	default:
		l.Value = "These ratings do not yet show that the judge follows the reference"
	}
	l.Value += fmt.Sprintf(": Spearman %s %s (95%% interval %s, %s).%s",
		spell.Number(*x.Spearman), where, spell.Bounds(x.SpearmanInterval), words.Plural(x.N, "output", "outputs"), leaning(x))
	if x.MoreEpisodes > 0 {
		l.Value += fmt.Sprintf(" %s would show which side of %g it is on.", moreLabels(x.MoreEpisodes), x.SettlesAt)
	}
	return l
}

func moreLabels(episodes int) string {
	if episodes == 1 {
		return "Labels on about one more episode"
	}
	return fmt.Sprintf("Labels on %s more episodes", spell.About(episodes))
}

func leaning(x dimensionAgreement) string {
	switch in := x.BiasInterval; {
	case in.Low > 0:
		return fmt.Sprintf(" There it scores %s higher on average.", spell.Number(*x.Bias))
	case in.High < 0:
		return fmt.Sprintf(" There it scores %s lower on average.", spell.Number(-*x.Bias))
	}
	return ""
}

// keyShown is enough of a row key to search a sheet for.
const keyShown = 22

func addDisagreements(d *doc.Document, a *Agreement) {
	if len(a.Disagreements) == 0 {
		return
	}
	t := doc.Table{Align: "lllrr", Header: []string{"episode", "arm", "dimension", "judge", "reference"}}
	fromSheet := a.Disagreements[0].Row != ""
	if fromSheet {
		t.Align, t.Header = t.Align+"ll", append(t.Header, "row", "the judge's reason")
	}
	commented := slices.ContainsFunc(a.Disagreements, func(x disagreement) bool { return len(x.Comments) > 0 })
	if commented {
		t.Align, t.Header = t.Align+"l", append(t.Header, "people's comments")
	}
	for _, x := range a.Disagreements {
		row := doc.Cells(a.Names.Of(x.Episode).ID, x.Arm, x.Dimension, spell.Number(x.Judge), spell.Number(x.Reference))
		if fromSheet {
			row = append(row, doc.Cells(x.Row[:min(len(x.Row), keyShown)], x.Reason)...)
		}
		if commented {
			row = append(row, doc.Cells(said(x.Comments))...)
		}
		t.Rows = append(t.Rows, row)
	}
	d.Add(doc.Heading("Worst disagreements"), t)
}

func said(comments []Comment) string {
	var all []string
	for _, c := range comments {
		all = append(all, c.By+": "+strings.Join(strings.Fields(c.Text), " "))
	}
	return strings.Join(all, "; ")
}

// An Export tells of a label sheet that was written.
type Export struct {
	Run   string `json:"run"`
	Sheet string `json:"sheet"`
	// Rows is how many of the run's Outputs the sheet holds.
	Rows    int `json:"rows"`
	Outputs int `json:"outputs"`
	// Episodes is how many were drawn at random with both arms, in an A/B run.
	Episodes int `json:"episodes,omitempty"`
	// Page marks a sheet for the browser.
	Page bool `json:"-"`
}

// Write prints what to do with a new label sheet.
func (e Export) Write(w io.Writer, f report.Format) error {
	return report.Print(w, f, e, func(d *doc.Document, e Export) {
		lines := doc.Lines{fmt.Sprintf("Wrote %d of the run's %s to %s.", e.Rows, words.Plural(e.Outputs, "output", "outputs"), e.Sheet)}
		if e.Episodes > 0 {
			lines[0] += fmt.Sprintf(" They are both arms of %s, drawn at random.", words.Plural(e.Episodes, "episode", "episodes"))
		}
		how, filled := "Give each person a copy, to fill in and save as CSV UTF-8. Its first row holds the anchors.", e.Sheet
		if e.Page {
			how, filled = "Send it to each person. They open it in a browser, and send back the file that it saves.", "SAVED.csv"
		}
		d.Add(append(lines, how, fmt.Sprintf("Then, with --labels once for each person: exp calibrate %s --labels %s", e.Run, filled)))
	})
}
