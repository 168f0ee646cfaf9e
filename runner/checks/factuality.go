package checks

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

const factualityPrompt = preamble + `Set the facts of the text beside those of the reference answer. Wording, grammar and style do not matter.
Give, in this order: "quote", from the text; "reason"; and "relation", which is
"disagree" if they conflict; "agree" if they state the same facts; "subset" if the text states only some of the reference's facts;
"superset" if it states all of them and more; or "differButFactual" if they differ only in ways that do not bear on the facts.`

// factuality gives each relation to the reference a score, which its config may change. Any above 0 passes.
func factuality(spec score.Spec) (score.Scorer, error) {
	worth := map[string]float64{"subset": 1, "superset": 1, "agree": 1, "disagree": 0, "differButFactual": 1}
	relations := slices.Sorted(maps.Keys(worth))
	offScale := func(v float64) bool { return !share.Holds(v) }
	if spec.Config != "" && json.Unmarshal([]byte(spec.Config), &worth) != nil ||
		len(worth) != len(relations) || slices.ContainsFunc(slices.Collect(maps.Values(worth)), offScale) {
		return score.Scorer{}, fmt.Errorf("its config gives scores from 0 to 1 to some of: %s", strings.Join(relations, ", "))
	}
	scorer, err := check[string]{
		dimension: share, parse: parseProse, fallback: &reference, compares: true, prompt: factualityPrompt, shows: []input{question},
		score: func(ctx context.Context, s subject, value string) ([]results.Score, error) {
			reply, err := s.ask(ctx, object(quoteEntry, reasonEntry, entry{"relation", oneOf(relations...)}), s.present(s.referenceOr(value))...)
			if err != nil {
				return nil, err
			}
			relation := reply.Get("relation").Str
			verdict := yesNo(worth[relation] > 0, relation+": "+reply.Get("reason").Str)[0]
			cite(&verdict, s.text, reply)
			grade := verdict
			grade.Value, verdict.Dimension = worth[relation], score.PassSuffix
			return []results.Score{grade, verdict}, nil
		},
	}.build(spec)
	scorer.Dimensions = append(scorer.Dimensions, results.Dimension{Name: spec.Type + score.PassSuffix, Scale: results.PassFail})
	scorer.Configurable, scorer.Definition = true, scorer.Definition+string(spec.Config)
	return scorer, err
}
