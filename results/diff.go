package results

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/exp/exp/results/internal/names"
)

// A Difference is how one run differs from another, arm by arm. In each
// comparison A is the first run and B the second.
type Difference struct {
	// ID is "<first id>..<second id>".
	ID string `json:"id"`
	// Status is complete only if both runs are.
	Status Status `json:"status"`
	Before Side   `json:"before"`
	After  Side   `json:"after"`
	// Where has the conditions that the compared episodes meet.
	Where []string `json:"where,omitempty"`
	// ArmDiff is the main one of Arms: an experiment's candidate, or else the first.
	*ArmDiff
	// Arms have overall intervals that hold all at once, and so do all their dimensions.
	Arms []*ArmDiff `json:"arms"`
	// Stages follows the main arm through a pipeline. The last one is that arm.
	Stages []StageResult `json:"stages,omitempty"`
	Edits  []Edit        `json:"changes"`
	// Usage is what comparing cost: nothing. Each side has its own.
	Usage    Usage    `json:"usage"`
	Warnings []string `json:"warnings"`
	// Names are as in a [Report].
	Names *names.Book `json:"-"`
}

// A Side is one of the two runs.
type Side struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Kind   Kind   `json:"kind"`
	Status Status `json:"status"`
	// Date is when the outputs were made.
	Date    time.Time `json:"date"`
	Dataset Dataset   `json:"dataset"`
	Usage   Usage     `json:"usage"`
}

// A Method is the way that two sets of scores are compared.
type Method string

// Runs are paired where they have the same episodes.
const (
	Paired    Method = "paired"
	TwoSample Method = "two-sample"
)

// An ArmDiff compares an arm that both runs have. With [TwoSample], Pairs is 0
// and each delta's N counts the episodes of both runs.
type ArmDiff struct {
	Arm    string `json:"arm"`
	Label  string `json:"label,omitempty"`
	Method Method `json:"method"`
	// NBefore and NAfter count the episodes behind the overall delta.
	NBefore int `json:"n_before"`
	NAfter  int `json:"n_after"`
	// NewFailures counts the cases of a suite that fail and that the first run lacks.
	NewFailures int `json:"new_failures,omitempty"`
	// JudgeChanged reports that other models answered under the judge's name in the second run.
	JudgeChanged bool `json:"judge_changed,omitempty"`
	*Comparison

	cases *caseMoves // of a suite whose runs can be paired
}

// A run is one side of a diff, with all that is read of it.
type run struct {
	*Archive
	tally  *Tally
	report *Report
}

func newRun(a *Archive, t *Tally) run {
	r := t.Report()
	if !a.Small() {
		return run{a, t, r}
	}
	if ended, err := a.summary(); err == nil { // as it was, to make the tally
		r.Status, r.Usage, r.Models = ended.Status, ended.Usage, ended.Models
	}
	return run{a, t, r}
}

// Diff compares two archives. It refuses runs that share no arm, that different
// judges scored, or that --below selected from different episodes.
func Diff(before, after *Archive) (*Difference, error) { return DiffOptions{}.Diff(before, after) }

// BeforeAfter is the contrast of every comparison in a [Difference].
var BeforeAfter = Contrast{A: "before", B: "after"}

// DiffOptions ask more of a diff.
type DiffOptions struct {
	// Where is for the report to say. Before and After have applied it.
	Where, By []string
	// Before and After hold the episodes that count, by id, with their values of By. Nil is all.
	Before, After map[string]map[string]string
	Margin        float64
}

// Diff is [Diff] with the options.
func (o DiffOptions) Diff(before, after *Archive) (*Difference, error) {
	before, after = before.qualified(), after.qualified()
	t := NewTally(&after.Manifest)
	if err := after.addSide(t); err != nil {
		return nil, err
	}
	d, err := diffTally(before, after, t, o)
	if err == nil && !before.Manifest.Dataset.Numbered && !after.Manifest.Dataset.Numbered { // a row's number may be another episode's in the other run
		d.Names = namesIn(before, after)
	}
	return d, err
}

