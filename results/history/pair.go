package history

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/exp/exp/results"
)

// FindPair is [results.Find] for the two sides of a diff. A date stands for its
// newest run among those that fit the other side best.
func FindPair(root, first, second string) (before, after *results.Archive, err error) {
	xs, err := candidates(root, first)
	if err != nil {
		return nil, nil, err
	}
	ys, err := candidates(root, second)
	if err != nil {
		return nil, nil, err
	}
	var dirs [2]string
	least := math.MaxInt
	for _, y := range ys {
		for _, x := range xs {
			if d := misfit(x, y); d < least {
				least, dirs = d, [2]string{x.Archive, y.Archive}
			}
		}
	}
	before, errBefore := results.Open(dirs[0])
	after, errAfter := results.Open(dirs[1])
	return before, after, errors.Join(errBefore, errAfter)
}

// candidates lists the runs that ref may stand for, the newest first.
func candidates(root, ref string) ([]Entry, error) {
	a, err := results.Find(root, ref)
	if err != nil {
		return nil, err
	}
	if period, ok := results.PeriodOf(ref); ok {
		entries, _, err := List(root, Filter{Period: period})
		entries = slices.DeleteFunc(entries, Entry.IsTraces)
		if err != nil || len(entries) > 0 {
			return entries, err
		}
	}
	a, err = results.OpenBrief(a.Dir) // as a listing has it
	if err != nil {
		return nil, err
	}
	e, err := newEntry(a, a.Manifest.ID, results.Overall)
	if err != nil {
		return []Entry{{Archive: a.Dir}}, nil // a diff reads the journal, and can do without the summary
	}
	return []Entry{*e}, nil
}

// The ways in which two runs may not fit, the slightest first. Each outweighs all before it.
const (
	otherJudge = 1 << iota
	otherRecipe
	otherData
	otherScope
	otherName
	noSharedArm
	sameOutputs
)

// misfit is 0 for two runs that measure the same thing in the same way.
func misfit(x, y Entry) int {
	found := noSharedArm
	note := func(way int, differs bool) {
		if differs {
			found |= way
		}
	}
	for _, a := range x.Arms {
		for _, b := range y.Arms {
			if a.Name == b.Name {
				found &^= noSharedArm
				note(otherRecipe, a.recipeKey != b.recipeKey)
				note(otherJudge, a.Level != nil && b.Level != nil && !a.scorer.Like(b.scorer))
			}
		}
	}
	note(otherData, x.scope.data.key != y.scope.data.key && (x.Dataset.Hash == "" || x.Dataset.Hash != y.Dataset.Hash))
	note(otherScope, !slices.EqualFunc(x.scope.traits()[1:], y.scope.traits()[1:], func(a, b trait) bool { return a.key == b.key }))
	note(otherName, x.Name != y.Name)
	note(sameOutputs, cmp.Or(x.Origin, x.ID) == cmp.Or(y.Origin, y.ID))
	return found
}

// LastTwo finds the newest complete run, and the last one before it that measured the same thing.
func LastTwo(entries []Entry) (before, after *Entry) {
	for i := range entries {
		switch e := &entries[i]; {
		case e.Status != results.Complete || e.IsTraces():
		case after == nil:
			after = e
		case misfit(*e, *after) <= otherJudge:
			return e, after
		}
	}
	return nil, nil
}
