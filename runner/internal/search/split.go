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
// repeat a held-out episode's. The marks are the lowest few hashes of those that are held out.
func Split(data *dataset.Set, holdout float64, fields []string) (tune, heldOut *dataset.Set, marks []string, err error) {
	tune, heldOut = data.Split(holdout)
	held := map[string]bool{}
	for e, err := range heldOut.All() {
		if err != nil {
			return nil, nil, nil, err
		}
		mark := markOf(e, fields)
		held[mark], marks = true, append(marks, mark)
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
	slices.Sort(marks)
	const kept = 32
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