const conversationPrefix = "conversation "

// addSide tallies one side of a diff. Traces come with their later scores, and
// those of a conversation, being related, are repeats of one episode.
func (a *Archive) addSide(t *Tally) error {
	if a.Manifest.Kind != Traces {
		return a.addTrials(t)
	}
	turns := map[string]int{}
	return a.eachTrace(func(trace *Trial) error {
		if trace.Conversation != "" {
			trace.Episode = conversationPrefix + trace.Conversation
			turns[trace.Episode]++
			trace.Repeat = turns[trace.Episode]
		}
		for _, s := range trace.Scorings {
			for i, score := range s.Scores {
				if name := s.Scorer + "." + score.Dimension; t.arms[TraceArm].column(name) >= 0 {
					s.Scores[i].Dimension = name
				}
			}
		}
		return t.Add(trace)
	})
}

// qualified puts a monitor's name before each of its dimensions that an earlier one has too, such as overall.
func (a *Archive) qualified() *Archive {
	if a.Manifest.Kind != Traces || a.Manifest.Arm(TraceArm) == nil {
		return a
	}
	named, arm, taken := *a, *a.Manifest.Arm(TraceArm), map[string]bool{}
	arm.Scorers = slices.Clone(arm.Scorers)
	for i, s := range arm.Scorers {
		arm.Scorers[i].Dimensions = slices.Clone(s.Dimensions)
		for j, d := range s.Dimensions {
			if taken[d.Name] {
				arm.Scorers[i].Dimensions[j].Name = s.Name + "." + d.Name
			}
			taken[d.Name] = true
		}
	}
	named.Manifest.Arms = []Arm{arm}
	return &named
}

// diffTally is [Diff] for a second run whose tally is at hand. Of that run's
// archive it reads only the manifest and the episodes.
func diffTally(before, after *Archive, t *Tally, o DiffOptions) (*Difference, error) {
	arms, err := SharedArms(before, after)
	if err != nil {
		return nil, err
	}
	before = before.namedAs(after)
	baseline := NewTally(&before.Manifest)
	if err := before.addSide(baseline); err != nil {
		return nil, err
	}
	if err := errors.Join(before.checkWhole(baseline), after.checkWhole(t)); err != nil {
		return nil, err
	}
	a, b := newRun(before, baseline), newRun(after, t)
	baseline.keep(o.Before)
	t.keep(o.After)
	same, err := sameEpisodes(a.Archive, b.Archive)
	if err != nil {
		return nil, err
	}
	for _, id := range baseline.conversations() { // one that went on past midnight is in both
		same[id] = id
	}
	d := &Difference{
		ID: a.Manifest.ID + ".." + b.Manifest.ID, Status: Complete, Before: a.side(), After: b.side(),
		Where: o.Where, Edits: edits(a, b), Usage: UsageOf(nil), Warnings: []string{},
	}
	if a.report.Status != Complete || b.report.Status != Complete {
		d.Status = Incomplete
	}
	w := (*warnings)(&d.Warnings)
	main, _ := b.Manifest.MainContrast()
	byArm := map[string]*Comparison{}
	for _, name := range arms {
		arm, err := diffArm(a, b, o, name, overlapOf(a, b, name, same), len(arms), w)
		if err != nil {
			return nil, err
		}
		d.Arms, byArm[name] = append(d.Arms, arm), arm.Comparison
		if d.ArmDiff == nil || name == main.B {
			d.ArmDiff = arm
		}
	}
	d.Stages = b.Manifest.stagesTo(d.Arm, byArm)
	w.runs(a, b, arms)
	if a.Manifest.Kind == Traces && b.Manifest.Kind == Traces {
		w.add("These are two stretches of traffic, so a difference may be the users'. To compare versions side by side: exp trend traces --by TAG")
	}
	return d, nil
}

func (t *Tally) conversations() []string {
	if t.Manifest.Kind != Traces {
		return nil
	}
	return slices.DeleteFunc(t.EpisodeIDs([]string{TraceArm}), func(id string) bool { return !strings.HasPrefix(id, conversationPrefix) })
}

