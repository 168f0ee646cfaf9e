// Package execute is the contract between the engine and whatever carries out
// its trials, and the executor that sends them to workers.
package execute

import (
	"context"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/prefixes"
)

// An Executor carries out trials, on this machine or elsewhere.
type Executor interface {
	// Do fills in the work's trials. An error is an interruption.
	Do(ctx context.Context, w Work) error
	// Halt starts no more work, and lets what is under way end.
	Halt(why string)
}

// Work is the trials of one episode that must be done together: one, as a rule.
type Work struct {
	Episode dataset.Episode `json:"-"`
	// Trials name their arms. An output that one already has is kept.
	Trials []*results.Trial
	// Given is what a search hands to the arms: a template to try, or the improver's brief.
	Given string
	Reuse providers.Reuse
	// Probe asks only whether the arms give an output. Nothing is scored.
	Probe bool
	// LikelyCost is in US dollars, and set only under a cap.
	LikelyCost float64
	// Counts tells how many calls may share a prefix with this work's.
	Counts prefixes.Counts `json:"-"`
	// Made, if set, is passed each new output before it is scored.
	Made func(results.Trial) `json:"-"`
}
