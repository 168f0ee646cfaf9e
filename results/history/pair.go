package history

import (
	"cmp"
	"errors"
	"iter"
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
	var pair [2]Entry
	least := math.MaxInt
	for _, y := range ys {
		for _, x := range xs {
			if d := misfit(x, y); d < least {
				least, pair = d, [2]Entry{x, y}
			}
		}
	}
	if !judgedAlike(pair[0], pair[1]) {
		entries, _, err := List(root, Filter{})
		if err != nil {
			return nil, nil, err
		}
		pair[0], pair[1] = LikeJudgings(entries, pair[0], pair[1])
	}
	before, errBefore := results.Open(pair[0].Archive)
	after, errAfter := results.Open(pair[1].Archive)
	return before, after, errors.Join(errBefore, errAfter)
}

// LikeJudgings returns two runs as they are or, where their judges keep them from being
// compared, the judgings of the same outputs that can be. So nobody is told to rejudge twice.
func LikeJudgings(entries []Entry, before, after Entry) (Entry, Entry) {
	xs, ys := judgings(entries, before), judgings(entries, after)
	for _, y := range ys {
		for _, x := range xs {
			standIns := x.Offline && y.Offline && !before.Offline && !after.Offline
			if x.ID != y.ID && !standIns && judgedAlike(x, y) {
				return x, y
			}
		}
	}
	return xs[0], ys[0]
}

// judgings lists a run and then the other complete judgings of its outputs. It leaves out pairwise ones if it can.
func judgings(entries []Entry, run Entry) []Entry {
	all := []Entry{run}
	for _, e := range entries {
		if e.outputs == run.outputs && e.ID != run.ID && e.Status == results.Complete && !e.pairwise() {
			all = append(all, e)
		}
	}
	if run.pairwise() && len(all) > 1 {
		return all[1:]
	}
	return all
}

func (e Entry) pairwise() bool {
	return slices.ContainsFunc(e.Arms, func(a entryArm) bool { return a.scorer.Relative })
}

func judgedAlike(x, y Entry) bool {
	return misfit(x, y)&otherJudge == 0 && !x.pairwise() && !y.pairwise()
}

// Pairs yields complete runs that are judged alike, each after the earlier one that fits it best.
// The newest come first, but real runs before offline ones, and runs of one thing before others.
func Pairs(entries []Entry) iter.Seq2[Entry, Entry] {
	runs := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Status != results.Complete || e.IsTraces() })
	return func(yield func(before, after Entry) bool) {
		for _, limit := range []int{otherScope, noSharedArm} {
			for _, offline := range []bool{false, true} {
				for i, after := range runs {
					if after.Offline != offline {
						continue
					}
					if before := bestFit(runs[i+1:], after, limit); before != nil && !yield(*before, after) {
						return
					}
				}
			}
		}
	}
}

// bestFit is nil if no run that is judged alike has a misfit under the limit.
func bestFit(runs []Entry, to Entry, limit int) (best *Entry) {
	for i, e := range runs {
		if d := misfit(e, to); d < limit && judgedAlike(e, to) {
			best, limit = &runs[i], d
		}
	}
	return best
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
