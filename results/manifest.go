// Package results holds the records of a run, the archive that stores them and
// the comparator that turns them into a [Report].
//
// It never shows a delta without its interval and n, never counts a failure as
// a score, and never subtracts scores that different judges gave.
package results

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/exp/exp/stats"
)

// Format is the version of the archive format that this release writes.
const Format = 1

// version is set by the linker: to the tag, in a release.
var version string

// Version is this program's release, or else the commit that it was built from.
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if version != "" || !ok {
		return cmp.Or(version, "unknown")
	}
	const module = "github.com/exp/exp"
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	if commit := settings["vcs.revision"]; commit != "" && info.Main.Path == module {
		if settings["vcs.modified"] == "true" {
			return fmt.Sprintf("%.12s-dirty", commit)
		}
		return fmt.Sprintf("%.12s", commit)
	}
	for _, m := range append(info.Deps, &info.Main) {
		if m.Path == module && m.Replace == nil && strings.HasPrefix(m.Version, "v") {
			return m.Version
		}
	}
	return "unknown"
}

// Kind names the sort of run. What its report holds follows from its [Questions].
type Kind string

// The kinds of run.
const (
	Experiment Kind = "experiment"
	// Audit scores stored outputs, with an arm for each stage of a pipeline.
	Audit Kind = "audit"
	// Suite checks golden cases, with an arm for each target.
	Suite Kind = "suite"
	// Calibration judges stored outputs several times, with an arm for each rubric.
	Calibration Kind = "calibration"
	// Table is a comparison of scores made elsewhere. It has no archive.
	Table Kind = "table"
)

// A Manifest says what a run set out to do, and with what.
type Manifest struct {
	Format int `json:"format"`
	// Version is that of the exp that began the run. Older archives lack it.
	Version string `json:"exp_version,omitempty"`
	// ID is "<date>/<name>-<time>", the archive's path in the results folder.
	ID string `json:"id"`
	// Token is unique across projects; the cache notes it beside what the run paid for.
	Token   string    `json:"token"`
	Name    string    `json:"name"`
	Label   string    `json:"label,omitempty"`
	Kind    Kind      `json:"kind"`
	Started time.Time `json:"started"`
	Command []string  `json:"command,omitempty"`
	Git     *Git      `json:"git,omitempty"`
	Dataset Dataset   `json:"dataset"`
	Seed    uint64    `json:"seed"`
	Repeats int       `json:"repeats"`
	// Below is the threshold that selects episodes, as scored by the [Manifest.Selector].
	Below *float64 `json:"below,omitempty"`
	// BelowOn is the dimension that it is held against, if that is not the overall score.
	BelowOn string `json:"below_on,omitempty"`
	// Selected is how many episodes were chosen, and Episodes how many of them go
	// through the arms: fewer if the run stops early, and nil until they are chosen.
	Selected int  `json:"selected"`
	Episodes *int `json:"episodes"`
	// Alpha is the error rate of the current look, in a run that may stop early.
	Alpha  float64  `json:"alpha,omitempty"`
	By     []string `json:"by,omitempty"`
	Margin float64  `json:"margin,omitempty"`
	Gates  []Gate   `json:"gates,omitempty"`
	// Baseline is the id of the run that no-regression gates compare with.
	Baseline string `json:"baseline,omitempty"`

	// Search is set where arm B's prompt is searched for.
	Search *Search `json:"search,omitempty"`

	Questions Questions `json:"questions,omitzero"`
	Arms      []Arm     `json:"arms"`
	// Contrasts are the pairs of arms to compare.
	Contrasts []Contrast       `json:"contrasts,omitempty"`
	Models    map[string]Model `json:"models,omitempty"`
	// Inputs holds the text of each prompt, rubric and source file, by name.
	Inputs map[string]string `json:"inputs,omitempty"`
	Paths  Paths             `json:"paths,omitempty"`
	// Unrecorded is what the run spent, in US dollars, on calls that its journal lacks:
	// those of trials that were redone, or in flight at a kill.
	Unrecorded float64 `json:"unrecorded_usd,omitempty"`
	// Notices go into every report of the run.
	Notices []string `json:"notices,omitempty"`
	// Options is what the runner needs to resume.
	Options json.RawMessage `json:"options,omitempty"`
}

