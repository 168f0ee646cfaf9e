package score

import (
	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
)

// A Suite describes a scorer that is made of checks, which vary by episode.
// Such a scorer keeps the scores of the checks that worked when another fails.
// Its fingerprint leaves out its dimensions, since a new episode may add one.
type Suite struct {
	// Parts gives the checks of an episode.
	Parts func(dataset.Episode) []Scorer
	// Exempt names the dimensions that none of an episode's checks gives.
	Exempt func(dataset.Episode) []string
	// Skips, if set, tells the episodes that are not meant for the arm.
	Skips func(dataset.Episode) bool
	// Models fixes the models of some roles, whatever the settings say.
	Models map[string]providers.Model
	// Kinds has one scorer for each kind of check in use. Two runs can be
	// compared if they agree on the Definition and on the kinds that both have.
	Kinds map[string]Scorer
	// Former is the Definition in older archives, which list no kinds. Their
	// fingerprints also cover the Standby roles, which no check calls.
	Former  string
	Standby []string
}

// For lists the scorers that apply to an episode: the scorer itself, or its parts.
func (s Scorer) For(e dataset.Episode) []Scorer {
	if s.Suite == nil {
		return []Scorer{s}
	}
	return s.Suite.Parts(e)
}

// Exempt names the dimensions that do not apply to an episode.
func (s Scorer) Exempt(e dataset.Episode) []string {
	if s.Suite == nil {
		return nil
	}
	return s.Suite.Exempt(e)
}

// Untested is empty unless an episode is not meant for the arm, or has no check.
func (s Scorer) Untested(e dataset.Episode) results.Outcome {
	switch {
	case s.Suite == nil:
	case s.Suite.Skips != nil && s.Suite.Skips(e):
		return results.Skipped
	case len(s.Suite.Parts(e)) == 0:
		return results.Unchecked
	}
	return ""
}

// FixedModels gives the models of those roles that the settings do not decide.
func (s Scorer) FixedModels() map[string]providers.Model {
	if s.Suite == nil {
		return nil
	}
	return s.Suite.Models
}

// StandbyRoles lists the roles that are never called, but whose models [Scorer.Bind] takes if it can have them.
func (s Scorer) StandbyRoles() []string {
	if s.Suite == nil {
		return nil
	}
	return s.Suite.Standby
}
