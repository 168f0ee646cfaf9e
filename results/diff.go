package results

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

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

// Like reports whether a diff would subtract the scores of two scorers.
func (s Scorer) Like(other Scorer) bool { return s.like(&other) }

// namedAs gives a suite's targets the names of another run's, where the two have as many and a
// place holds names that the other run lacks. Targets are named after files, which get renamed.
func (a *Archive) namedAs(other *Archive) *Archive {
	m, to := &a.Manifest, &other.Manifest
	if !m.Questions.Cases || !to.Questions.Cases || len(m.Arms) != len(to.Arms) || len(m.Arms) < 2 {
		return a
	}
	named := *a
	named.Manifest.Arms, named.Manifest.Contrasts, named.renamed = slices.Clone(m.Arms), slices.Clone(m.Contrasts), map[string]string{}
	for i, arm := range m.Arms {
		if name := to.Arms[i].Name; to.Arm(arm.Name) == nil && m.Arm(name) == nil {
			named.Manifest.Arms[i].Name, named.renamed[arm.Name] = name, name
		}
	}
	for i, c := range m.Contrasts {
		named.Manifest.Contrasts[i].A, named.Manifest.Contrasts[i].B = cmp.Or(named.renamed[c.A], c.A), cmp.Or(named.renamed[c.B], c.B)
	}
	return &named
}

// SharedArms names the arms that [Diff] would compare, or says from the
// manifests alone why it would refuse.
func SharedArms(before, after *Archive) ([]string, error) {
	before = before.namedAs(after)
	a, b := NewTally(&before.Manifest), NewTally(&after.Manifest)
	var names, earlier []string
	for _, arm := range after.Manifest.VerdictArms() {
		x, y := a.arms[arm.Name], b.arms[arm.Name]
		if x == nil {
			continue
		}
		for _, r := range []*Archive{before, after} {
			if r.Manifest.Arm(arm.Name).Primary().Relative {
				return nil, fmt.Errorf("%s was judged pairwise, and a share of wins says nothing about another run\n%s%s", r.Manifest.ID, wayOut, r.Ref())
			}
		}
		measures := shared(x, y)
		if _, ok := overall(measures); len(measures) == 0 || !ok && max(x.column(Overall), y.column(Overall)) >= 0 {
			return nil, unlikeJudges(before, after, arm.Name)
		}
		if after.Manifest.OnTheWay(arm.Name) {
			earlier = append(earlier, arm.Name)
		} else {
			names = append(names, arm.Name)
		}
	}
	names = append(names, earlier...) // the last stage gives the verdict, so it comes first
	if len(names) == 0 {
		return nil, fmt.Errorf("the runs share no arm or stage: %s has %s, and %s has %s",
			before.Manifest.ID, before.Manifest.armNames(), after.Manifest.ID, after.Manifest.armNames())
	}
	return names, nil
}

func (m *Manifest) armNames() string {
	var names []string
	for _, arm := range m.VerdictArms() {
		names = append(names, arm.Name)
	}
	return strings.Join(names, ", ")
}

const wayOut = "to judge the stored outputs again with today's judge, paying for the judging only: exp rejudge "

// unlikeJudges says what differs, and how to have one judge score both runs.
func unlikeJudges(before, after *Archive, arm string) error {
	a, b := &before.Manifest, &after.Manifest
	x, y := a.Arm(arm).Primary(), b.Arm(arm).Primary()
	var differs []string
	for _, role := range y.Roles {
		if was, now := a.Models[role].Spelt(), b.Models[role].Spelt(); was != now {
			differs = append(differs, fmt.Sprintf("the role %s is %s in one and %s in the other", role, was, now))
		}
	}
	if x.Name != y.Name {
		differs = append(differs, fmt.Sprintf("the rubric is %s in one and %s in the other", x.Name, y.Name))
	} else if a.Inputs[RubricInput+x.Name] != b.Inputs[RubricInput+y.Name] {
		differs = append(differs, "the text of the rubric "+x.Name+" differs")
	}
	for _, file := range slices.Sorted(maps.Keys(y.Scripts)) {
		if was, ok := x.Kinds[file]; ok && was != y.Kinds[file] {
			differs = append(differs, fmt.Sprintf("%s, the file of the check %s, was edited", file, y.Scripts[file]))
		}
	}
	if differs == nil && x.Kinds != nil && y.Kinds != nil && x.Kinds[""] != y.Kinds[""] {
		differs = append(differs, "the checks that all cases share, or the language of their reasons, differ")
	}
	older, newer, toRejudge := a, b, before
	if a.Started.After(b.Started) {
		older, newer, toRejudge = b, a, after
	}
	return fmt.Errorf("%s and %s cannot be compared, because different judges scored %s: %s (fingerprints %s and %s)\n%s%s%s",
		a.ID, b.ID, arm, cmp.Or(strings.Join(differs, "; "), "the judge's instructions or the fields that it sees differ"),
		x.Fingerprint, y.Fingerprint, wayOut, toRejudge.Ref(), judgeFlags(older, newer, arm))
}

// judgeFlags are those that give the older run the judge of the newer.
func judgeFlags(older, newer *Manifest, arm string) string {
	var flags string
	judge := newer.Arm(arm).Primary()
	for _, role := range judge.Roles {
		if model := newer.Models[role]; model.Provider == "offline" {
			flags = " --offline"
		} else if model.String() != older.Models[role].String() {
			flags += fmt.Sprintf(" --model %s=%s", role, model)
		}
	}
	if was, now := gjson.GetBytes(older.Options, "rubric").Str, gjson.GetBytes(newer.Options, "rubric").Str; was != now {
		flags += " --rubric " + cmp.Or(now, judge.Name)
	}
	if was, now := gjson.GetBytes(older.Options, "context"), gjson.GetBytes(newer.Options, "context"); was.Raw != now.Raw {
		for _, field := range now.Array() {
			flags += " --context " + field.Str
		}
	}
	return flags
}

// RubricInput comes before a rubric's name in the keys of [Manifest.Inputs].
const RubricInput = "rubric "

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
