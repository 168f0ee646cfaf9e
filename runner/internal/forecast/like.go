package forecast

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

// A Like is what the calls of an earlier run with the same name took. The zero value is no run.
type Like struct {
	ID     string
	models map[string]results.Model
	// sameData and sameInputs tell how far its calls and prompts are this run's.
	sameData, sameInputs bool
	trials               map[string]int        // by arm
	counts               map[string]callCounts // by arm
	// prompts adds up the input tokens of each step, over all arms.
	prompts map[string]results.Tokens
	// kinds adds up the calls of each kind, for arms that it did not have.
	kinds map[callKind]callCount
	// Replies holds the output tokens of each call, by step.
	Replies map[string][]int
}

// Calls of one kind have replies of like length, whatever their arm.
type callKind struct{ model, effort, work string }

// kindOf goes by the step where there is one, since a grid names its roles after its models.
func kindOf(model, effort, role, step string) callKind {
	return callKind{model, effort, cmp.Or(step, role)}
}

// Like picks from earlier runs, the newest first, one that called this run's
// models. Failing that it takes one that called any, for its number of calls.
func (r Run) Like(archives []*results.Archive) Like {
	otherModels := func(a *results.Archive) (n int) {
		for role := range r.Models {
			if !r.hasModel(a.Manifest.Models, role) {
				n++
			}
		}
		return n
	}
	archives = slices.Clone(archives)
	slices.SortStableFunc(archives, func(x, y *results.Archive) int { return otherModels(x) - otherModels(y) })
	for _, a := range archives {
		if like := r.measure(a); len(like.counts) > 0 {
			return like
		}
	}
	return Like{}
}

func (r Run) hasModel(models map[string]results.Model, role string) bool {
	return sameModel(models[role], r.Models[role])
}

func sameModel(then results.Model, now providers.Model) bool {
	return then.String() == now.String() && then.Effort == now.Effort
}

// measure reads the first finished trials of each arm. Stand-ins say nothing of real calls.
func (r Run) measure(a *results.Archive) Like {
	const enough = 500
	m := &a.Manifest
	like := Like{
		ID: m.ID, models: m.Models, sameData: m.Dataset.Name == r.Dataset.Name,
		sameInputs: m.Dataset.Hash == r.Dataset.Hash && maps.Equal(m.Inputs, r.Inputs),
		trials:     map[string]int{}, counts: map[string]callCounts{}, prompts: map[string]results.Tokens{}, Replies: map[string][]int{},
		kinds: map[callKind]callCount{},
	}
	for t, err := range a.Trials() {
		if err != nil || !slices.ContainsFunc(m.Arms, func(arm results.Arm) bool { return like.trials[arm.Name] < enough }) {
			break
		}
		if t.Unfinished != "" || t.Failure != "" && len(t.Calls) == 0 {
			continue
		}
		like.trials[t.Arm]++
		for arm, c := range r.likeCalls(m, t) {
			if c.Lost || c.Tokens.In() == 0 {
				continue
			}
			if like.counts[arm] == nil {
				like.counts[arm] = callCounts{}
			}
			like.counts[arm].add(c.Role, c.Step, 1, c.Tokens.In(), c.Tokens.Out())
			kind := kindOf(c.Model, m.Models[c.Role].Effort, c.Role, c.Step)
			like.kinds[kind] = like.kinds[kind].plus(1, c.Tokens.In(), c.Tokens.Out())
			if r.hasModel(m.Models, c.Role) {
				step := score.StepKey(c.Role, c.Step)
				like.Replies[step] = append(like.Replies[step], c.Tokens.Out())
				sum := like.prompts[step]
				like.prompts[step] = results.Tokens{Input: sum.Input + c.Tokens.Input, CachedInput: sum.CachedInput + c.Tokens.CachedInput, CacheWrite: sum.CacheWrite + c.Tokens.CacheWrite}
			}
		}
	}
	return like
}

// likeCalls yields the calls of an earlier trial that say something of this run's, each with the arm that it counts for.
func (r Run) likeCalls(m *results.Manifest, t *results.Trial) iter.Seq2[string, results.Call] {
	return func(yield func(string, results.Call) bool) {
		for _, c := range t.Calls {
			if !yield(t.Arm, c) {
				return
			}
		}
		judge := cmp.Or(m.Arm(t.Arm), &results.Arm{}).Primary()
		if slices.ContainsFunc(r.Arms, func(a Arm) bool { return a.Name == t.Arm && a.Pairwise != judge.Relative }) {
			return // one output was judged, and now two are, or the reverse
		}
		pair := slices.IndexFunc(m.Contrasts, func(c results.Contrast) bool { return c.B == t.Arm })
		for _, s := range t.Scorings {
			for i, c := range s.Calls {
				arm := t.Arm
				// The journal has all of a pair's judging with its second arm, and a forecast gives each arm half.
				if judge.Relative && s.Scorer == judge.Name && pair >= 0 && i%2 == 1 {
					arm = m.Contrasts[pair].A
				}
				if !yield(arm, c) {
					return
				}
			}
		}
	}
}

// correct replaces guesses with what the like run measured.
func (like Like) correct(arm string, n need) need {
	const drift = 1.25 // between two runs
	step := strings.TrimPrefix(n.step, score.StepKey(n.role, ""))
	if count, ok := like.kinds[kindOf(n.model.String(), n.model.Effort, n.role, step)]; ok {
		n.output, n.measured = around(count.need(n.step, 1).output.likely, drift), true
	}
	count, ok := like.counts[arm][n.step]
	if !ok || like.trials[arm] == 0 {
		return n
	}
	measured := count.need(n.step, like.trials[arm])
	n.measured = true
	switch {
	case like.sameInputs:
		n.calls, n.input = measured.calls, around(measured.input.likely, drift)
	case like.sameData: // a prompt may have grown
		n.calls, n.input = max(n.calls, measured.calls), around(max(n.input.likely, measured.input.likely), drift)
	default:
		n.calls = max(n.calls, measured.calls)
		n.input.high = max(n.input.high, measured.input.likely)
	}
	if sum := like.prompts[n.step]; like.sameData && sum.CachedInput > 0 {
		n.read, n.written = float64(sum.CachedInput)/float64(sum.In()), float64(sum.CacheWrite)/float64(sum.In())
	}
	if sameModel(like.models[n.role], n.model) {
		n.output = around(measured.output.likely, drift)
	}
	return n
}
