package reuse

import (
	"iter"
	"maps"
	"slices"

	"github.com/exp/exp/results"
)

// A model that answers under two names has either changed, or is one of two builds that share the
// load. After a change, the earlier replies are asked again. With two builds that would never end, and
// there is no need: which build answers is chance, and the same chance for every arm.

// Changed reports whether some model has answered under two names.
func (s *Sources) Changed() bool {
	names := map[string]string{}
	for from := range s.cached {
		if from.served == "" {
			continue
		}
		if name, seen := names[from.model]; seen && name != from.served {
			return true
		}
		names[from.model] = from.served
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(s.served)), func(names []string) bool { return len(names) > 1 })
}

// A use is the calls to one model in one episode or one arm.
type use struct{ by, model string }

// Split returns what tells the calls that an earlier served model answered, in the episodes where a
// model changed between one arm and another. Episodes are paired, so the rest can stand. It picks a
// few trials at first and then more each time, since their new replies may show that there are two builds.
func (s *Sources) Split(trials iter.Seq[*results.Trial]) func(*results.Trial, results.Call) bool {
	byEpisode, byArm := map[use][]string{}, map[use][]string{}
	for t := range trials {
		for c := range t.AllCalls() {
			if !c.Lost && c.Served != "" && (!c.Cached || !c.PaidAt.IsZero()) {
				add(byEpisode, use{t.Episode, c.Model}, c.Served)
				add(byArm, use{t.Arm, c.Model}, c.Served)
			}
		}
	}
	lopsided := map[string]bool{}
	for u, names := range byArm {
		lopsided[u.model] = lopsided[u.model] || len(names) == 1
	}
	// A replay has no new replies to go by. It stands as the run that paid for it left it, unless an arm had only one of the names.
	maps.DeleteFunc(byEpisode, func(u use, names []string) bool {
		return len(names) == 1 || len(s.since[u.model]) > 1 || !s.Paying && !lopsided[u.model]
	})
	for u, names := range byEpisode {
		s.Paying, s.changed[u.model] = true, true
		for _, name := range names {
			s.addServed(u.model, name)
		}
	}
	const growth, most = 4, 1 << 28
	if len(byEpisode) > 0 {
		s.batch = min(max(s.batch, 1)*growth, most)
	}
	picked := map[results.Key]bool{}
	return func(t *results.Trial, c results.Call) bool {
		stale := !c.Lost && c.Served != "" && byEpisode[use{t.Episode, c.Model}] != nil && c.Served != s.latest[c.Model]
		if stale && len(picked) < s.batch {
			picked[t.Key] = true
		}
		return stale && picked[t.Key]
	}
}

// Reopened takes in a trial that is to be done again, with the calls that it keeps.
func (s *Sources) Reopened(t *results.Trial) { s.kept[t.Key] = len(t.Calls) }

// noteRedone keeps the names in replies that were asked for after both had been seen. A change leaves only one.
func (s *Sources) noteRedone(t *results.Trial) {
	kept, redone := s.kept[t.Key]
	if !redone || t.Unfinished != "" {
		return
	}
	delete(s.kept, t.Key)
	for i, c := range slices.Collect(t.AllCalls()) {
		if s.changed[c.Model] && i >= kept && !c.Cached && !c.Lost && c.Served != "" {
			add(s.since, c.Model, c.Served)
		}
	}
}

func add[K comparable](names map[K][]string, key K, name string) {
	if !slices.Contains(names[key], name) {
		names[key] = append(names[key], name)
	}
}
