package results

import (
	"hash/maphash"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/stats"
)

// An overlap sorts the episodes that an arm has in two runs. No score goes into
// it, so the choice of method cannot favour a result.
type overlap struct {
	pairs        []pair
	onlyA, onlyB []episode
	// namesakes counts the ids that stand for different episodes in the two runs.
	namesakes int
}

func overlapOf(a, b run, arm string, same func(id string) bool) overlap {
	x, y := a.tally.arms[arm].byEpisode(), b.tally.arms[arm].byEpisode()
	var o overlap
	paired := map[string]bool{}
	for _, p := range pairUp(x, y) {
		if paired[p.a.id] = same(p.a.id); paired[p.a.id] {
			o.pairs = append(o.pairs, p)
		} else {
			o.namesakes++
		}
	}
	isPaired := func(e episode) bool { return paired[e.id] }
	o.onlyA, o.onlyB = slices.DeleteFunc(slices.Clone(x), isPaired), slices.DeleteFunc(slices.Clone(y), isPaired)
	return o
}

// method pairs the runs when they share at least half of the smaller one.
func (o overlap) method(a, b run) Method {
	fewer, more := min(len(o.onlyA), len(o.onlyB)), max(len(o.onlyA), len(o.onlyB))
	switch {
	case len(o.pairs) == 0 && fewer > 0:
		return TwoSample
	case a.selected() || b.selected():
		return Paired // the only fair way, however few the pairs
	case b.Manifest.Kind != Suite && a.Manifest.Dataset.Hash != b.Manifest.Dataset.Hash && more >= stats.MinEpisodes && o.carriedOver():
		return TwoSample
	case fewer == 0 || len(o.pairs) >= max(fewer, stats.MinEpisodes):
		return Paired
	}
	return TwoSample
}

// carriedOver reports whether most shared episodes kept their very outputs, as in an
// export that grows month by month. Pairing those would hide all that is new.
func (o overlap) carriedOver() bool {
	var c Comparison
	c.countSame(o.pairs)
	return 2*c.SameOutputs > len(o.pairs)
}

// apart makes two samples with no episode in common. Shared ones stay with the earlier run.
func (o overlap) apart(bIsEarlier bool) []pair {
	var pairs []pair
	for _, p := range o.pairs {
		if len(o.onlyB) == 0 || bIsEarlier && len(o.onlyA) > 0 {
			pairs = append(pairs, pair{b: p.b})
		} else {
			pairs = append(pairs, pair{a: p.a})
		}
	}
	for _, e := range o.onlyA {
		pairs = append(pairs, pair{a: e})
	}
	for _, e := range o.onlyB {
		pairs = append(pairs, pair{b: e})
	}
	return pairs
}

// sameEpisodes tells whether an id stands for one episode in both runs. An id
// may be a row number, and stored outputs change, so the two records must also
// be equal, or share a text that is theirs alone, such as a title or a question.
func sameEpisodes(a, b *Archive) (func(id string) bool, error) {
	if hash := a.Manifest.Dataset.Hash; hash != "" && hash == b.Manifest.Dataset.Hash {
		return func(string) bool { return true }, nil
	}
	seed := maphash.MakeSeed()
	x, err := a.marks(seed)
	if err != nil {
		return nil, err
	}
	y, err := b.marks(seed)
	if err != nil {
		return nil, err
	}
	same := map[string]bool{}
	for mark, id := range x {
		if id != "" && y[mark] == id {
			same[id] = true
		}
	}
	return func(id string) bool { return same[id] }, nil
}

// marks maps the hash of each record, and of each of its texts, to the episode
// that has it, or to "" if several do.
func (a *Archive) marks(seed maphash.Seed) (map[uint64]string, error) {
	marks := map[uint64]string{}
	err := a.eachEpisode(func(id string, record gjson.Result) error {
		marks[maphash.String(seed, record.Raw)] = id
		// A case whose checks were edited is another case.
		var checks string
		if a.Manifest.Kind == Suite {
			checks = record.Get("assert").Raw
			marks[maphash.Comparable(seed, [3]string{id, record.Get("input").Raw, checks})] = id
		}
		record.ForEach(func(field, value gjson.Result) bool {
			// A number, or a text built on the id, may come round again in any export.
			if text := value.String(); strings.ContainsFunc(text, unicode.IsLetter) && (len(text) > len(id)+12 || !strings.Contains(text, id)) {
				mark := maphash.Comparable(seed, [3]string{field.Str, text, checks})
				if _, taken := marks[mark]; taken {
					marks[mark] = ""
				} else {
					marks[mark] = id
				}
			}
			return true
		})
		return nil
	})
	return marks, err
}
