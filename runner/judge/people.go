package judge

import (
	"strings"

	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/score"
)

// A Question is a criterion that takes a level, as it is put to a person.
type Question struct {
	Name, Description string
	Anchors           map[int]string
	Low, High         int
}

// Questions lists what the judge is asked, for people to answer too.
func (r *Rubric) Questions() []Question {
	var questions []Question
	for _, c := range r.judged() {
		questions = append(questions, Question{c.Name, strings.TrimSpace(c.Description), c.Anchors, r.low, r.high})
	}
	return questions
}

// Shown is what a judge with these context fields reads: the background, the output and any rival.
func Shown(in score.Input, context []string) (blocks []Block, text, rival string) {
	asDialogue := !chat.IsOneReply(in.Transcript) || !chat.IsOneReply(in.RivalTranscript)
	history, text := chat.Judged(in.Output, in.Transcript, asDialogue)
	_, rival = chat.Judged(in.Rival, in.RivalTranscript, asDialogue)
	return background(in, context, history), text, rival
}

// Values turns a person's levels into scores, by the arithmetic that the judge's
// go through. A roll-up is left out unless all of its items have a level.
func (r *Rubric) Values(levels map[string]float64) map[string]float64 {
	return r.rollUp(levels, r.value)
}

// Shares is [Rubric.Values] for pairwise choices, which earn no points.
func (r *Rubric) Shares(choices map[string]float64) map[string]float64 {
	return r.rollUp(choices, func(_ Criterion, share float64) float64 { return share })
}

func (r *Rubric) rollUp(levels map[string]float64, value func(Criterion, float64) float64) map[string]float64 {
	given := map[string]finding{}
	for name, level := range levels {
		given[name] = finding{level: level}
	}
	values := map[string]float64{}
	r.root().walk("", func(c Criterion, _ string) {
		whole := true
		c.walk("", func(item Criterion, _ string) {
			_, ok := given[item.Name]
			whole = whole && (ok || len(item.Items) > 0)
		})
		if whole {
			values[c.Name] = value(c, c.level(given))
		}
	})
	return values
}
