package checks

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/score"
)

const contextRelevancePrompt = preamble + `Decide for each passage whether an answer to the question would need it. One that is only on the same subject is not needed.
Under the name of each passage's block give, in this order: "quote", from that passage; "reason"; and "needed", true or false.`

var contextRelevance = check[none]{
	dimension: share, prompt: contextRelevancePrompt, needs: []input{question, contexts},
	score: func(ctx context.Context, s subject, _ none) ([]results.Score, error) {
		chunks, err := s.list(contexts, passages)
		if err != nil || len(chunks) == 0 {
			return yesNo(false, "nothing was retrieved"), err
		}
		s.shows = []input{question}
		findings, err := s.askEach(ctx, "passage", "needed", chunks, s.background()...)
		return tally(findings, "needed", "passages are needed", func(i int) string { return chunks[i] }), err
	},
}

var sentenceEnd = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([.!?])\s+|([。！？])`) })

// passages splits a text into its lines or, if it has only one, its sentences.
func passages(text string) ([]string, error) {
	if !strings.Contains(text, "\n") {
		text = sentenceEnd().ReplaceAllString(text, "$1$2\n")
	}
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" }), nil
}

const answerRelevancePrompt = preamble + `Work out what was asked, from the text alone. Give "question_1", "question_2" and "question_3":
three guesses at the question that the text answers, each in the text's own language.`

// answerRelevance is how near the question is to those that the answer suggests. It calls two roles.
func answerRelevance(spec score.Spec) (score.Scorer, error) {
	settings := gjson.Parse(string(spec.Config))
	embedder := settings.Get("embedding_role").Str
	if spec.Config != "" && (embedder == "" || len(settings.Map()) > 1) {
		return score.Scorer{}, errors.New("its config has only embedding_role")
	}
	embedder = cmp.Or(embedder, EmbeddingRole)
	scorer, err := check[none]{
		dimension: similar.dimension, prompt: answerRelevancePrompt, needs: []input{question},
		score: func(ctx context.Context, s subject, _ none) ([]results.Score, error) {
			f := object(entry{"question_1", filledText}, entry{"question_2", filledText}, entry{"question_3", filledText})
			reply, err := s.ask(ctx, f, judge.Block{Name: judge.Subject, Text: s.text})
			if err != nil {
				return nil, err
			}
			guesses := []string{reply.Get("question_1").Str, reply.Get("question_2").Str, reply.Get("question_3").Str}
			asked, _ := s.read(question) // the check needs it
			s.role = embedder
			near, err := s.cosines(ctx, textOf(asked), guesses)
			if err != nil {
				return nil, err
			}
			mean := (near[0] + near[1] + near[2]) / 3
			return []results.Score{{Value: min(max(mean, 0), 1), Reason: "the mean cosine of the question to " + quoted(guesses...)}}, nil
		},
	}.build(spec)
	scorer.Configurable, scorer.Roles = true, append(scorer.Roles, embedder)
	return scorer, err
}
