package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/score"
)

// score applies the arm's scorers to the trial's output. An error is an interruption.
func (l *local) score(ctx context.Context, client providers.Client, a *arm, e dataset.Episode, record *results.Trial) error {
	scorers := a.scorers
	if a.primary.Relative { // which needs the other arm's output too
		scorers = scorers[1:]
	}
	record.Scorings = make([]results.Scoring, len(scorers))
	interruptions := make([]error, len(scorers))
	input := score.Input{
		Episode: e, Output: record.Output, Transcript: record.Transcript,
		Cost: results.UsageOf(record.Calls).Cost, Latency: time.Duration(record.Millis * float64(time.Millisecond)),
	}
	if record.Program != nil && len(record.Calls) == 0 {
		input.Cost = nil
	}
	var wg sync.WaitGroup
	for i, s := range scorers {
		apply := func() {
			in := input
			in.Models = l.caller(client, e, record.Key, s.Name)
			record.Scorings[i] = s.Apply(ctx, in)
			record.Scorings[i].Error = l.scrub(record.Scorings[i].Error)
			interruptions[i] = in.Models.Interrupted()
		}
		if len(s.Roles) > 0 && i < len(scorers)-1 {
			wg.Go(apply)
		} else {
			apply()
		}
	}
	wg.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.Join(interruptions...)
}

// scorePair applies the pairwise judge to the second of two trials, and gives
// the first the mirror image. An error is an interruption.
func (l *local) scorePair(ctx context.Context, client providers.Client, e dataset.Episode, first, second *results.Trial) error {
	judge := l.job.arm(second.Arm).primary
	if !first.HasOutput() || !second.HasOutput() {
		// The win by default counts only where failures do: see results.Delta.WithFailures.
		for _, t := range []*results.Trial{first, second} {
			if t.HasOutput() {
				t.Scorings = slices.Insert(t.Scorings, 0, winByDefault(judge))
			}
		}
		return nil
	}
	in := score.Input{Episode: e, Output: second.Output, Rival: first.Output, Models: l.caller(client, e, second.Key, judge.Name)}
	in.Transcript, in.RivalTranscript = second.Transcript, first.Transcript
	scoring := judge.Apply(ctx, in)
	scoring.Error = l.scrub(scoring.Error)
	first.Scorings = slices.Insert(first.Scorings, 0, scoring.Mirror())
	second.Scorings = slices.Insert(second.Scorings, 0, scoring)
	return errors.Join(in.Models.Interrupted(), context.Cause(ctx))
}

func winByDefault(s score.Bound) results.Scoring {
	scoring := results.Scoring{Scorer: s.Name, Fingerprint: s.Fingerprint}
	for _, d := range s.Dimensions {
		scoring.Scores = append(scoring.Scores, results.Score{Dimension: d.Name, Value: d.Max, Reason: "The other arm gave no output."})
	}
	return scoring
}
