package search

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/stats"
)

// Split divides the episodes as [dataset.Set.Split] does, but does not tune on one whose fields
// repeat a held-out episode's. It also gives the holdout's marks.
func Split(data *dataset.Set, holdout float64, fields []string) (tune, heldOut *dataset.Set, marks []string, err error) {
	if tune, heldOut, err = data.Split(holdout); err != nil {
		return nil, nil, nil, err
	}
	held, texts := map[string]bool{}, map[string]int{}
	for e, err := range heldOut.All() {
		if err != nil {
			return nil, nil, nil, err
		}
		held[markOf(e, fields)] = true
		texts[markOf(e, e.Fields())]++
		for _, field := range e.Fields() {
			if len(e.Raw(field)) >= run/2 {
				texts[markOf(e, []string{field})]++
			}
		}
	}
	var unseen []int
	for i := range tune.Len() {
		e, err := tune.At(i)
		if err != nil {
			return nil, nil, nil, err
		}
		if !held[markOf(e, fields)] {
			unseen = append(unseen, i)
		}
	}
	// A text that only one episode has marks it, whichever fields a prompt reads.
	for mark, episodes := range texts {
		if episodes == 1 {
			marks = append(marks, mark)
		}
	}
	slices.Sort(marks)
	const kept = 64
	return tune.Pick(unseen), heldOut, marks[:min(len(marks), kept)], nil
}

func markOf(e dataset.Episode, fields []string) string {
	hash := sha256.New()
	for _, field := range fields {
		fmt.Fprintf(hash, "%s\n", e.Raw(field))
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// TooFew says why so many episodes are not enough, and is empty if they are.
func TooFew(tuning, heldOut int) string {
	const leastTuning = 3
	if tuning >= leastTuning && heldOut >= stats.MinEpisodes {
		return ""
	}
	return fmt.Sprintf("the split leaves %d episodes to tune on and %d held out, and it takes %d for a search and %d for a verdict", tuning, heldOut, leastTuning, stats.MinEpisodes)
}
