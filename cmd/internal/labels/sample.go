package labels

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/exp/exp/results"
)

// bands is how many equal parts the range of the judge's scores is cut into.
const bands = 5

// sample takes n outputs from each arm and band of scores in turn, and from new
// episodes where it can. Their order depends on neither arm nor score.
func (run *judged) sample(n int, seed uint64) []*output {
	all := slices.DeleteFunc(run.outputs.list(), func(o *output) bool { return len(o.scores) == 0 })
	if len(all) == 0 {
		return nil
	}
	strata := run.stratify(shuffle(all, seed, "draw"))
	var chosen []*output
	used := map[string]bool{}
	for turn := 0; len(chosen) < min(n, len(all)); turn++ {
		arm := strata[turn%len(strata)]
		// An arm gives up its turn only when it has run out.
		for next := range bands {
			band := &arm[(turn/len(strata)+next)%bands]
			if len(*band) > 0 {
				i := max(slices.IndexFunc(*band, func(o *output) bool { return !used[o.Episode] }), 0)
				chosen, used[(*band)[i].Episode] = append(chosen, (*band)[i]), true
				*band = slices.Delete(*band, i, i+1)
				break
			}
		}
	}
	return shuffle(chosen, seed, "order")
}

// stratify sorts outputs by arm, then band, and otherwise keeps their order.
func (run *judged) stratify(outputs []*output) [][][]*output {
	levels := make([]float64, len(outputs))
	for i, o := range outputs {
		levels[i] = results.Round(stat.Mean(o.scores[o.lead(run.grader)], nil))
	}
	low := slices.Min(levels)
	width := cmp.Or(slices.Max(levels)-low, 1) / bands
	byArm := map[string][][]*output{}
	for i, o := range outputs {
		if byArm[o.Arm] == nil {
			byArm[o.Arm] = make([][]*output, bands)
		}
		// The ends come first, so that even a small sample spans the range.
		band := [bands]int{0, 3, 2, 4, 1}[min(int((levels[i]-low)/width), bands-1)]
		byArm[o.Arm][band] = append(byArm[o.Arm][band], o)
	}
	var strata [][][]*output
	for _, arm := range slices.Sorted(maps.Keys(byArm)) {
		strata = append(strata, byArm[arm])
	}
	return strata
}

// draw takes n episodes at random, whatever the judge made of them, with each arm's output of
// the first repeat: of a list, one item. The two follow each other, in a random order.
func (run *judged) draw(c results.Contrast, n int, seed uint64) (chosen []*output, episodes int) {
	byEpisode := map[string][]*output{}
	for _, o := range shuffle(run.outputs.list(), seed, "draw") {
		byEpisode[o.Episode] = append(byEpisode[o.Episode], o)
	}
	failed := run.failed()
	for _, id := range slices.SortedFunc(maps.Keys(byEpisode), func(x, y string) int { return cmp.Compare(lot(seed, x), lot(seed, y)) }) {
		var sides []*output
		whole := true
		for _, arm := range run.sides(c) {
			k := results.Key{Episode: id, Arm: arm, Repeat: 1}
			i := slices.IndexFunc(byEpisode[id], func(o *output) bool { return o.use(k) != nil })
			if i >= 0 {
				sides = append(sides, byEpisode[id][i])
			}
			whole = whole && (i >= 0 || failed[k] != nil)
		}
		if whole && len(sides) > 0 && episodes < n {
			chosen, episodes = append(chosen, shuffle(slices.Compact(sides), seed, "order")...), episodes+1
		}
	}
	return chosen, episodes
}

// sides are the arms that have outputs of their own. A pair goes by arm B.
func (run *judged) sides(c results.Contrast) []string {
	if run.Relative {
		return []string{c.B}
	}
	return []string{c.A, c.B}
}

func (run *judged) failed() map[results.Key]*results.Trial {
	failed := map[results.Key]*results.Trial{}
	for _, t := range run.failures {
		failed[t.Key] = t
	}
	return failed
}

func (o *output) use(k results.Key) *use {
	i := slices.IndexFunc(o.uses, func(u use) bool { return u.Key == k })
	if i < 0 {
		return nil
	}
	return &o.uses[i]
}

// lot is a random rank that depends only on the seed and the names.
func lot(seed uint64, names ...string) string {
	return digest(textDigits, append(names, strconv.FormatUint(seed, 10))...)
}

func shuffle(outputs []*output, seed uint64, purpose string) []*output {
	rank := map[*output]string{}
	for _, o := range outputs {
		rank[o] = lot(seed, purpose, o.Episode, o.text)
	}
	slices.SortFunc(outputs, func(x, y *output) int { return cmp.Compare(rank[x], rank[y]) })
	return outputs
}
