package judge

import (
	"cmp"
	"context"
	_ "embed" // for the instructions
	"fmt"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/quote"
	"github.com/exp/exp/runner/score"
)

// The blocks of a pairwise prompt, which are also the judge's choices beside Tie.
const (
	First  = "first"
	Second = "second"
	Tie    = "tie"
)

//go:embed pairwise.md
var pairwiseInstructions string

// choice reads the winner as the first text's share of the win.
var choice = answerForm{
	key: "winner", schema: fmt.Sprintf(`{"type":"string","enum":[%q,%q,%q]}`, First, Second, Tie),
	want: "first, second or tie",
	read: func(v gjson.Result) (float64, bool) {
		share, ok := map[string]float64{First: 1, Tie: 0.5, Second: 0}[quote.Letters(v.Str)]
		return share, ok
	},
}

// pairwise returns the scorer that holds an output against its rival: 1 for a
// win, 0 for a loss and a half for a tie.
func (r *Rubric) pairwise() score.Scorer {
	q := r.question(pairwiseInstructions, choice)
	s := r.scorer(q)
	s.Roles, s.Relative = []string{Role, Role}, true
	for i := range s.Dimensions {
		s.Dimensions[i].Scale = results.PassFail
	}
	s.Score = func(ctx context.Context, in score.Input) ([]results.Score, error) {
		asDialogue := !chat.IsOneReply(in.Transcript) || !chat.IsOneReply(in.RivalTranscript)
		var history []results.Message
		history, in.Output = chat.Judged(in.Output, in.Transcript, asDialogue)
		_, in.Rival = chat.Judged(in.Rival, in.RivalTranscript, asDialogue)
		var given [2]map[string]finding
		var errs [2]error
		var wg sync.WaitGroup
		for order, texts := range [2][2]string{{in.Output, in.Rival}, {in.Rival, in.Output}} {
			wg.Go(func() {
				given[order], errs[order] = q.ask(ctx, in, background(in, s.Context, history), Block{First, texts[0]}, Block{Second, texts[1]})
			})
		}
		wg.Wait()
		if errs[0] != nil || errs[1] != nil {
			return nil, cmp.Or(errs[0], errs[1])
		}
		return r.outcomes(given, in), nil
	}
	return s
}

// outcomes counts a choice only if it survives swapping the texts.
func (r *Rubric) outcomes(given [2]map[string]finding, in score.Input) []results.Score {
	shares, flipped := map[string]finding{}, map[string]finding{}
	for name, f := range given[0] {
		f.reason = "(B shown first.) " + f.reason
		if f.level != 1-given[1][name].level {
			f.level, f.reason = 0.5, "A tie: the judge chose otherwise when the outputs were swapped. "+f.reason
			flipped[name] = finding{level: 1}
		}
		shares[name] = f
	}
	var scores []results.Score
	own, rival := quote.Source{Text: in.Output}, quote.Source{Text: in.Rival}
	r.root().walk("", func(c Criterion, _ string) {
		f := shares[c.Name]
		scores = append(scores, results.Score{
			Dimension: c.Name, Value: results.Round(c.level(shares)), Position: results.Round(c.level(flipped)),
			Quote: f.quote, Reason: f.reason, QuoteNotFound: !own.Has(f.quote) && !rival.Has(f.quote),
		})
	})
	return scores
}
