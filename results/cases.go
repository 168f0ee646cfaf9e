package results

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results/internal/names"
	"github.com/exp/exp/results/words"
)

// maxFailures is how many cases a report lists, of those that did not pass.
const maxFailures = 1000

// Cases tells how a suite's cases came out.
type Cases struct {
	Targets []CaseCount `json:"targets"`
	// Changes has an entry for each target that has a before: the control, or itself in the baseline.
	Changes []CaseChange `json:"changes,omitempty"`
	// Failures lists the cases that broke, then other failed ones, then undecided ones,
	// and last the control's. Omitted counts those past the limit.
	Failures []CaseResult `json:"failures"`
	Omitted  int          `json:"omitted,omitempty"`
	// Fixed lists cases that pass now, each as it failed before.
	Fixed []CaseResult `json:"fixed,omitempty"`
	// Unchecked lists the first of the cases that ran with no check.
	Unchecked []CaseResult `json:"unchecked,omitempty"`
}

// A CaseChange counts the cases that passed before and fail now, and the reverse.
type CaseChange struct {
	Arm string `json:"arm"`
	// Before is the control's name or the baseline's id.
	Before string `json:"before"`
	Broke  int    `json:"broke"`
	Fixed  int    `json:"fixed"`
}

// A CaseCount accounts for every case of one target.
type CaseCount struct {
	Arm       string `json:"arm"`
	Passed    int    `json:"passed"`
	Failed    int    `json:"failed"`
	Undecided int    `json:"undecided"`
	// Unchecked and Skipped count the cases that are in none of those three.
	Unchecked int `json:"unchecked,omitempty"`
	Skipped   int `json:"skipped,omitempty"`
	// Spared marks a control that no gate is about.
	Spared bool `json:"spared,omitempty"`
}

// A CaseResult is one case on one target. It fails if any repeat failed a check or gave no output.
type CaseResult struct {
	Episode string  `json:"episode"`
	Arm     string  `json:"arm"`
	Outcome Outcome `json:"outcome"`
	// Broke marks a failed case that passed before.
	Broke bool `json:"broke,omitempty"`
	// Checks names the dimensions that a case which broke or was fixed fails on.
	Checks []string `json:"failed_checks,omitempty"`
	// About and Reasons are filled in by [Archive.Explain].
	About   string   `json:"about,omitempty"`
	Reasons []string `json:"reasons,omitempty"`
	Millis  float64  `json:"-"`
}

// cases is nil unless the run asks about them. It makes each arm's overall level the
// pass rate, in which a case without an output has failed.
func (t *Tally) cases(arms []ArmSummary) *Cases {
	if !t.Manifest.Questions.Cases {
		return nil
	}
	c := &Cases{}
	for i := range arms {
		arm, counts := t.arms[arms[i].Name], map[Outcome]int{}
		if arm.column(Overall) < 0 {
			return nil
		}
		for _, e := range arm.byEpisode() {
			counts[arm.caseResult(e).Outcome]++
		}
		passed, failed := counts[GatePassed], counts[GateFailed]
		all := max(arms[i].Planned/t.Manifest.Repeats, len(arm.byEpisode()))
		gated := slices.ContainsFunc(t.Manifest.Gates, func(g Gate) bool { return t.isAbout(g, arm.Name) })
		unchecked := arm.untestedIDs(Unchecked)
		for _, id := range unchecked[:min(len(unchecked), maxFailures-len(c.Unchecked))] {
			c.Unchecked = append(c.Unchecked, CaseResult{Episode: id, Arm: arm.Name, Outcome: Unchecked})
		}
		c.Targets = append(c.Targets, CaseCount{arm.Name, passed, failed, all - passed - failed, len(unchecked), len(arm.untestedIDs(Skipped)), !gated && !t.Manifest.isCandidate(arm.Arm)})
		if arms[i].Failed > 0 {
			t.countFailedOutputs(arm, &arms[i])
		}
	}
	var moves []caseMoves
	if main, ok := t.Manifest.MainContrast(); ok && t.Manifest.Questions.Control && t.Manifest.Baseline == "" {
		a, b := t.arms[main.A], t.arms[main.B]
		moves = append(moves, movedCases(a, b, pairUp(a.byEpisode(), b.byEpisode())))
	}
	t.listCases(c, moves)
	return c
}

// caseMoves are the cases of one target that came out otherwise than before.
type caseMoves struct {
	arm, before string
	broke       map[string]bool
	fixed       []CaseResult
}

// movedCases leaves out a case that is undecided on either side.
func movedCases(a, b *armTally, pairs []pair) caseMoves {
	m := caseMoves{arm: b.Name, before: a.Name, broke: map[string]bool{}}
	for _, p := range pairs {
		switch was, now := a.caseResult(*p.a), b.caseResult(*p.b); {
		case was.Outcome == GatePassed && now.Outcome == GateFailed:
			m.broke[now.Episode] = true
		case was.Outcome == GateFailed && now.Outcome == GatePassed:
			was.Checks = a.failedChecks(*p.a)
			m.fixed = append(m.fixed, was)
		}
	}
	return m
}

