package results

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/results/internal/figures"
	"github.com/exp/exp/results/internal/jsonl"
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

func overlapOf(a, b run, arm string, same map[string]string) overlap {
	x, y := a.tally.arms[arm].byEpisode(), b.tally.arms[arm].byEpisode()
	var o overlap
	paired := map[string]bool{} // by the id in b
	for _, e := range x {
		id, ok := same[e.id]
		if same == nil {
			id, ok = e.id, true
		}
		i, found := slices.BinarySearchFunc(y, id, func(e episode, id string) int { return cmp.Compare(e.id, id) })
		if ok && found {
			o.pairs, paired[id] = append(o.pairs, pair{&e, &y[i]}), true
		} else {
			o.onlyA = append(o.onlyA, e)
		}
	}
	o.onlyB = slices.DeleteFunc(slices.Clone(y), func(e episode) bool { return paired[e.id] })
	o.namesakes = len(pairUp(o.onlyA, o.onlyB))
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
	case !b.Manifest.Questions.Cases && a.Manifest.Dataset.Hash != b.Manifest.Dataset.Hash && more >= stats.MinEpisodes && o.carriedOver():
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
			pairs = append(pairs, pair{&episode{}, p.b})
		} else {
			pairs = append(pairs, pair{p.a, &episode{}})
		}
	}
	for _, e := range o.onlyA {
		pairs = append(pairs, pair{&e, &episode{}})
	}
	for _, e := range o.onlyB {
		pairs = append(pairs, pair{&episode{}, &e})
	}
	return pairs
}

// sameEpisodes maps the ids of a to those of the same episodes in b, and is nil if
// the datasets are equal. An id may come round again, and stored outputs change, so
// the two records must be equal, or share a text that is theirs alone, such as a title
// or a question. Row numbers shift, so there the rows that share the most text are paired.
func sameEpisodes(a, b *Archive) (map[string]string, error) {
	if hash := a.Manifest.Dataset.Hash; hash != "" && hash == b.Manifest.Dataset.Hash {
		return nil, nil
	}
	x, err := a.textOwners()
	if err != nil {
		return nil, err
	}
	y, err := b.textOwners()
	if err != nil {
		return nil, err
	}
	numbered := a.Manifest.Dataset.Numbered || b.Manifest.Dataset.Numbered
	common := map[[2]string]int{}
	for hash, m := range x {
		if other := y[hash].id; m.id != "" && other != "" && (numbered || other == m.id) {
			common[[2]string{m.id, other}] += m.size
		}
	}
	same, taken := map[string]string{}, map[string]bool{}
	for _, ids := range slices.SortedFunc(maps.Keys(common), func(p, q [2]string) int {
		return cmp.Or(cmp.Compare(common[q], common[p]), slices.Compare(p[:], q[:]))
	}) {
		if same[ids[0]] == "" && !taken[ids[1]] {
			same[ids[0]], taken[ids[1]] = ids[1], true
		}
	}
	return same, nil
}

// A textOwner is the episode that has some text, and the size of that text.
type textOwner struct {
	id   string
	size int
}

// textOwners maps the hash of each record, and of each of its texts, to the episode
// that has it, or to none if several do.
func (a *Archive) textOwners() (map[uint64]textOwner, error) {
	owners := map[uint64]textOwner{}
	add := func(e figures.Episode) error { //nolint:unparam // it is a visitor
		for hash, size := range e.Texts {
			if _, taken := owners[hash]; taken {
				owners[hash] = textOwner{}
			} else {
				owners[hash] = textOwner{e.ID, size}
			}
		}
		return nil
	}
	switch {
	case a.Has(EpisodesFile) || !a.Has(SummaryFile):
		return owners, a.hashEpisodes(add)
	case !a.Has(hashesFile):
		return nil, fmt.Errorf("the datasets differ, and %s has neither %s nor %s to pair episodes by; where its archive is whole, this writes the second: exp resume %[1]s",
			a.Manifest.ID, EpisodesFile, hashesFile)
	}
	_, err := jsonl.Each(a.Path(hashesFile), func(line []byte, _ jsonl.Span) error {
		var e figures.Episode
		if err := jsonv2.Unmarshal(line, &e); err != nil {
			return fmt.Errorf("the line is damaged: %w", err)
		}
		return add(e)
	})
	return owners, err
}

func (a *Archive) writeHashes(w io.Writer) error {
	enc := NewEncoder(w)
	return a.hashEpisodes(func(e figures.Episode) error { return enc.Encode(e) })
}

func (a *Archive) hashEpisodes(visit func(figures.Episode) error) error {
	return a.eachEpisode(func(id string, record gjson.Result) error {
		texts := map[uint64]int{figures.Hash(record.Raw): len(record.Raw)}
		// A case whose checks were edited is another case.
		var checks string
		if a.Manifest.Questions.Cases {
			checks = record.Get("assert").Raw
			texts[figures.Hash(id, record.Get("input").Raw, checks)] = 1
		}
		record.ForEach(func(field, value gjson.Result) bool {
			// A number, or a text built on the id, may come round again in any export.
			if text := value.String(); strings.ContainsFunc(text, unicode.IsLetter) && (len(text) > len(id)+12 || !strings.Contains(text, id)) {
				texts[figures.Hash(field.Str, text, checks)] = len(text)
			}
			return true
		})
		return visit(figures.Episode{ID: strings.Clone(id), Texts: texts}) // the id would keep its whole record in memory
	})
}