// keep narrows a tally to some episodes and gives them new groups. With nil it does nothing.
func (t *Tally) keep(groups map[string]map[string]string) {
	if groups == nil {
		return
	}
	t.groups = groups
	for _, arm := range t.arms {
		maps.DeleteFunc(arm.rows, func(k Key, _ *row) bool { return groups[k.Episode] == nil })
		arm.episodes = nil
	}
}

func (r run) side() Side {
	m := &r.Manifest
	return Side{m.ID, m.Name, m.Kind, r.report.Status, r.Source().Started, m.Dataset, r.report.Usage}
}

// diffArm makes one of several comparisons that share an error rate.
func diffArm(a, b run, opts DiffOptions, name string, o overlap, several int, w *warnings) (*ArmDiff, error) {
	x, y := a.tally.arms[name], b.tally.arms[name]
	d := &ArmDiff{Arm: name, Label: y.Label, Method: o.method(a, b)}
	if d.Method == TwoSample && (a.selected() || b.selected()) {
		return nil, errors.New("the runs share no episode, and --below chose a run's episodes for their low scores, so their means cannot be compared\n" +
			"to compare all episodes, run both datasets without --below")
	}
	d.JudgeChanged = servedOtherwise(a.report, b.report, y.Primary().Roles)
	pairs, measures := o.pairs, shared(x, y)
	if d.Method == TwoSample {
		pairs = o.apart(b.Source().Started.Before(a.Source().Started))
		for i := range measures {
			measures[i].apart = true
		}
	}
	d.Comparison = opts.comparator(a, b, pairs, d.Method).comparePairs(BeforeAfter, pairs, measures, several)
	d.NBefore, d.NAfter = d.Pairs, d.Pairs
	if d.Method == TwoSample && d.Overall != nil {
		before, after := measure{a: x.column(Overall), b: y.column(Overall)}.samples(pairs, asSeen)
		d.NBefore, d.NAfter = len(before), len(after)
		if d.Overall.Verdict == Inconclusive {
			d.Power = powerApart(d.Overall)
		}
	}
	for _, e := range o.onlyB {
		if b.Manifest.Questions.Cases && d.Method == Paired && y.caseResult(e).Outcome != GatePassed {
			d.NewFailures++
		}
	}
	if b.Manifest.Questions.Cases && d.Method == Paired && !d.JudgeChanged && min(x.column(Overall), y.column(Overall)) >= 0 {
		d.cases = new(movedCases(x, y, o.pairs))
		d.cases.before = a.Manifest.ID
	}
	w.overlap(o, d.Method)
	w.armDiff(d, x, y)
	return d, nil
}

// comparator returns a tally that knows the group of each pair. It renames those of two samples.
func (o DiffOptions) comparator(a, b run, pairs []pair, method Method) *Tally {
	// Nothing but the seed carries over from either run's own analysis.
	comparator := NewTally(&Manifest{Seed: b.Manifest.Seed, By: o.By, Margin: o.Margin})
	for i, p := range pairs {
		groups := a.tally.groups[p.a.id]
		if p.b.rows != nil {
			groups = b.tally.groups[p.b.id]
		}
		if method == TwoSample { // a pair goes by its first id, which here may be absent or taken
			pairs[i].a.id = strconv.Itoa(i)
		}
		comparator.groups[pairs[i].a.id] = groups
	}
	return comparator
}

// servedOtherwise reports that a role which both runs called was answered by different models.
func servedOtherwise(a, b *Report, roles []string) bool {
	return slices.ContainsFunc(a.Models, func(x RoleModel) bool {
		return slices.Contains(roles, x.Role) && len(x.Served) > 0 && slices.ContainsFunc(b.Models, func(y RoleModel) bool {
			return y.Role == x.Role && len(y.Served) > 0 && !slices.Equal(x.Served, y.Served)
		})
	})
}

func (r run) selected() bool { return r.Source().Below != nil }
