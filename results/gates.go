package results

import (
	"cmp"
	"math"
	"slices"

	"github.com/exp/exp/stats"
)

// A Gate is a condition that a run must meet.
type Gate struct {
	// Arm is empty for a gate on every candidate that it fits, and "*" to take in the control.
	Arm string `json:"arm,omitempty"`
	// Dimension is empty for a [NoRegression] gate on all of them.
	Dimension string   `json:"dimension,omitempty"`
	Test      GateTest `json:"test"`
	Limit     float64  `json:"limit,omitempty"`
	// Implied marks a gate that [AddImpliedGates] added. It lapses where no case of the run has its check.
	Implied bool `json:"implied,omitempty"`
	// Rate marks a limit on a pass rate, which reads as a percentage.
	Rate bool `json:"rate,omitempty"`
}

// A GateTest is the sort of condition.
type GateTest string

// A floor or ceiling holds the mean against a limit. NoRegression fails only on
// evidence of harm.
const (
	Floor        GateTest = ">="
	Ceiling      GateTest = "<="
	NoRegression GateTest = "no-regression"
)

// An Outcome is how a gate came out.
type Outcome string

// A gate is undecided when too little was scored to say.
const (
	GatePassed    Outcome = "passed"
	GateFailed    Outcome = "failed"
	GateUndecided Outcome = "undecided"
)

// A GateResult is one gate on one arm.
type GateResult struct {
	Gate
	Outcome Outcome `json:"outcome"`
	// Level is what a floor or ceiling saw.
	Level *Level `json:"level,omitempty"`
	// Established reports that the whole interval is on the mean's side of the
	// limit. If it is not, Needed is about how many episodes that would take.
	Established bool `json:"established,omitempty"`
	Needed      int  `json:"episodes_needed,omitempty"`
	// Missing counts the episodes that lack a score that they should have.
	Missing int `json:"missing,omitempty"`
	// Unscored names the dimensions that have no score at all to compare.
	Unscored []string `json:"unscored_dimensions,omitempty"`
	// Against and Delta are what a no-regression gate saw: the harm, or else the main result.
	Against string `json:"against,omitempty"`
	Delta   *Delta `json:"delta,omitempty"`
	// Floored reports that Delta counts missing scores as the worst.
	Floored bool `json:"floored,omitempty"`
	// JudgeChanged reports that the baseline's judge was served as another model.
	JudgeChanged bool `json:"judge_changed,omitempty"`
}

// eachArm is the arm of a gate that is written "each.overall>=90%".
const eachArm = "*"

// isAbout reports whether a gate holds for an arm. It does for a control only by naming it.
func (t *Tally) isAbout(g Gate, arm string) bool {
	switch described := t.arms[arm].Arm; g.Arm {
	case "":
		return t.Manifest.isCandidate(described)
	case eachArm:
		return described.Phase == "" && !t.Manifest.OnTheWay(arm)
	}
	return g.Arm == arm
}

func (t *Tally) gates(r *Report) []GateResult {
	var results []GateResult
	for _, g := range t.Manifest.Gates {
		switch {
		case g.Test != NoRegression:
			results = append(results, t.limits(g, r)...)
		case t.Manifest.Baseline == "": // or else [Archive.FinalReport] decides it
			var sides []armComparison
			for _, c := range r.Comparisons() {
				a, b := r.Arm(c.Contrast.A), r.Arm(c.Contrast.B)
				b.Unfinished = max(a.Unfinished, b.Unfinished)
				sides = append(sides, armComparison{Comparison: c, B: b, Against: a.Name})
			}
			results = append(results, t.regressions(g, sides)...)
		}
	}
	return results
}

// GateOutcome is the worst outcome among the gates, and passed if there are none.
func (r *Report) GateOutcome() Outcome {
	for _, outcome := range []Outcome{GateFailed, GateUndecided} {
		if slices.ContainsFunc(r.Gates, func(g GateResult) bool { return g.Outcome == outcome }) {
			return outcome
		}
	}
	return GatePassed
}

func (t *Tally) limits(g Gate, r *Report) []GateResult {
	var results []GateResult
	for _, summary := range r.Arms {
		arm := t.arms[summary.Name]
		if arm.column(g.Dimension) < 0 || !t.isAbout(g, arm.Name) || g.Arm != arm.Name && summary.Planned == 0 && len(arm.untested) > 0 {
			continue
		}
		if result := t.limit(g, arm, summary); !g.Implied || result.Level != nil || result.Missing > 0 {
			results = append(results, result)
		}
	}
	return results
}

