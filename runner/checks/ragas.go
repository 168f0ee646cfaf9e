package checks

import (
	"context"
	"strconv"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/score"
)

const precisionPrompt = preamble + `Decide for each context, on its own, whether it is of use in reaching the reference answer.
Under the name of each context's block give, in this order: "quote", from that context; "reason"; and "useful", true or false.`

func ragasPrecision(spec score.Spec) (score.Scorer, error) {
	return retrieval(spec, precisionPrompt, func(ctx context.Context, s subject, chunks []string, blocks []judge.Block) ([]results.Score, error) {
		findings, err := s.askEach(ctx, precisionPrompt, "context", "useful", chunks, blocks...)
		if err != nil {
			return nil, err
		}
		scores := tally(findings, "useful", "contexts are useful", func(i int) string { return "context " + strconv.Itoa(i+1) })
		useful := make([]bool, len(findings))
		for i, f := range findings {
			useful[i] = f.Get("useful").Bool()
			cite(&scores[0], chunks[i], f)
		}
		scores[0].Value = averagePrecision(useful)
		return scores, nil
	})
}

// averagePrecision is the mean, over the relevant ranks, of the precision down to that rank.
func averagePrecision(relevant []bool) float64 {
	hits, sum := 0.0, 0.0
	for i, is := range relevant {
		if is {
			hits++
			sum += hits / float64(i+1)
		}
	}
	return sum / max(hits, 1)
}

const (
	splitThem = ` into statements that each make one claim and can be understood alone. Take every claim, whatever the contexts say.
Greetings, questions and refusals make none. Give "statements", a list with an object for each, which holds in this order: "statement";
"quote", the passage of a context that supports it; and "supported", true only if it follows from the contexts, without your own knowledge.`
	recallPrompt       = preamble + `Split the reference answer` + splitThem
	faithfulnessPrompt = preamble + `Split the text` + splitThem
)

func ragasRecall(spec score.Spec) (score.Scorer, error) {
	return retrieval(spec, recallPrompt, func(ctx context.Context, s subject, chunks []string, blocks []judge.Block) ([]results.Score, error) {
		return s.supported(ctx, recallPrompt, chunks, blocks)
	})
}

// retrieval judges the contexts against the reference answer, and never shows the response.
func retrieval(spec score.Spec, prompt string, measure func(context.Context, subject, []string, []judge.Block) ([]results.Score, error)) (score.Scorer, error) {
	return check[string]{
		dimension: share, parse: parseProse, optional: true, stands: &reference,
		role: judge.Role, prompt: prompt, shows: []input{question}, needs: []input{contexts},
		score: func(ctx context.Context, s subject, value string) ([]results.Score, error) {
			chunks, err := s.list(contexts, unsplit)
			if err != nil || len(chunks) == 0 {
				return yesNo(false, "nothing was retrieved"), err
			}
			return measure(ctx, s, chunks, append(s.background(question), s.referenceOr(value)))
		},
	}.build(spec)
}

func faithfulness(spec score.Spec) (score.Scorer, error) {
	shows := []input{question}
	return check[none]{
		dimension: share, role: judge.Role, prompt: faithfulnessPrompt, shows: shows, needs: []input{contexts},
		score: func(ctx context.Context, s subject, _ none) ([]results.Score, error) {
			chunks, err := s.list(contexts, unsplit)
			if err != nil {
				return nil, err
			}
			return s.supported(ctx, faithfulnessPrompt, chunks, s.present(shows))
		},
	}.build(spec)
}

// supported is the share of statements that follow from the contexts. With no statements there is no score.
func (s subject) supported(ctx context.Context, prompt string, chunks []string, blocks []judge.Block) ([]results.Score, error) {
	f := object(entry{"statements", array(object(entry{"statement", filledText}, quoteEntry, entry{"supported", boolean}))})
	reply, err := s.ask(ctx, prompt, f, append(blocks, numbered("context", chunks)...)...)
	findings := reply.Get("statements").Array()
	if err != nil || len(findings) == 0 {
		return nil, err
	}
	scores := tally(findings, "supported", "statements are supported", func(i int) string { return findings[i].Get("statement").Str })
	cite(&scores[0], strings.Join(chunks, "\n"), findings...)
	return scores, nil
}
