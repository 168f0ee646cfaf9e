package results

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/exp/exp/results/internal/names"
)

// Status says whether a run has done all that it planned.
type Status string

// The states of a run.
const (
	Complete   Status = "complete"
	Incomplete Status = "incomplete"
	Running    Status = "running"
	// Damaged is a run that was complete, and whose journal has lost trials since.
	Damaged Status = "damaged"
)

// A Report is what a run found. Every output format is made from it.
type Report struct {
	Format  int       `json:"format"`
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Label   string    `json:"label,omitempty"`
	Kind    Kind      `json:"kind"`
	Status  Status    `json:"status"`
	Started time.Time `json:"started,omitzero"`
	Dataset Dataset   `json:"dataset"`
	// Questions are the manifest's.
	Questions Questions `json:"-"`
	// Names are for the rows that people read. JSON has whole ids.
	Names *names.Book `json:"-"`
	// Stopped says why an incomplete run ended, or what a damaged one has lost.
	Stopped    string     `json:"stopped,omitempty"`
	OverBudget bool       `json:"over_budget,omitempty"`
	Selection  *Selection `json:"selection,omitempty"`
	Stopping   *Stopping  `json:"early_stopping,omitempty"`

	// Comparison is the run's main contrast or, among many arms, that of the pick; More holds any others, and all of an audit's.
	*Comparison
	More []*Comparison `json:"more_comparisons,omitempty"`
	// Ranking is set for more than two arms, the best first. Pick is the first or,
	// with a margin, the cheapest that is shown to be within it.
	Ranking []Standing `json:"ranking,omitempty"`
	Pick    string     `json:"pick,omitempty"`
	// Improved is set where arm B's prompt was searched for.
	Improved *Search `json:"improved,omitempty"`
	// Stages follows a change through the pipeline. The last one is the main contrast.
	Stages []StageResult `json:"stages,omitempty"`
	// Consistency is set in a calibration.
	Consistency *Consistency `json:"consistency,omitempty"`

	// Cases is set in a suite.
	Cases *Cases `json:"cases,omitempty"`

	Gates []GateResult `json:"gates,omitempty"`
	// Scorecards take the place of findings in an audit of one episode, with one for each stage and scorer.
	Scorecards []Scorecard `json:"scorecards,omitempty"`
	// Findings ranks what to fix first, in an audit.
	Findings []Weakness `json:"findings,omitempty"`

	Arms   []ArmSummary `json:"arms"`
	Models []RoleModel  `json:"models,omitempty"`
	// Usage is what this run paid for.
	Usage    Usage    `json:"usage"`
	Savings  Savings  `json:"saved,omitzero"`
	Warnings []string `json:"warnings"`
	// Archive is the run's folder, where it is now.
	Archive string `json:"archive,omitempty"`
}

// A StageResult is the comparison at one stage. Those before the last share one error rate.
type StageResult struct {
	Name string `json:"name"`
	*Comparison
}

// A RoleModel is the model that a role asked for, and those that answered.
type RoleModel struct {
	Role   string   `json:"role"`
	Model  string   `json:"model"`
	Served []string `json:"served,omitempty"`
}

// Offline reports whether a stand-in filled the role.
func (m RoleModel) Offline() bool { return strings.HasPrefix(m.Model, "offline:") }

// A Selection tells how a threshold picked the episodes.
type Selection struct {
	Below float64 `json:"below"`
	// On is the dimension, if it is not the overall score.
	On       string `json:"on,omitempty"`
	Scored   int    `json:"scored"`
	Selected int    `json:"selected"`
	// Lowest, Median and Highest describe the scores seen.
	Lowest  float64 `json:"lowest"`
	Median  float64 `json:"median"`
	Highest float64 `json:"highest"`
}

// Stopping tells how far a run that was allowed to stop early went.
type Stopping struct {
	Planned  int  `json:"planned"`
	Episodes int  `json:"episodes"`
	Stopped  bool `json:"stopped"`
	// Alpha is the error rate that this look's intervals have.
	Alpha float64 `json:"alpha"`
}

// Report summarises the trials so far.
func (t *Tally) Report() *Report {
	m := t.Manifest
	r := &Report{Format: Format, ID: m.ID, Name: m.Name, Label: m.Label, Kind: m.Kind, Started: m.Started, Dataset: m.Dataset, Questions: m.Questions, Status: Complete}
	if m.Questions.Imported { // any other run's are in its archive
		r.Names = names.New(t.untitled)
	}
	r.Improved = m.Search
	var paid meter
	for _, arm := range m.Arms {
		summary := t.summarise(t.arms[arm.Name], &paid)
		if m.Episodes == nil || summary.Unfinished > 0 {
			r.Status = Incomplete
		}
		r.Arms = append(r.Arms, summary)
	}
	t.compareAll(r)
	paid.estimate(m.Unrecorded)
	r.Usage = paid.usage()
	if r.Usage.Calls == 0 && len(r.Unpriced()) > 0 {
		r.Usage.Cost = nil
	}
	r.Consistency = t.consistency()
	for _, role := range slices.Sorted(maps.Keys(m.Models)) {
		r.Models = append(r.Models, RoleModel{role, m.Models[role].String(), t.servedBy(role)})
	}
	if m.Below != nil {
		r.Selection = t.selection()
	}
	if m.Alpha > 0 && m.Episodes != nil {
		// A run that was killed between two looks has only paused.
		if *m.Episodes < m.Selected && (len(m.Gates) > 0 || !r.Settled()) {
			r.Status = Incomplete
		}
		r.Stopping = &Stopping{m.Selected, *m.Episodes, r.Status == Complete && *m.Episodes < m.Selected, m.Alpha}
	}
	r.Savings = t.savings(r)
	if m.Questions.Findings {
		r.Findings = t.findings(r.Arms)
	}
	r.Cases = t.cases(r.Arms)
	r.Gates = t.gates(r)
	r.Warnings = append(append([]string{}, m.Notices...), r.warnings()...)
	return r
}