// limit passes only what would pass whatever the missing scores are, and fails
// only what would fail. An output that the arm failed to make is on the wrong side.
func (t *Tally) limit(g Gate, arm *armTally, summary ArmSummary) GateResult {
	g.Arm = arm.Name
	col := arm.column(g.Dimension)
	g.Rate = arm.columns[col].Scale == PassFail
	d, result := arm.columns[col].Dimension, GateResult{Gate: g, Outcome: GateUndecided}
	wrong, right := math.Inf(-1), math.Inf(1)
	if d.Bounded() {
		wrong, right = d.Min, d.Max
	}
	if g.Test == Ceiling {
		wrong, right = right, wrong
	}
	var known []float64
	var atWorst, atBest mean
	var partial int
	even := t.evenlyUnscored(arm, d.Name)
	for _, e := range arm.byEpisode() {
		if v := e.value(col, wrong); !math.IsNaN(v) {
			known = append(known, Round(v))
			low, high := v, v
			if !even && e.unscored(col) > 0 {
				low, high = e.filled(col, fill{wrong, wrong}), e.filled(col, fill{wrong, right})
				partial++
			}
			atWorst.add(low)
			atBest.add(high)
		} else if e.lacks(col) {
			result.Missing++
		}
	}
	result.Missing += max(0, summary.Planned/t.Manifest.Repeats-len(arm.byEpisode()))
	for range result.Missing {
		atWorst.add(wrong)
		atBest.add(right)
	}
	result.Missing += partial
	switch {
	case atWorst.n == 0:
	case !g.holds(atBest.value()) && !math.IsNaN(atBest.value()):
		result.Outcome = GateFailed
	case g.holds(atWorst.value()) && summary.Unfinished == 0:
		result.Outcome = GatePassed
	}
	known = slices.DeleteFunc(known, func(v float64) bool { return math.IsInf(v, 0) })
	result.setLevel(arm.columns[col], known, t.Manifest.options(d, len(arm.columns)-1))
	if result.Outcome == GateUndecided {
		result.Established, result.Needed = false, 0 // the scores that exist are not the trouble
	}
	return result
}

// evenlyUnscored reports that another arm of an experiment shows the judge's
// failures to be chance, so that an episode's other repeats and items speak for it.
func (t *Tally) evenlyUnscored(arm *armTally, dimension string) bool {
	for _, other := range t.Manifest.VerdictArms() {
		if !t.Manifest.Questions.Control || t.Manifest.Questions.Cases || other.Name == arm.Name {
			continue
		}
		rival := t.arms[other.Name]
		for _, m := range shared(rival, arm) {
			if m.Name == dimension {
				return !m.withGaps(pairUp(rival.byEpisode(), arm.byEpisode()), byChance).bSuspect
			}
		}
	}
	return false
}

func (g Gate) holds(v float64) bool {
	return g.Test == Floor && Round(v) >= g.Limit || g.Test == Ceiling && Round(v) <= g.Limit
}

// setLevel says how firmly the values put the true mean on one side of the limit.
func (r *GateResult) setLevel(c column, values []float64, o stats.Options) {
	o = c.forLevel(o)
	if r.Level = c.level(values, o); r.Level == nil {
		return
	}
	if r.Established = r.holds(r.Level.Low) == r.holds(r.Level.High); r.Established {
		return
	}
	if c.Scale == PassFail {
		r.Needed = stats.CasesNeeded(r.Level.Mean, r.Limit, o)
	} else {
		r.Needed = stats.Needed(values, r.Level.Mean-r.Limit, o)
	}
	r.Needed = max(r.Needed, len(values)+1)
}

// An armComparison is a comparison in which B is one of the run's arms.
type armComparison struct {
	*Comparison
	B       ArmSummary
	Against string
	// Unpaired counts B's failing cases that have nothing to be compared with.
	Unpaired int
	// JudgeChanged means that any difference may be the judge's.
	JudgeChanged bool
}

