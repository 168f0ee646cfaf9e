package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/alert"
	"github.com/exp/exp/stats"
)

// WriteDrift prints a check for drift.
func WriteDrift(w io.Writer, f Format, drift *results.Drift) error {
	return write(w, f, drift, (*document).drift)
}

func (d *document) drift(drift *results.Drift) {
	t := table{align: "llrrrrl", header: []string{"operation", "measure", "baseline", "n", "latest", "n", ""}}
	var found lines
	var tested int
	var small bool
	for _, r := range drift.Measures {
		row := cells(operationOf(r), results.ScoreLabel(r.Scorer, r.Name), "", "", "", "", string(r.Standing))
		if s := r.Shift; s != nil {
			copy(row[2:], cells(driftValue(r, s.Baseline), count(s.BaselineN), driftValue(r, s.Recent), count(s.RecentN)))
			tested, small = tested+1, small || r.Primary && s.BaselineN < stats.FullBaseline/2
		} else if r.Standing == results.Gathering {
			row[3].value = count(r.Values)
		}
		if r.Standing == results.Drifting {
			row[6].tone, found = bad, append(found, driftLine(r))
		}
		t.rows = append(t.rows, row)
	}
	switch {
	case drift.Drifting:
		d.add(lead{"Drift in " + results.Plural(len(found), "measure", "measures") + ".", bad}, found)
	case tested > 0:
		d.add(lead{"No drift in " + results.Plural(tested, "measure", "measures") + ".", good})
	default:
		d.add(lead{"Nothing was tested: no measure has enough traces yet.", strong})
	}
	if len(t.rows) > 0 {
		d.add(t)
	}
	notes := slices.Clone(drift.Warnings)
	if small && !drift.Drifting {
		notes = append(notes, fmt.Sprintf("A baseline of under %s scores often misses a drop of half a point.", count(stats.FullBaseline/2)))
	}
	if len(notes) > 0 {
		d.add(warnings(notes))
	}
}

func operationOf(r results.DriftResult) string { return cmp.Or(r.Operation, "all operations") }

func driftValue(r results.DriftResult, v float64) string {
	if r.Scorer == "" && r.Name == results.InputLength {
		return count(int(math.Round(math.Exp2(v))))
	}
	return value(r.Scale, v)
}

func driftLine(r results.DriftResult) string {
	s := r.Shift
	change := func(v float64) string {
		if r.Scorer == "" && r.Name == results.InputLength {
			return fmt.Sprintf("%+.0f%%", 100*(math.Exp2(v)-1))
		} else if r.Scale == results.PassFail {
			return fmt.Sprintf("%+.1f", 100*v)
		}
		return signed(v)
	}
	delta := s.Recent - s.Baseline
	low, high := delta-s.Reach, delta+s.Reach
	if r.Bounded() {
		low, high = max(low, r.Min-r.Max), min(high, r.Max-r.Min)
	}
	return fmt.Sprintf("%s: %s went from %s to %s: %s (95%% interval %s to %s), in the latest %s against a baseline of %s.",
		operationOf(r), results.ScoreLabel(r.Scorer, r.Name), driftValue(r, s.Baseline), driftValue(r, s.Recent),
		change(delta), change(low), change(high), count(s.RecentN), count(s.BaselineN))
}

// DriftMessage tells chat of the drift that has had no alert yet. It is urgent if a score is among it.
func DriftMessage(drift *results.Drift) (m alert.Message, urgent bool) {
	var operations []string
	for _, r := range drift.Measures {
		if r.Standing == results.Drifting && !r.Told {
			m.Items, operations, urgent = append(m.Items, driftLine(r)), append(operations, operationOf(r)), urgent || r.Scorer != ""
		}
	}
	if m.Title = "Drift in production"; len(slices.Compact(operations)) == 1 {
		m.Title += ": " + operations[0]
	}
	m.Lines = []string{"This is the only alert until it has recovered. To look: exp drift, exp trend traces, exp traces --bad"}
	return m, urgent
}
