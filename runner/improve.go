package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/forecast"
	"github.com/exp/exp/runner/internal/inputs"
	"github.com/exp/exp/runner/internal/list"
	"github.com/exp/exp/runner/internal/search"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/stats"
)

// The steps of a search: one tries a prompt, and the other asks for a new one.
const writeStep, proposeStep = "write", "propose"

// improvement is the experiment behind [Options.Improve]. Arm B's prompt is what a search ends on.
type improvement struct{}

func (improvement) A(ctx context.Context, t *Trial) (string, error) {
	return t.Ask(ctx, writeStep, nil)
}

func (i improvement) B(ctx context.Context, t *Trial) (string, error) { return i.A(ctx, t) }

func newImprovement() registration {
	steps := []Step{{Name: writeStep, Role: "writer", Flag: "prompt", SystemFlag: "system"}}
	return registration{code: improvement{}, spec: Spec{Name: "improve", Rubric: "answer", StepsA: steps, StepsB: steps, Prepare: prepareImprovement}}
}

// prepareImprovement settles whether the prompt is the template or the system prompt.
func prepareImprovement(d *Draft) error {
	file := d.opts.Improve
	t, err := d.inputs.Prompt(file, config.Join(d.Dir, file))
	if err != nil {
		return err
	}
	template, system := d.Flags["prompt"], d.Flags["system"]
	switch {
	case template == file || system == file: // as a resumed run has it
	case template != "" && system != "":
		return fmt.Errorf("with both --prompt and --system, %s would not be sent; drop one", file)
	case template != "" || system == "" && len(t.Names()) == 0:
		d.Flags["system"] = file
	default:
		d.Flags["prompt"] = file
	}
	d.A.Label, d.B.Label = file, "improved "+file
	d.B.Steps[0].searched = file
	return nil
}

// addSearch puts a search on the tuning episodes before the verdict, which is left the others.
func (d *Draft) addSearch(plan *Plan) error {
	verdict := &plan.Phases[len(plan.Phases)-1]
	fields, err := d.promptFields()
	if err != nil {
		return err
	}
	fields = list.Without(append(fields, chat.FieldOf(plan.Data)), "")
	slices.Sort(fields)
	original := d.inputs.Texts[d.opts.Improve]
	plan.search = &results.Search{Prompt: d.opts.Improve, Original: original, Text: original}
	phase := Phase{Name: "search", shown: slices.Compact(fields)}
	if phase.Data, verdict.Data, err = d.split(plan, phase.shown); err != nil {
		return err
	}
	plan.Data = phase.Data.Join(verdict.Data)

	for _, arm := range verdict.Arms[len(verdict.Arms)/2:] { // those of B, one for each stage
		arm.Name, arm.Label = phase.Name+arm.Name[len("B"):], ""
		if arm.link.after != "" {
			arm.link.after = phase.Name + arm.link.after[len("B"):]
		}
		arm.link.draws = arm.Name
		phase.Arms = append(phase.Arms, arm)
	}
	phase.Arms = append(phase.Arms, improverArm(original))
	for i := range verdict.Arms {
		arm := &verdict.Arms[i]
		// No earlier run's scores, which its user may have gone by, come back from the cache.
		arm.link.draws = "held-out " + cmp.Or(arm.link.draws, arm.Name)
		arm.Primary = arm.Primary.Recast(judge.Role, config.Referee)
	}
	plan.Phases = slices.Insert(plan.Phases, len(plan.Phases)-1, phase)
	return nil
}

func (d *Draft) split(plan *Plan, fields []string) (tune, heldOut *dataset.Set, err error) {
	if from := d.inputs.FromArchive; from != nil { // whose copy has the tuning episodes first
		n := cmp.Or(from.Manifest.Search, &results.Search{}).Tuning
		return inputs.Slice(plan.Data, 0, n), inputs.Slice(plan.Data, n, plan.Data.Len()), nil
	}
	record := plan.search
	if tune, heldOut, record.Marks, err = search.Split(plan.Data, d.opts.holdout(), fields); err != nil {
		return nil, nil, err
	}
	record.Tuning, record.HeldOut = tune.Len(), heldOut.Len()
	if why := search.TooFew(tune.Len(), heldOut.Len()); why != "" {
		return nil, nil, fmt.Errorf("%s; add episodes, or change --holdout", why)
	}
	return tune, heldOut, nil
}

func improverArm(original string) Arm {
	const brief, instructions = "the improver's brief", "the improver's instructions"
	length := score.Measure(results.Dimension{Name: "characters", Better: results.Neither}, func(in score.Input) (float64, bool) {
		return float64(len([]rune(in.Output))), true
	})
	return Arm{
		Name: config.Improver, Primary: length,
		Prompts: map[string]string{brief: "{{brief}}", instructions: search.Instructions},
		Steps: []Step{{
			Name: proposeStep, Role: config.Improver, Prompt: brief, System: instructions, Vars: []string{"brief"}, Schema: search.Schema,
			echoes: providers.EstimateTokens(original),
		}},
		Treat: func(ctx context.Context, t *Trial) (string, error) {
			return t.Ask(ctx, proposeStep, Vars{"brief": t.given})
		},
	}
}

// searchPhase is nil in a run without a search.
func (j *job) searchPhase() *phase {
	if j.plan.search == nil {
		return nil
	}
	return j.phases[len(j.phases)-2]
}

// checkSearch refuses a search that could not reach a verdict.
func (j *job) checkSearch() error {
	if j.plan.search == nil || j.resumed != nil {
		return nil
	}
	if j.offline {
		return errors.New("exp improve needs a model, and has no offline stand-in; name one with --model PROVIDER:MODEL")
	}
	// No earlier run has a say in it, or else a rerun would take another path.
	needs, err := j.forecastRun().Needs(forecastSample, forecast.Like{})
	if err != nil {
		return err
	}
	j.plan.search.Budget = j.searchBudget(needs)
	budget := search.Budget{SearchBudget: j.plan.search.Budget}
	if least := budget.LeastCalls(); budget.Limit.Calls > 0 && budget.Limit.Calls < float64(least) {
		return fmt.Errorf("one round of proposals and a verdict on %d episodes take %d calls; raise --max-calls", stats.MinEpisodes, least)
	}
	return nil
}

// defaultCalls limits a search that has no other limit. What selecting takes comes on top.
const defaultCalls = 600

// searchBudget gives the search's budget as it stands before any call.
func (j *job) searchBudget(needs map[string]forecast.Needs) (b results.SearchBudget) {
	pool := providers.NewPool(j.poolConfig())
	amount := func(times int, arms ...*arm) (sum results.Amount) {
		for _, a := range arms {
			sum.Calls += float64(times) * needs[a.Name].Calls()
			sum.Cost += float64(times) * needs[a.Name].Likely(pool)
		}
		return sum
	}
	arms, verdict := j.searchPhase().arms, j.verdict()
	b.Trial, b.Proposal = amount(1, arms[:len(arms)-1]...), amount(1, arms[len(arms)-1])
	b.Pair = amount(verdict.repeats, verdict.arms...)
	if j.opts.Below != nil {
		b.Used = amount(j.plan.Data.Len(), j.phases[0].arms...)
	}
	b.Limit = results.Amount{Calls: float64(j.opts.MaxCalls), Cost: j.opts.MaxCost}
	if b.Limit == (results.Amount{}) {
		b.Limit.Calls = defaultCalls + b.Used.Calls
	}
	return b
}
