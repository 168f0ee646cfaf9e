package report

import (
	"fmt"
	"html/template"
	"io"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/layout"
	"github.com/exp/exp/results/internal/spell"
)

// WriteDiff prints how one run differs from another.
func WriteDiff(w io.Writer, f Format, diff *results.Difference) error {
	return Print(w, f, diff, addDiff)
}

func addDiff(d *doc.Document, diff *results.Difference) {
	layout.AddDiffHead(d, diff)
	for _, arm := range diff.Arms {
		if arm.Margin != nil {
			d.Add(marginAnswer(arm.Margin, "before", arm.Arm))
		}
	}
	for _, arm := range diff.Arms {
		rows := dimensionRows(arm.Comparison)
		if len(rows) == 0 {
			continue
		}
		t := deltaTable("", rows)
		t.Header[1], t.Header[2] = "before", "after"
		d.Add(doc.Heading(spell.ArmName(arm.Arm, arm.Label)), t)
		addGroups(d, arm.Comparison)
		if n := arm.Episodes.Worse; n > 0 {
			d.Add(listChanges(fmt.Sprintf("%d of %d episodes got worse, most of all: ", n, arm.Pairs), arm.Regressions, diff.Names))
		}
	}
	layout.AddDiffTail(d, diff)
}

// DiffHTML prints how one run differs from another as part of a page.
func DiffHTML(diff *results.Difference) template.HTML {
	return doc.Of(diff, addDiff).WarnEarly().HTML()
}
