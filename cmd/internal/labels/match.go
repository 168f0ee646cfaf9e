package labels

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/sheet"
)

// A match is how well a grader's outputs and questions fit some labels.
type match struct {
	*judged
	// rows counts the labels whose output it has, and cells those of their columns that it asks on the same scale.
	rows, cells int
}

// matches lists the run's graders that have any of the labelled outputs, the best fit first.
func matches(a *results.Archive, labels []label, o Options) ([]match, error) {
	all, err := named(a, o)
	if err != nil {
		return nil, err
	}
	wanted := map[string]bool{}
	for _, l := range labels {
		wanted[l.key.text] = true
	}
	var found []match
	for _, j := range all {
		run, err := gather(a, j, wanted)
		if err != nil {
			return nil, err
		}
		if m := run.match(labels); m.rows > 0 {
			found = append(found, m)
		}
	}
	if len(found) == 0 {
		return nil, mismatch(a.Manifest.ID, all, labels)
	}
	slices.SortStableFunc(found, func(x, y match) int { return cmp.Or(y.cells-x.cells, y.rows-x.rows) })
	return found, nil
}

// mismatch says why none of a run's graders has any of the labelled outputs.
func mismatch(id string, all []*grader, labels []label) error {
	j, first := all[0], labels[0]
	alike := !slices.ContainsFunc(all, func(other *grader) bool { return other.Relative != j.Relative })
	pairs := slices.ContainsFunc(labels, func(l label) bool { return l.chooses(j.questions) })
	switch {
	case alike && pairs && !j.Relative:
		return first.Errorf("these labels choose between two outputs, but the judge of %s scored each output alone; name a --pairwise run, or export a sheet from this one", id)
	case alike && j.Relative && first.key.scale != j.scale():
		return first.Errorf("these labels score each output alone, but the judge of %s chose between two; name a run without --pairwise, or export a sheet from this one", id)
	}
	return first.Errorf("the run %s has no row key %.40q, nor any other output of the sheet; name a run that has these outputs, and leave the keys as they were. "+
		"A sheet with keys of 14 digits also needs the run that it was exported from, in the same folder of results", id, first.cell)
}

func (run *judged) match(labels []label) match {
	m, scale := match{judged: run}, run.scale()
	for _, l := range labels {
		if run.outputs.find(l.key) == nil {
			continue
		}
		m.rows++
		for _, q := range run.questions {
			if l.Has(q.Name) && l.key.scale == scale {
				m.cells++
			}
		}
	}
	return m
}

// contenders finds the judge that the labels are read by, and any to compare with it: that of
// a second run, or another of this run that scored the same outputs.
func contenders(a *results.Archive, labels []label, o Options) (first, rival *judged, err error) {
	all, err := matches(a, labels, o)
	if err != nil {
		return nil, nil, err
	}
	if o.Rival != nil {
		o.Rubric = ""
		others, err := matches(o.Rival, labels, o)
		if err != nil {
			return nil, nil, err
		}
		all = []match{all[0], others[0]}
	}
	if len(all) > 1 && all[0].cells == 0 {
		all[0], all[1] = all[1], all[0]
	}
	first = all[0].judged
	if len(all) > 1 && (o.Rival != nil || first.rubric != nil && all[1].rubric != nil && all[1].rows == all[0].rows) {
		rival = all[1].judged
	}
	return first, rival, first.check(labels)
}

// check refuses labels that have the right output and would be misread.
func (run *judged) check(labels []label) error {
	const advice = "To compare the two by rank, also name the run that the sheet was made for: exp calibrate THAT %s --labels ..."
	scale := run.scale()
	for _, l := range labels {
		switch {
		case run.outputs.find(l.key) == nil:
		case !slices.ContainsFunc(run.questions, func(q sheet.Question) bool { return l.Has(q.Name) }):
			return l.Errorf("the sheet has no column %q, nor any other criterion of %s. %s", run.questions[0].Name, run.Name, fmt.Sprintf(advice, run.Ref()))
		case l.key.scale != scale:
			return l.Errorf("this was labelled on another scale than that of %s, %s, and levels are not converted. %s", run.Name, run.levels(), fmt.Sprintf(advice, run.Ref()))
		}
	}
	return nil
}