// listCases orders the cases before it cuts the list, so that old failures crowd out no new one.
func (t *Tally) listCases(c *Cases, moves []caseMoves) {
	c.Changes, c.Fixed = nil, nil
	broke := map[string]map[string]bool{}
	for _, m := range moves {
		c.Changes = append(c.Changes, CaseChange{m.arm, m.before, len(m.broke), len(m.fixed)})
		c.Fixed, broke[m.arm] = append(c.Fixed, m.fixed...), m.broke
	}
	var broken, others, control []CaseResult
	for _, target := range c.Targets {
		arm := t.arms[target.Arm]
		for _, e := range arm.byEpisode() {
			result := arm.caseResult(e)
			if result.Broke = broke[arm.Name][e.id]; result.Broke {
				result.Checks = arm.failedChecks(e)
			}
			switch {
			case result.Outcome == GatePassed:
			case target.Spared:
				control = append(control, result)
			case result.Broke:
				broken = append(broken, result)
			default:
				others = append(others, result)
			}
		}
	}
	c.Failures = []CaseResult{}
	for _, list := range [][]CaseResult{broken, others, control} {
		slices.SortStableFunc(list, func(x, y CaseResult) int {
			return cmp.Or(cmp.Compare(x.Outcome, y.Outcome), cmp.Compare(x.Episode, y.Episode))
		})
		c.Failures = append(c.Failures, list...)
	}
	c.Omitted = max(0, len(c.Failures)-maxFailures)
	c.Failures, c.Fixed = c.Failures[:len(c.Failures)-c.Omitted], c.Fixed[:min(len(c.Fixed), maxFailures)]
}

// An Unchecked case ran, and has no check. A Skipped one is not meant for the target, and made no call.
const (
	Unchecked Outcome = "unchecked"
	Skipped   Outcome = "skipped"
)

type untestedRow struct {
	*row
	why Outcome
}

// place puts a row in place of any with its key. An unfinished one is never set apart, since the run still owes it.
func (a *armTally) place(r *row, untested Outcome) {
	delete(a.untested, r.Key)
	a.rows[r.Key], a.episodes = r, nil
	if untested != "" && r.unfinished == "" {
		delete(a.rows, r.Key)
		a.untested[r.Key] = untestedRow{r, untested}
	}
}