// Paths has the path from the project's root of each dataset or prompt that a run named otherwise.
// As a type of its own, it is kept whole by [OpenBrief].
type Paths map[string]string

// Questions are what a run's planner wants its report to answer.
type Questions struct {
	// Control means that the main contrast's A is only there to be compared with, so no gate or alert is about it.
	Control bool `json:"control,omitempty"`
	// Findings asks how each arm does by itself, and what to fix first. No contrast then leads the report.
	Findings bool `json:"findings,omitempty"`
	// Cases asks which episodes pass their checks.
	Cases bool `json:"cases,omitempty"`
	// Consistency asks how far repeated scores agree.
	Consistency bool `json:"consistency,omitempty"`
	// Imported means that the scores were made elsewhere, so there are no trials or costs to account for.
	Imported bool `json:"imported,omitempty"`
}

// Questions are those that a run of this kind asks unless its manifest has its own.
func (k Kind) Questions() Questions {
	return Questions{Control: k == Experiment, Findings: k == Audit, Cases: k == Suite, Consistency: k == Calibration, Imported: k == Table}
}

// aboutEachArm reports whether the arms matter each for itself, not only as sides of a comparison.
func (q Questions) aboutEachArm() bool { return q.Findings || q.Cases }

// upgrade fills in what older manifests lack.
func (m *Manifest) upgrade() {
	m.Questions = cmp.Or(m.Questions, m.Kind.Questions())
	if arm := m.Arm(selectPhase); arm != nil && m.Below != nil {
		arm.Phase = cmp.Or(arm.Phase, selectPhase)
	}
}

// Git is the state of the repository that a run started in.
type Git struct {
	Commit string `json:"commit"`
	Dirty  bool   `json:"dirty"`
}

// A Dataset identifies a run's input.
type Dataset struct {
	Name     string `json:"name"`
	Hash     string `json:"hash,omitempty"`
	Episodes int    `json:"episodes"`
	// Numbered marks a dataset without ids, whose episodes go by their row numbers.
	Numbered bool `json:"numbered,omitempty"`
}

// A Model is what a role was bound to.
type Model struct {
	Provider    string   `json:"provider"`
	Name        string   `json:"name"`
	Temperature *float64 `json:"temperature,omitempty"`
	Effort      string   `json:"effort,omitempty"`
	MaxTokens   int      `json:"max_tokens,omitempty"`
}

func (m Model) String() string { return m.Provider + ":" + m.Name }

// selectPhase is the phase whose one arm is held against [Manifest.Below].
const selectPhase = "select"

// An Arm is one way to get an output from an episode, and how it is scored.
type Arm struct {
	Name  string `json:"name"`
	Label string `json:"label,omitempty"`
	// Phase names the part of the run that the arm belongs to. It is empty for the
	// verdict's. Scores of any other phase only choose, and are never compared: an
	// episode picked for a low score tends to score higher the next time, whatever is done to it.
	Phase string `json:"phase,omitempty"`
	// Stage is set where a change is carried through several stages. After then names the arm of the stage before.
	Stage string `json:"stage,omitempty"`
	After string `json:"after,omitempty"`
	// Roles are those that the arm calls to make its output.
	Roles   []string `json:"roles,omitempty"`
	Scorers []Scorer `json:"scorers"`
	// Dropped is set once a run that stops early has given the arm up.
	Dropped *Dropped `json:"dropped,omitempty"`
}

// A Contrast asks how arm B differs from arm A.
type Contrast struct {
	A string `json:"a"`
	B string `json:"b"`
	// Stage is that of both arms, if they have one.
	Stage string `json:"stage,omitempty"`
}

// A Scorer describes the source of some scores.
type Scorer struct {
	Name string `json:"name"`
	// Fingerprint covers all that decides a score: model, settings, prompt and rubric.
	Fingerprint string `json:"fingerprint"`
	// Kinds has the fingerprint of each kind of check that a suite uses, and under "" that of what all its cases share.
	Kinds map[string]string `json:"kinds,omitempty"`
	// Scripts names, for each kind that is a script's file, a check that runs it.
	Scripts map[string]string `json:"scripts,omitempty"`
	// Former is the fingerprint of the same checks in an archive without Kinds.
	Former string   `json:"former,omitempty"`
	Roles  []string `json:"roles,omitempty"`
	// Context lists the fields of an episode that its model is shown.
	Context []string `json:"context,omitempty"`
	// Relative marks a pairwise judge: its scores are shares of a win over the other arm.
	Relative   bool        `json:"relative,omitempty"`
	Dimensions []Dimension `json:"dimensions"`
}

