package results

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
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
	t.compareAll(r)
	r.Improved = m.Search
	var paid meter
	for _, arm := range m.Arms {
		summary := t.summarise(t.arms[arm.Name], &paid)
		if m.Episodes == nil || summary.Unfinished > 0 {
			r.Status = Incomplete
		}
		r.Arms = append(r.Arms, summary)
	}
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
	for _, c := range all {
		switch {
		case c.Contrast == main && !m.Questions.Findings:
			r.Comparison = c
		case !m.OnTheWay(c.Contrast.B):
			r.More = append(r.More, c)
		}
	}
	for arm := t.arms[main.B]; arm != nil && arm.Stage != ""; arm = t.arms[arm.After] {
		if i := slices.IndexFunc(all, func(c *Comparison) bool { return c.Contrast.B == arm.Name }); i >= 0 {
			r.Stages = slices.Insert(r.Stages, 0, StageResult{arm.Stage, all[i]})
		}
	}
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

// A Scorecard is what one scorer made of one text. It says nothing of other texts, so it has no interval.
type Scorecard struct {
	Episode string `json:"episode"`
	Stage   string `json:"stage,omitempty"`
	Scorer  string `json:"scorer"`
	// Marks has the scorer's lead first, and each item after the dimension that it is part of.
	Marks []Mark `json:"marks"`
}

// A Mark is a text's score on one dimension, averaged over the judgings.
type Mark struct {
	Dimension
	Value float64 `json:"value"`
	// Level is set for what a rubric's judge gives a level, out of TopLevel.
	Level    *float64 `json:"level,omitempty"`
	TopLevel float64  `json:"top_level,omitempty"`
	// Judgings holds the value of each, if there were several.
	Judgings []float64 `json:"judgings,omitempty"`
	// The evidence is that of the judging nearest to Value and, in a list, of its worst item.
	Item          int    `json:"item,omitempty"`
	Reason        string `json:"reason,omitempty"`
	Quote         string `json:"quote,omitempty"`
	QuoteNotFound bool   `json:"quote_not_found,omitempty"`
}

// Scorecard sums up the scorer's own among the scorings of one text, and reports whether they hold its lead score.
func (s Scorer) Scorecard(episode string, scorings ...Scoring) (Scorecard, bool) {
	card, lead := Scorecard{Episode: episode, Scorer: s.Name}, s.Lead()
	for _, d := range s.Dimensions {
		m, ok := s.mark(d, scorings)
		if !ok {
			continue
		}
		isWhole := d == lead || slices.ContainsFunc(s.Dimensions, func(item Dimension) bool { return item.Parent == d.Name })
		if lead.Name == Overall && !isWhole && d.Step > 0 {
			m.Level, m.TopLevel = new(math.Round(100*m.Value/d.Step)/100), math.Round(d.Max/d.Step)
		}
		if d == lead {
			card.Marks = slices.Insert(card.Marks, 0, m)
		} else {
			card.Marks = append(card.Marks, m)
		}
	}
	return card, len(card.Marks) > 0 && card.Total().Dimension == lead
}

func (s Scorer) mark(d Dimension, scorings []Scoring) (Mark, bool) {
	var judgings []float64
	var worst []Score
	for _, scoring := range scorings {
		items := slices.DeleteFunc(slices.Clone(scoring.Scores), func(item Score) bool { return item.Dimension != d.Name })
		if scoring.Scorer == s.Name && len(items) > 0 {
			judgings = append(judgings, average(each(items, func(item Score) float64 { return item.Value })))
			worst = append(worst, slices.MaxFunc(items, func(x, y Score) int { return cmp.Compare(d.Shortfall(x.Value), d.Shortfall(y.Value)) }))
		}
	}
	if len(judgings) == 0 {
		return Mark{}, false
	}
	value := average(judgings)
	off := each(judgings, func(v float64) float64 { return math.Abs(v - value) })
	e := worst[slices.Index(off, slices.Min(off))]
	if len(judgings) == 1 {
		judgings = nil
	}
	return Mark{Dimension: d, Value: value, Judgings: judgings, Item: e.Item, Reason: e.Reason, Quote: e.Quote, QuoteNotFound: e.QuoteNotFound}, true
}

// Total is the mark that speaks for the card.
func (c Scorecard) Total() Mark { return c.Marks[0] }

// Parts lists the marks that make up the total, without their items.
func (c Scorecard) Parts() []Mark {
	return slices.DeleteFunc(slices.Clone(c.Marks[1:]), func(m Mark) bool { return m.Parent != "" })
}

// Weakest names up to three items that are lowest on their scales, with their points. Among equals, the most points lost come first.
func (c Scorecard) Weakest() string {
	const most = 3
	weak := slices.DeleteFunc(slices.Clone(c.Marks), func(m Mark) bool { return m.Level == nil || m.Lost() <= 0 })
	slices.SortStableFunc(weak, func(x, y Mark) int { return cmp.Or(cmp.Compare(y.Lost(), x.Lost()), cmp.Compare(y.Max, x.Max)) })
	return strings.Join(each(weak[:min(most, len(weak))], func(m Mark) string { return m.Name + " " + m.Points() }), ", ")
}

// Lost is the share of its scale by which the mark falls short.
func (m Mark) Lost() float64 { return math.Round(1e6*m.Shortfall(m.Value)) / 1e6 }

// Points spells the mark as "18 / 30", or as a plain number where the top of its scale is no target.
func (m Mark) Points() string {
	if !m.Bounded() || m.Better != Higher {
		return Figure(m.Value)
	}
	return fmt.Sprintf("%s / %s", Figure(m.Value), Figure(m.Max))
}

// Figure spells a score with up to two decimals, or three digits if it is small.
func Figure(v float64) string {
	if math.Abs(v) < 0.1 {
		return strconv.FormatFloat(v, 'g', 3, 64)
	}
	return strconv.FormatFloat(math.Round(100*v)/100, 'f', -1, 64)
}

// Scorecards has a card for each of the trace's scorers that has scored it.
func (t Trace) Scorecards() []Scorecard {
	return t.Archive.Manifest.Arms[0].scorecards(t.Episode, "", t.Scorings)
}

func (a Arm) scorecards(episode, stage string, scorings []Scoring) (cards []Scorecard) {
	for _, s := range a.Scorers {
		if card, _ := s.Scorecard(episode, scorings...); len(card.Marks) > 0 {
			card.Stage = stage
			cards = append(cards, card)
		}
	}
	return cards
}

// addScorecards makes the report on an audit of one episode a report on that episode.
func (a *Archive) addScorecards(r *Report) {
	if m := &a.Manifest; !m.Questions.Findings || m.Episodes == nil || *m.Episodes != 1 {
		return
	}
	var trials []*Trial
	for t, err := range a.LatestTrials(nil) {
		if err != nil {
			r.Warnings = append(r.Warnings, "The judge's reasons could not be read: "+err.Error())
			return
		}
		trials = append(trials, t)
	}
	slices.SortStableFunc(trials, func(x, y *Trial) int { return cmp.Compare(x.Repeat, y.Repeat) })
	for _, arm := range a.Manifest.Arms {
		var episode string
		var scorings []Scoring
		for _, t := range trials {
			if t.Arm == arm.Name && t.Unfinished == "" {
				episode, scorings = t.Episode, append(scorings, t.Scorings...)
			}
		}
		r.Scorecards = append(r.Scorecards, arm.scorecards(episode, arm.Name, scorings)...)
	}
	r.Findings = nil
}