func (a *armTally) untestedIDs(why Outcome) (ids []string) {
	for k, r := range a.untested {
		if r.why == why {
			ids = append(ids, k.Episode)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// NoneTested reports whether every case was unchecked or skipped. Cases may be nil.
func (c *Cases) NoneTested() bool {
	return c != nil && !slices.ContainsFunc(c.Targets, func(t CaseCount) bool { return t.Passed+t.Failed+t.Undecided > 0 })
}

// Spares reports whether an arm is a control whose cases decide nothing. Cases may be nil.
func (c *Cases) Spares(arm string) bool {
	return c != nil && slices.ContainsFunc(c.Targets, func(t CaseCount) bool { return t.Arm == arm && t.Spared })
}

// explainCases takes the reasons of fixed cases from the baseline, if there is one.
func (a *Archive) explainCases(c *Cases, baseline *Archive) error {
	return cmp.Or(a.Explain(c.Failures), a.Explain(c.Unchecked), cmp.Or(baseline, a).Explain(c.Fixed))
}

// outcome fails an episode if any repeat has another score than pass. A failed
// trial counts as ifFailed. It is empty where a check has nothing to say.
func (e episode) outcome(col int, pass, ifFailed float64) Outcome {
	switch v := e.value(col, ifFailed); {
	case !math.IsNaN(v) && v != pass:
		return GateFailed
	case e.unscored(col) > 0:
		return GateUndecided // the unscored repeat may have failed
	case v == pass:
		return GatePassed
	}
	return ""
}

func (a *armTally) caseResult(e episode) CaseResult {
	result := CaseResult{Episode: e.id, Arm: a.Name, Outcome: cmp.Or(e.outcome(a.column(Overall), 1, 0), GateUndecided)}
	for _, r := range e.rows {
		result.Millis += r.millis
	}
	return result
}

func (a *armTally) failedChecks(e episode) (names []string) {
	for col, c := range a.columns {
		if pass, isCheck := c.scorer.Passing(c.Dimension); isCheck && c.Name != Overall && e.outcome(col, pass, math.NaN()) == GateFailed {
			names = append(names, c.Name)
		}
	}
	return names
}

func (t *Tally) countFailedOutputs(arm *armTally, s *ArmSummary) {
	col := arm.column(Overall)
	c := arm.columns[col]
	level := c.level(valuesOr(arm.byEpisode(), col, 0), t.Manifest.options(c.Dimension, 1))
	level.Worst = arm.worstEpisodes(col)
	s.Levels = append([]Level{*level}, slices.DeleteFunc(s.Levels, func(l Level) bool { return l.Name == Overall })...)
}

// namesIn names the episodes of some archives, so that a short id fits one episode in each.
func namesIn(archives ...*Archive) *names.Book {
	return names.New(func() map[string]string {
		titles := map[string]string{}
		for _, a := range archives {
			err := a.eachEpisode(func(id string, record gjson.Result) error {
				titles[strings.Clone(id)] = strings.Clone(titleOf(record))
				return nil
			})
			if err != nil {
				return nil // whole ids are always right
			}
		}
		return titles
	})
}

func titleOf(record gjson.Result) (title string) {
	record.ForEach(func(field, value gjson.Result) bool {
		if strings.EqualFold(strings.TrimSpace(field.Str), "title") {
			title = value.Str
		}
		return title == ""
	})
	return cmp.Or(title, record.Get("vars.title").Str)
}

// Cases lists every case of a suite for every target that it is meant for, explained.
func (a *Archive) Cases() ([]CaseResult, error) {
	t, err := a.Tally()
	if err = cmp.Or(a.NeedTexts(), err); err != nil {
		return nil, err
	}
	var ids []string
	if err := a.eachEpisode(func(id string, _ gjson.Result) error {
		ids = append(ids, strings.Clone(id))
		return nil
	}); err != nil {
		return nil, err
	}
	slices.Sort(ids)
	var cases []CaseResult
	for _, described := range a.Manifest.Arms {
		for _, id := range ids {
			arm := t.arms[described.Name]
			result := arm.caseResult(t.episode(arm.Name, id))
			if result.Outcome = cmp.Or(arm.untested[Key{id, arm.Name, 1}].why, result.Outcome); result.Outcome != Skipped {
				cases = append(cases, result)
			}
		}
	}
	return cases, a.Explain(cases)
}

// subject says what a case is about. In a promptfoo config, the cases of one test differ only in their vars.
func subject(record gjson.Result) string {
	description, vars := record.Get("description").String(), record.Get("vars")
	if description != "" && len(vars.Map()) > 0 {
		return description + " " + vars.Raw
	}
	return cmp.Or(description, record.Get("input").String(), vars.String())
}

// Explain adds the text that a tally does not keep: what each case is about, and why it did not pass.
func (a *Archive) Explain(cases []CaseResult) error {
	if len(cases) == 0 {
		return nil
	}
	if a.Small() {
		return a.explainFromSummary(cases)
	}
	about, wanted, reasons := map[string]string{}, map[string]bool{}, map[Key][]string{}
	for _, c := range cases {
		about[c.Episode], wanted[c.Episode] = "", wanted[c.Episode] || c.Outcome != GatePassed
	}
	err := a.eachEpisode(func(id string, record gjson.Result) error {
		if _, ok := about[id]; ok {
			// A clone, since the id would keep its whole record in memory.
			about[strings.Clone(id)] = words.Clip(strings.Join(strings.Fields(subject(record)), " "), 100)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for t, err := range a.LatestTrials(func(episode string) bool { return wanted[episode] }) {
		if err != nil {
			return err
		}
		reasons[t.Key] = t.faults()
	}
	for i := range cases {
		c := &cases[i]
		c.About, c.Reasons = about[c.Episode], nil
		for repeat := 1; repeat <= a.Manifest.Repeats && c.Outcome != GatePassed; repeat++ {
			for _, reason := range reasons[Key{c.Episode, c.Arm, repeat}] {
				if reason = words.Clip(reason, 1000); !slices.Contains(c.Reasons, reason) {
					c.Reasons = append(c.Reasons, reason)
				}
			}
		}
	}
	return nil
}

func (a *Archive) explainFromSummary(cases []CaseResult) error {
	r, err := a.summary()
	if err != nil || r.Cases == nil {
		return err
	}
	failed := map[Key]CaseResult{}
	for _, c := range r.Cases.Failures {
		failed[Key{Episode: c.Episode, Arm: c.Arm}] = c
	}
	for i, c := range cases {
		was := failed[Key{Episode: c.Episode, Arm: c.Arm}]
		cases[i].About, cases[i].Reasons = was.About, was.Reasons
	}
	return nil
}

// faults says why a case did not pass. The overall reason has a line for each failed check.
func (t *Trial) faults() []string {
	switch {
	case t.Unfinished != "":
		return []string{"not finished: " + t.Unfinished}
	case t.Failure != "":
		return []string{"no output: " + t.Failure}
	}
	var faults []string
	if t.Untested == Unchecked {
		faults = append(faults, "output: "+strings.Join(strings.Fields(t.Output), " "))
	}
	for _, s := range t.Scorings {
		for _, score := range s.Scores {
			if score.Dimension == Overall && score.Value == 0 {
				faults = append(faults, strings.Split(score.Reason, "\n")...)
			}
		}
		if s.Error != "" {
			faults = append(faults, "not scored: "+s.Error)
		}
	}
	return faults
}
