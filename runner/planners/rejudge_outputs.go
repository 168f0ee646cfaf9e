package planners

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
)

// inherit makes a new archive stand for the source. The origin is saved last, as
// the sign that every output is there.
func inherit(archive, source *results.Archive, data *dataset.Set) error {
	m, origin := &archive.Manifest, source.Source()
	m.Notices = append(m.Notices, rejudgeNotices(m, origin, data)...)
	m.Alpha = origin.Alpha // a run that could stop early chose its own size
	for _, a := range origin.Arms {
		if arm := m.Arm(a.Name); arm != nil {
			arm.Dropped = a.Dropped
		}
		for _, role := range a.Roles {
			if _, judges := m.Models[role]; !judges {
				m.Models[role] = origin.Models[role]
			}
		}
	}
	journal, err := archive.OpenJournal(func(*results.Trial) error { return nil })
	if err != nil {
		return err
	}
	if err := cmp.Or(copyOutputs(journal, source, m, data), journal.Close(), archive.SaveManifest()); err != nil {
		return err
	}
	return archive.SaveOrigin(origin)
}

func rejudgeNotices(m, origin *results.Manifest, data *dataset.Set) []string {
	notices := []string{fmt.Sprintf("These are the outputs of %s, judged again. The arms' cost and latency are that run's.", origin.ID)}
	if origin.Below != nil {
		notices = append(notices, fmt.Sprintf("That run selected the episodes that its own judge scored below %g.", *origin.Below))
	}
	if data.Len() < origin.Selected {
		notices = append(notices, fmt.Sprintf("That run ended early: %d of its %d episodes have all their outputs.", data.Len(), origin.Selected))
	}
	for _, a := range origin.Arms {
		if len(a.Roles) > 0 && origin.Models[a.Roles[0]].Provider == "offline" && !gjson.GetBytes(m.Options, "offline").Bool() {
			return append(notices, "That run was offline: rule-based stand-ins wrote its outputs.")
		}
	}
	return notices
}

// copyOutputs keeps the figures of the calls that made each output, as paid by
// an earlier run. Their text stays in the source.
func copyOutputs(journal *results.Journal, source *results.Archive, m *results.Manifest, data *dataset.Set) error {
	wanted := map[string]bool{}
	for i := range data.Len() {
		wanted[data.ID(i)] = true
	}
	for t, err := range source.Trials() {
		if err != nil {
			return err
		}
		if !wanted[t.Episode] || m.Arm(t.Arm) == nil || t.State() == results.Pending {
			continue
		}
		t.Scorings = nil
		if t.HasOutput() {
			t.Unfinished = "interrupted"
		}
		for i := range t.Calls {
			c := &t.Calls[i]
			c.DropText()
			c.Cached = true
			c.PaidBy, c.PaidAt = "", time.Time{} // these outputs stand, whatever their age
		}
		if err := journal.Append(t); err != nil {
			return err
		}
	}
	return nil
}