// addBaselineGates holds each arm against the same arm of the baseline.
func (a *Archive) addBaselineGates(r *Report, t *Tally, baseline *Archive) {
	diff, err := diffTally(baseline, a, t, DiffOptions{})
	if err != nil {
		diff = &Difference{Warnings: []string{err.Error()}}
	}
	for _, w := range diff.Warnings {
		if !slices.Contains(r.Warnings, w) {
			r.Warnings = append(r.Warnings, "Against the baseline: "+w)
		}
	}
	var sides []armComparison
	var moves []caseMoves
	for _, arm := range diff.Arms {
		if arm.cases != nil && !r.Cases.Spares(arm.Arm) {
			moves = append(moves, *arm.cases)
		}
		against := baseline.Manifest.ID
		if arm.Method == TwoSample {
			against += " (two samples)"
		}
		sides = append(sides, armComparison{arm.Comparison, r.Arm(arm.Arm), against, arm.NewFailures, arm.JudgeChanged})
	}
	if r.Cases != nil {
		t.listCases(r.Cases, moves)
	}
	for _, g := range a.Manifest.Gates {
		if g.Test == NoRegression {
			r.Gates = append(r.Gates, t.regressions(g, sides)...)
		}
	}
}

// regressions judges a no-regression gate by each comparison that it is about. With none, it is undecided.
func (t *Tally) regressions(g Gate, comparisons []armComparison) []GateResult {
	var results []GateResult
	for _, c := range comparisons {
		if t.isAbout(g, c.B.Name) && (g.Dimension == "" || t.arms[c.B.Name].column(g.Dimension) >= 0) {
			results = append(results, c.regression(g))
		}
	}
	if len(results) == 0 {
		return []GateResult{{Gate: g, Against: cmp.Or(t.Manifest.Baseline, "another arm"), Outcome: GateUndecided}}
	}
	return results
}

func (c armComparison) regression(g Gate) GateResult {
	b := c.B
	g.Arm = b.Name
	result := GateResult{Gate: g, Against: c.Against, Outcome: GateUndecided, JudgeChanged: c.JudgeChanged}
	if c.JudgeChanged {
		return result
	}
	deltas := c.Dimensions
	if overall := cmp.Or(c.Overall, c.OnlyFailures); overall != nil {
		deltas = append([]Delta{*overall}, deltas...)
	}
	unscored := slices.ContainsFunc(c.Unscored, func(name string) bool { return g.Dimension == "" || name == g.Dimension })
	// Nothing is worse, on any dimension, than an arm that gave no output.
	repaired := c.OnlyFailures != nil && c.OnlyFailures.Better != Lower && c.OnlyFailures.A == c.OnlyFailures.Min && b.Scored > 0
	var doubt *Delta
	for _, d := range deltas {
		if g.Dimension != "" && d.Name != g.Dimension && !repaired {
			continue
		}
		result.Delta = cmp.Or(result.Delta, &d)
		h := d.harm
		if h == nil && d.Verdict == Worse { // failures left no pair
			h = &harm{GateFailed, d, true}
		}
		if h != nil && h.Outcome == GateFailed {
			result.Outcome, result.Delta, result.Floored = GateFailed, &h.seen, h.floored
			return result
		}
		d.Unscored += c.Unpaired
		switch {
		case doubt != nil || d.Better == Neither:
		case h != nil:
			doubt, result.Floored = &h.seen, h.floored
		case d.oftenUnscored() && d.Unscored > c.Unpaired || d.largeLoss():
			doubt = &d
		}
		result.Missing = max(result.Missing, d.Unscored)
	}
	// No sign of harm means nothing if there was little to see it in.
	if d := result.Delta; d != nil && doubt == nil && !unscored && (c.OnlyFailures == nil || repaired) && d.N >= stats.MinEpisodes && !d.oftenUnscored() &&
		b.Unfinished == 0 && (d.WinRate == nil || d.WinRate.Position <= 0.5) {
		result.Outcome = GatePassed
	}
	result.Delta, result.Unscored = cmp.Or(doubt, result.Delta), c.Unscored
	return result
}

// largeLoss reports a loss of half the scale, which too few episodes may be unable to prove.
func (d *Delta) largeLoss() bool {
	return d.N >= 3 && d.Bounded() && d.Better.verdict(d.Delta, d.Delta) == Worse && 2*math.Abs(d.Delta) >= d.Max-d.Min
}