// Arm returns the named arm, or nil.
func (m *Manifest) Arm(name string) *Arm {
	i := slices.IndexFunc(m.Arms, func(a Arm) bool { return a.Name == name })
	if i < 0 {
		return nil
	}
	return &m.Arms[i]
}

// VerdictArms lists the arms that belong to no choosing phase.
func (m *Manifest) VerdictArms() []Arm {
	return slices.DeleteFunc(slices.Clone(m.Arms), func(a Arm) bool { return a.Phase != "" })
}

// Selector returns the arm whose scores selected the episodes, or nil.
func (m *Manifest) Selector() *Arm {
	i := slices.IndexFunc(m.Arms, func(a Arm) bool { return a.Phase == selectPhase })
	if i < 0 {
		return nil
	}
	return &m.Arms[i]
}

// MainContrast returns the first of the contrasts, if there are any.
func (m *Manifest) MainContrast() (Contrast, bool) {
	if len(m.Contrasts) == 0 {
		return Contrast{}, false
	}
	return m.Contrasts[0], true
}

// isCandidate reports whether gates and alerts are about an arm: one of the verdict, and not its control.
func (m *Manifest) isCandidate(arm *Arm) bool {
	main, ok := m.MainContrast()
	isControl := ok && m.Questions.Control && main.A == arm.Name
	return arm.Phase == "" && !isControl && !m.OnTheWay(arm.Name)
}

// Primary is the scorer that gives the overall score, or else the first.
func (a *Arm) Primary() Scorer {
	var primary Scorer
	for i, s := range a.Scorers {
		if i == 0 || s.Lead().Name == Overall {
			primary = s
		}
	}
	return primary
}

// options gives the overall score an error rate of its own; the others share one.
func (m *Manifest) options(d Dimension, others int) stats.Options {
	return stats.Options{Step: d.Step, Seed: m.Seed, Alpha: m.Alpha, Family: d.Family(others)}
}

// Lead is the dimension that speaks for the scorer: the overall score, or else the first.
func (s Scorer) Lead() Dimension {
	if len(s.Dimensions) == 0 {
		return Dimension{}
	}
	return s.Dimensions[max(slices.IndexFunc(s.Dimensions, func(d Dimension) bool { return d.Name == Overall }), 0)]
}

// like reports whether the scores of two scorers may be subtracted.
func (s *Scorer) like(other *Scorer) bool {
	return s.Fingerprint == other.Fingerprint || s.checksAlike(other)
}

// checksAlike reports whether two suites agree on each kind of check that both use.
func (s *Scorer) checksAlike(other *Scorer) bool {
	switch {
	case s.Kinds == nil:
		return other.Former != "" && other.Former == s.Fingerprint
	case other.Kinds == nil:
		return other.checksAlike(s)
	}
	for kind, fingerprint := range s.Kinds {
		if theirs, ok := other.Kinds[kind]; ok && theirs != fingerprint {
			return false
		}
	}
	return true
}

// dependent reports that the arm's trials are done together with another arm's.
func (a Arm) dependent() bool { return a.After != "" || a.Primary().Relative }

// OnTheWay reports that an arm's outputs only feed a later stage, which gives the verdict.
func (m *Manifest) OnTheWay(arm string) bool { return onTheWay(m.Arms, arm) }

func onTheWay(arms []Arm, name string) bool {
	return slices.ContainsFunc(arms, func(a Arm) bool { return a.After == name })
}

func (a Arm) gives(dimension string) bool {
	return slices.ContainsFunc(a.Scorers, func(s Scorer) bool {
		return slices.ContainsFunc(s.Dimensions, func(d Dimension) bool { return d.Name == dimension })
	})
}

// family counts the contrasts that share an error rate with one: the last stage's, or all the others.
func (m *Manifest) family(of Contrast) (n int) {
	feeds := map[string]bool{}
	for _, a := range m.Arms {
		feeds[a.After] = true
	}
	for _, c := range m.Contrasts {
		if feeds[c.B] == feeds[of.B] {
			n++
		}
	}
	return n
}