// compareAll fills in the comparisons, the ranking and the stages.
func (t *Tally) compareAll(r *Report) {
	m := t.Manifest
	var all []*Comparison
	for _, c := range m.Contrasts {
		all = append(all, t.compare(c))
	}
	t.rank(r, all)
	main, _ := m.MainContrast()
	if r.Ranking != nil && !m.Questions.Cases {
		main.B = r.favourite()
	}
	byArm := map[string]*Comparison{}
	for _, c := range all {
		byArm[c.Contrast.B] = cmp.Or(byArm[c.Contrast.B], c)
		switch {
		case c.Contrast == main && !m.Questions.Findings:
			r.Comparison = c
		case !m.OnTheWay(c.Contrast.B):
			r.More = append(r.More, c)
		}
	}
	r.Stages = m.stagesTo(main.B, byArm)
}

// stagesTo lists, in order, the comparisons of the stages that end in an arm.
func (m *Manifest) stagesTo(last string, byArm map[string]*Comparison) (stages []StageResult) {
	for arm := m.Arm(last); arm != nil && arm.Stage != ""; arm = m.Arm(arm.After) {
		if c := byArm[arm.Name]; c != nil {
			stages = slices.Insert(stages, 0, StageResult{arm.Stage, c})
		}
	}
	return stages
}

func (t *Tally) selection() *Selection {
	s := &Selection{Below: *t.Manifest.Below, On: t.Manifest.BelowOn, Selected: t.Manifest.Selected}
	arm := t.arms[t.Manifest.Selector().Name]
	if scores := values(arm.byEpisode(), arm.column(cmp.Or(s.On, Overall))); len(scores) > 0 {
		s.Scored, s.Median = len(scores), Round(median(scores))
		s.Lowest, s.Highest = Round(slices.Min(scores)), Round(slices.Max(scores))
	}
	return s
}

// Arm returns the named arm's summary, or the zero one.
func (r *Report) Arm(name string) ArmSummary {
	if i := slices.IndexFunc(r.Arms, func(a ArmSummary) bool { return a.Name == name }); i >= 0 {
		return r.Arms[i]
	}
	return ArmSummary{}
}

// Making lists an arm and those of the stages that led to its outputs.
func (r *Report) Making(name string) (arms []ArmSummary) {
	for arm := r.Arm(name); arm.Name != ""; arm = r.Arm(arm.After) {
		arms = append(arms, arm)
	}
	return arms
}

// CostPerThousand is that of making 1,000 of an arm's outputs through all stages, in US dollars, and nil when unknown.
func (r *Report) CostPerThousand(name string) *float64 {
	var total float64
	for _, arm := range r.Making(name) {
		made := arm.Planned - arm.Unfinished
		if arm.Usage.Cost == nil || made == 0 || r.Questions.Imported {
			return nil
		}
		total += 1000 * *arm.Usage.Cost / float64(made)
	}
	return new(Round(total))
}

// ModelOf names the model that a role asked for, and is empty if the run has no such role.
func (r *Report) ModelOf(role string) string {
	if i := slices.IndexFunc(r.Models, func(m RoleModel) bool { return m.Role == role }); i >= 0 {
		return r.Models[i].Model
	}
	return ""
}

// Unpriced names the arms that spend by themselves, such as commands.
func (r *Report) Unpriced() (arms []string) {
	for _, a := range r.Arms {
		if a.Usage.Calls == 0 && a.Usage.Cost == nil {
			arms = append(arms, a.Name)
		}
	}
	return arms
}

// Comparisons lists all of the report's comparisons, the main one first.
func (r *Report) Comparisons() []*Comparison {
	if r.Comparison == nil {
		return r.More
	}
	return append([]*Comparison{r.Comparison}, r.More...)
}

// Answered reports whether the run finished with scores to go by. A run that
// finished with an arm wholly failed or unscored has answered nothing.
func (r *Report) Answered() bool {
	return r.Status == Complete && !r.Cases.NoneTested() &&
		!slices.ContainsFunc(r.Arms, func(a ArmSummary) bool { return a.Planned > 0 && a.Scored == 0 && !r.Cases.Spares(a.Name) })
}

// Settled reports whether there are comparisons, and each is answered well enough to stop paying.
func (r *Report) Settled() bool {
	if r.Ranking != nil {
		return r.chosen()
	}
	all := r.Comparisons()
	return len(all) > 0 && !slices.ContainsFunc(all, func(c *Comparison) bool { return !c.Settled() })
}

// Changes yields each episode's score on both sides of a contrast, for each
// dimension that the very same scorer gave in both arms.
func (t *Tally) Changes(c Contrast) iter.Seq2[Dimension, []Change] {
	return func(yield func(Dimension, []Change) bool) {
		a, b := t.arms[c.A], t.arms[c.B]
		if a == nil || b == nil {
			return
		}
		pairs := pairUp(a.byEpisode(), b.byEpisode())
		for _, m := range shared(a, b) {
			if !yield(m.Dimension, m.changes(pairs, asSeen)) {
				return
			}
		}
	}
}

// OverallChanges is [Tally.Changes] for the overall score alone.
func (t *Tally) OverallChanges(c Contrast) []Change {
	for dimension, changes := range t.Changes(c) {
		if dimension.Name == Overall {
			return changes
		}
	}
	return nil
}
