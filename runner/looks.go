package runner

import (
	"context"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/stats"
)

// runArms takes the chosen episodes through the arms: all at once or, to stop
// early, up to each planned look in turn. A look waits for all of its episodes
// and sees no others, so which calls came back first cannot sway it.
func (e *engine) runArms(ctx context.Context, chosen *dataset.Set) {
	m := &e.archive.Manifest
	looks := []stats.Look{{N: chosen.Len()}}
	if e.StopEarly {
		looks = stats.Looks(chosen.Len(), stats.Options{})
	}
	for _, look := range looks {
		if m.Episodes != nil && look.N < *m.Episodes && e.StopEarly {
			continue // an earlier attempt went past it
		}
		m.Selected, m.Episodes, m.Alpha = chosen.Len(), new(look.N), look.Alpha
		if err := e.archive.SaveManifest(); err != nil {
			e.stop("the archive cannot be written: " + err.Error())
		}
		e.trials(ctx, "running", slice(chosen, 0, look.N), e.arms, e.Repeats)
		if look.N == chosen.Len() {
			return
		}
		if r := e.tally.Report(); r.Settled() || slices.ContainsFunc(r.Arms, func(a results.ArmSummary) bool { return a.Unfinished > 0 }) {
			return
		}
	}
}
