package checks

import (
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

func contextPrecision(spec score.Spec) (score.Scorer, error) {
	return byIDs(spec, func(retrieved, relevant []string) []results.Score {
		return overlap(retrieved, relevant, "retrieved contexts are relevant", "; not relevant: ")
	})
}

func contextRecall(spec score.Spec) (score.Scorer, error) {
	return byIDs(spec, func(retrieved, relevant []string) []results.Score {
		return overlap(relevant, retrieved, "relevant contexts were retrieved", "; missing: ")
	})
}

// byIDs gives no score where no context is relevant. Its value is the relevant ids.
func byIDs(spec score.Spec, measure func(retrieved, relevant []string) []results.Score) (score.Scorer, error) {
	return check[[]string]{
		dimension: share, optional: true, stands: &relevantIDs,
		parse: func(v gjson.Result) ([]string, error) {
			if spec.Field != "" {
				ids, err := listOf(v, splitAtCommas)
				return append([]string{}, ids...), err
			}
			return parseList(v)
		},
		score: func(_ context.Context, s subject, relevant []string) ([]results.Score, error) {
			retrieved, err := s.list(retrievedIDs, splitAtCommas)
			if err == nil && relevant == nil {
				relevant, err = s.list(relevantIDs, splitAtCommas)
			}
			if err != nil || len(relevant) == 0 {
				return nil, err
			}
			return measure(idSet(retrieved), idSet(relevant)), nil
		},
	}.build(spec)
}

func idSet(ids []string) []string {
	set := make([]string, len(ids))
	for i, id := range ids {
		set[i] = strings.TrimSpace(id)
	}
	slices.Sort(set)
	return slices.Compact(set)
}

// overlap is the share of one set that is in another.
func overlap(set, other []string, what, restLabel string) []results.Score {
	rest := slices.DeleteFunc(slices.Clone(set), func(id string) bool {
		_, found := slices.BinarySearch(other, id)
		return found
	})
	if len(rest) > 0 {
		what += restLabel + quoted(rest...)
	}
	return ratio(len(set)-len(rest), len(set), what)
}
