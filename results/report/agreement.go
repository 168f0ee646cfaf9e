package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/stats"
)

// WriteAgreement prints how closely a judge follows a reference.
func WriteAgreement(w io.Writer, f Format, a *results.Agreement) error {
	return write(w, f, a, (*document).agreement)
}

func (d *document) agreement(a *results.Agreement) {
	levels := table{align: "lrlrlrr", header: []string{"", "bias", "95% interval", "mean abs. error", "95% interval", "outputs", "episodes"}}
	ranks := table{align: "lrlrlrl", header: []string{"", "Spearman", "95% interval", "Kendall", "95% interval", "kappa", "95% interval"}}
	among := table{align: "lrlrr", header: []string{"", "ICC(1,1)", "95% interval", "ICC(1,k)", "outputs"}}
	var split []string
	for _, x := range a.Dimensions {
		name, bias := rowLabel(x.Dimension), undefined
		if x.Bias != nil {
			bias = signed(*x.Bias)
		}
		levels.rows = append(levels.rows, cells(name, bias, bounds(x.BiasInterval), optional(x.MAE), bounds(x.MAEInterval), count(x.N), count(x.Episodes)))
		ranks.rows = append(ranks.rows, cells(name, optional(x.Spearman), bounds(x.SpearmanInterval),
			optional(x.Kendall), bounds(x.KendallInterval), optional(x.Kappa), bounds(x.KappaInterval)))
		if x.ReferenceN > 0 {
			among.rows = append(among.rows, cells(name, optional(x.ReferenceICC), bounds(x.ReferenceICCInterval), optional(x.ReferenceICCK), count(x.ReferenceN)))
		}
		if x.ReferenceICCK != nil && *x.ReferenceICCK < 0.5 {
			split = append(split, x.Name)
		}
	}
	d.add(title(fmt.Sprintf("%s against %s in %s", a.Rater, a.Reference, a.Source)), trust(a), levels, ranks)
	d.add(heading("Agreement within the reference"))
	if len(among.rows) > 0 {
		d.add(among)
	} else {
		d.add(lines{"Unknown: it takes two ratings of the same output."})
	}
	d.disagreements(a)
	notes := slices.Clone(a.Warnings)
	if len(split) > 0 {
		notes = append(notes, fmt.Sprintf("The reference agrees poorly with itself (ICC(1,k) under 0.5) on: %s. That holds down any judge's figures there.", strings.Join(split, ", ")))
	}
	if len(notes) > 0 {
		d.add(warnings(notes))
	}
}

// trust goes by the interval of Spearman's correlation: on the overall score, or
// else on the dimension with the lowest bound.
func trust(a *results.Agreement) lead {
	const closely, loosely = 0.7, 0.4
	rated := slices.DeleteFunc(slices.Clone(a.Dimensions), func(x results.DimensionAgreement) bool { return x.Episodes < stats.MinEpisodes })
	if len(rated) == 0 {
		return lead{value: fmt.Sprintf("Too few ratings to say whether the judge can be trusted: that takes at least %d episodes.", stats.MinEpisodes)}
	}
	low := func(x results.DimensionAgreement) float64 {
		return cmp.Or(x.SpearmanInterval, &results.Bounds{Low: math.Inf(-1)}).Low
	}
	x := slices.MinFunc(rated, func(x, y results.DimensionAgreement) int { return cmp.Compare(low(x), low(y)) })
	where := "on " + x.Name
	if i := slices.IndexFunc(rated, func(x results.DimensionAgreement) bool { return x.Name == results.Overall }); i >= 0 {
		x, where = rated[i], results.Overall
	} else if len(rated) > 1 {
		where += ", the dimension with the lowest bound"
	}
	var l lead
	switch in := x.SpearmanInterval; {
	case in == nil:
		return lead{value: fmt.Sprintf("These ratings cannot show whether the judge ranks outputs well: one side gave every output the same score (%s).%s", x.Name, leaning(x))}
	case in.Low >= closely:
		l = lead{"The judge can stand in for the reference in ranking outputs", good}
	case in.Low >= loosely:
		l.value = "Trust the judge for averages over many outputs, not yet for single ones"
	case in.Low > 0 && in.High < closely:
		l = lead{"The judge follows the reference only loosely, so have people confirm what it finds", bad}
	case in.Low > 0:
		l.value = "The judge follows the reference, but it takes more ratings to say how closely"
	case in.High < loosely:
		l = lead{"Do not rely on the judge, which follows the reference weakly at best", bad}
	default:
		l.value = "These ratings do not yet show that the judge follows the reference"
	}
	l.value += fmt.Sprintf(": Spearman %s %s (95%% interval %s, %s).%s",
		number(*x.Spearman), where, bounds(x.SpearmanInterval), results.Plural(x.N, "output", "outputs"), leaning(x))
	return l
}

func leaning(x results.DimensionAgreement) string {
	switch in := x.BiasInterval; {
	case in.Low > 0:
		return fmt.Sprintf(" There it scores %s higher on average.", number(*x.Bias))
	case in.High < 0:
		return fmt.Sprintf(" There it scores %s lower on average.", number(-*x.Bias))
	}
	return ""
}

func (d *document) disagreements(a *results.Agreement) {
	if len(a.Disagreements) == 0 {
		return
	}
	t := table{align: "lllrr", header: []string{"episode", "arm", "dimension", "judge", "reference"}}
	fromSheet := a.Disagreements[0].Row != ""
	if fromSheet {
		t.align, t.header = t.align+"ll", append(t.header, "row", "the judge's reason")
	}
	for _, x := range a.Disagreements {
		row := cells(x.Episode, x.Arm, x.Dimension, number(x.Judge), number(x.Reference))
		if fromSheet {
			row = append(row, cells(x.Row, x.Reason)...)
		}
		t.rows = append(t.rows, row)
	}
	d.add(heading("Worst disagreements"), t)
}

// An Export tells of a label sheet that was written.
type Export struct {
	Run   string `json:"run"`
	Sheet string `json:"sheet"`
	// Rows is how many of the run's Outputs the sheet holds.
	Rows    int `json:"rows"`
	Outputs int `json:"outputs"`
}

// WriteExport prints what to do with a new label sheet.
func WriteExport(w io.Writer, f Format, e Export) error {
	return write(w, f, e, func(d *document, e Export) {
		d.add(lines{
			fmt.Sprintf("Wrote %d of the run's %s to %s.", e.Rows, results.Plural(e.Outputs, "output", "outputs"), e.Sheet),
			"Give each person a copy, to fill in with levels and save as CSV UTF-8. Its first row holds the anchors.",
			fmt.Sprintf("Then, with --labels once for each copy: exp calibrate %s --labels %s", e.Run, e.Sheet),
		})
	})
}
