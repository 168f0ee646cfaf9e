package online

import (
	"sync/atomic"

	"github.com/exp/exp/results"
)

type counts struct {
	stored, lost atomic.Int64
	failedAt     atomic.Int64 // in Unix seconds; 0 after a good write
}

// Stats counts what a service has done since it was opened.
type Stats struct {
	// Stored, Dropped (for a full queue) and Lost (to a failed write) count traces.
	Stored, Dropped, Lost int64
	// Failing reports whether the last write of a trace failed, within 30 seconds:
	// a replica that gets no traffic for being unhealthy must get another try.
	Failing bool
	// Unobserved counts what was dropped on the way to [Options.Observe].
	Unobserved int64
	Guardrails []GuardrailStats
	Monitors   []MonitorStats
}

// GuardrailStats counts one guardrail's checks by their action. Errors are among them.
type GuardrailStats struct {
	Name    string
	Actions map[results.Action]int64
	Errors  int64
}

// MonitorStats accounts for each trace that a monitor sampled.
type MonitorStats struct {
	Name string
	// Unscored counts scorings that failed, and Skipped those that a spent budget or a shutdown ruled out.
	// Dropped ones did not fit the queue, and count again when they are read from the archive.
	Scored, Unscored, Skipped, Dropped, Waiting int64
}

// Stats returns the counts so far.
func (s *Service) Stats() Stats {
	all := Stats{
		Stored: s.counts.stored.Load(), Dropped: s.unwritten.dropped.Load(), Lost: s.counts.lost.Load(),
		Failing: s.options.Now().Unix()-s.counts.failedAt.Load() < 30, Unobserved: s.unobserved.dropped.Load(),
	}
	for _, g := range s.guardrails {
		one := GuardrailStats{Name: g.Name, Actions: map[results.Action]int64{}, Errors: g.errors.Load()}
		for action, n := range g.took {
			one.Actions[action] = n.Load()
		}
		all.Guardrails = append(all.Guardrails, one)
	}
	for _, m := range s.monitors {
		all.Monitors = append(all.Monitors, MonitorStats{
			m.Name, m.scored.Load(), m.unscored.Load(), m.skipped.Load(), m.waiting.dropped.Load(), m.waiting.pending.Load(),
		})
	}
	return all
}
