package online

import (
	"context"
	"errors"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

// ErrJudgeDown means that nothing was stored, since the text could not be masked. A later try may succeed.
var ErrJudgeDown = errors.New("a guardrail's judge is down or at its cap, so the text cannot be masked; try again")

// A stall notes the guardrail whose judge did not answer during one masking.
type stall struct {
	by *guardrail
	// hurry spares the rest of the masking its wait for that judge.
	hurry bool
}

type stallKey struct{}

// unlessJudgeDown runs a masking whose sender can try again, and fails where an outage would have it
// withhold text. A text that the judge fails twice, while it answers another, is withheld all the same.
func unlessJudgeDown(ctx context.Context, masking func(context.Context)) error {
	for _, hurry := range []bool{true, false} {
		stalled := &stall{hurry: hurry}
		masking(context.WithValue(ctx, stallKey{}, stalled))
		g := stalled.by
		if g == nil || ctx.Err() != nil {
			break
		}
		if unanswered(g.score(ctx, score.Input{Output: "OK", Models: g.caller()})) {
			return ErrJudgeDown
		}
	}
	return ctx.Err()
}

func unanswered(s results.Scoring) bool { return s.Error != "" && s.Error != unusable }

// scoreOrStall is [guardrail.score], which tells [unlessJudgeDown] of a judge that did not answer.
func (g *guardrail) scoreOrStall(ctx context.Context, in score.Input) results.Scoring {
	stalled, _ := ctx.Value(stallKey{}).(*stall)
	if stalled != nil && stalled.by != nil && stalled.hurry {
		return results.Scoring{Scorer: g.Name, Fingerprint: g.Fingerprint, Error: ErrJudgeDown.Error()}
	}
	s := g.score(ctx, in)
	if stalled != nil && g.private() && !g.keep && unanswered(s) {
		stalled.by = g
	}
	return s
}

// watchOutages logs that the monitors wait, which their calls do not tell until it is over.
func (s *Service) watchOutages() {
	for {
		select {
		case <-s.closing.Done():
			return
		case <-time.After(time.Second):
		}
		if why := s.monitors[0].budget.waiting(); why != "" {
			s.warn("the monitors are waiting for their provider, and keep their queues", errors.New(why))
		}
	}
}
