package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/inputs"
	"github.com/exp/exp/runner/internal/list"
	"github.com/exp/exp/runner/internal/program"
	"github.com/exp/exp/runner/internal/stages"
	"github.com/exp/exp/runner/internal/textfile"
)

// A link places an arm in a chain of arms, one for each stage that a change is carried through.
type link struct {
	// stages are the arm's own, and then the later ones.
	stages []config.Stage
	// after names the arm of the stage before. It is empty for the first.
	after string
	// draws stands for the arm's name in its draws, so that how far a run goes does not change them.
	draws string
	// unmade marks a stage that nothing makes. Its stored output serves as long as those before it are as stored.
	unmade bool
}

// stage is empty for an arm that is in no chain.
func (l link) stage() string {
	if len(l.stages) == 0 {
		return ""
	}
	return l.stages[0].Name
}

// chain lists the stages from the first to the one that --through names. It is nil without that flag.
func (d *Draft) chain(first config.Stage) ([]config.Stage, error) {
	switch {
	case d.opts.Through == "":
		return nil, nil
	case len(d.Config.Stages) == 0 && !d.OnSample(): // the example's stages would stand in for this pipeline's
		return nil, fmt.Errorf("--through needs your pipeline's stages: list them under stages: in %s, and write make: for each after the first", config.File)
	}
	return stages.Between(d.inputs.Stages(), first, d.opts.Through)
}

// through puts an arm for each later stage after each of the first stage's. The last
// stage's take over their names, and the others are named as in "B@outline".
func (d *Draft) through(plan *Plan, chain []config.Stage, spec Spec) (err error) {
	d.inputs.Made = stages.Fields(chain)
	verdict := &plan.Phases[len(plan.Phases)-1]
	heads, byStage := verdict.Arms, make([][]Arm, len(chain))
	verdict.Arms = nil
	for _, head := range heads {
		arm, handsOver := head, spec.HandsOver
		for i, stage := range chain {
			l := link{stages: chain[i:], draws: head.Name}
			if i > 0 {
				l.after, l.draws = arm.Name, head.Name+"@"+stage.Name
				l.unmade = stage.Make == nil
				if arm, err = d.stageArm(plan.Data, chain, i, handsOver); err != nil {
					return fmt.Errorf("the stage %s: %w", stage.Name, err)
				}
				handsOver = handsOver || stage.Make != nil && stage.Make.Prompt == ""
			}
			arm.link, arm.Name, arm.Label = l, head.Name, head.Label
			if i > 0 && head.Label != "" { // the label tells how the first stage was made, not this one
				arm.Label = chain[0].Name + ": " + head.Label
			}
			if i < len(chain)-1 {
				arm.Name += "@" + stage.Name
			}
			verdict.Arms = append(verdict.Arms, arm)
			byStage[i] = append(byStage[i], arm)
		}
	}
	plan.Contrasts = nil
	for _, arms := range slices.Backward(byStage) {
		plan.Contrasts = append(plan.Contrasts, Against(arms)...)
	}
	return nil
}

// stageArm makes and judges the stage at an index of the chain.
func (d *Draft) stageArm(data *dataset.Set, chain []config.Stage, i int, handsOver bool) (arm Arm, err error) {
	stage, notYet := chain[i], stages.Fields(chain[i:])
	switch m := stage.Make; {
	case m == nil && !handsOver:
		return arm, fmt.Errorf("say how it is made, with make in %s; its stored output came from the old %s", config.File, chain[i-1].Name)
	case m == nil:
		arm.Treat = func(context.Context, *Trial) (string, error) {
			return "", &providers.Error{Kind: providers.Halted, Message: fmt.Sprintf("no output came for the stage %s, and it has no make in %s", stage.Name, config.File)}
		}
	case m.Prompt != "":
		arm, err = d.promptArm(data, stage, stages.Fields(chain[:i]), notYet)
	default:
		arm.Treat, err = d.programTreatment(stage)
	}
	if err != nil {
		return arm, err
	}
	hidden := notYet
	if d.opts.Pairwise { // one arm's earlier outputs would show the judge which is which
		hidden = stages.Fields(chain)
	}
	if !d.inputs.HasRubric(stage.Rubric) {
		return arm, fmt.Errorf("it is judged too, and there is no rubric %q; name one under its rubric: in %s", stage.Rubric, config.File)
	}
	arm.Primary, arm.Scorers, err = d.inputs.LaterScorers(stage, data, hidden)
	return arm, err
}

func (d *Draft) programTreatment(stage config.Stage) (Treatment, error) {
	m := stage.Make
	target := cmp.Or(m.Command, m.URL)
	p, err := program.New(target, program.Options{Timeout: m.Timeout, Dir: d.Config.Root, Headers: m.Headers, Field: m.Field, Getenv: d.Getenv})
	if err == nil {
		d.inputs.RecordProgram(stage.Name, target, m.Field, m.Headers)
	}
	return func(ctx context.Context, t *Trial) (string, error) { return t.Run(ctx, p) }, err
}

// promptArm asks a model once, or once for each item. Earlier and notYet are the fields of the chain's stages.
func (d *Draft) promptArm(data *dataset.Set, stage config.Stage, earlier, notYet []string) (Arm, error) {
	m := stage.Make
	step := Step{Name: stage.Name, Role: cmp.Or(m.Role, "writer"), Prompt: m.Prompt, System: m.System, each: m.Each}
	arm := Arm{}
	read, err := arm.read(step, d.inputs, d.Dir, nil)
	if err != nil {
		return arm, err
	}
	for _, path := range list.Without([]string{m.Prompt, m.System}, "") {
		if _, own := d.inputs.Files[path]; !own && !d.OnSample() { // it was found among the built-in files
			return arm, fmt.Errorf("make names %s, and the project has no such file", path)
		}
	}
	var itemNames []string
	if m.Each != "" {
		itemNames = stages.ItemNames(m)
	}
	reads := []string{m.Each}
	for _, name := range read.template.Names() {
		field := cmp.Or(m.Vars[name], name)
		if field != name || slices.Contains(itemNames, name) || inputs.WithinAny(name, earlier) {
			step.Vars = append(step.Vars, name)
		}
		if !slices.Contains(itemNames, name) {
			reads = append(reads, field)
		}
	}
	for _, field := range list.Without(reads, "") {
		if inputs.WithinAny(field, notYet) {
			return arm, fmt.Errorf("%s reads %s, which is not yet made", m.Prompt, field)
		}
	}
	if !slices.ContainsFunc(reads, func(field string) bool { return inputs.WithinAny(field, earlier) }) {
		why := fmt.Sprintf("%s reads none of %s, so the arms cannot differ there", m.Prompt, strings.Join(earlier, ", "))
		if len(notYet) == 1 {
			return arm, fmt.Errorf("%s; if it has its own name for one, give that under vars", why)
		}
		d.opts.Session.Notice(why + ".")
	}
	for _, field := range append(slices.Sorted(maps.Values(m.Vars)), m.Each) {
		if field != "" && !inputs.WithinAny(field, earlier) {
			arm.Fields = append(arm.Fields, field)
		}
	}
	settings, _ := json.Marshal(m) // strings always encode
	d.inputs.Record("how "+stage.Name+" is made", string(settings))
	arm.Steps = []Step{step}
	first, err := data.At(0)
	itemsAsText := stages.HoldsTexts(first, stage.Field)
	arm.Treat = func(ctx context.Context, t *Trial) (string, error) { return t.makeStage(ctx, stage, itemsAsText) }
	return arm, err
}

// makeStage passes values to the prompt as fields, so that they keep their types.
func (t *Trial) makeStage(ctx context.Context, stage config.Stage, itemsAsText bool) (string, error) {
	episode := t.Episode
	for name, field := range stage.Make.Vars {
		if _, err := t.Episode.Text(field); err != nil {
			return "", err
		}
		episode = episode.With(name, t.Episode.Raw(field))
	}
	step := t.arm.steps[stage.Name]
	ask := func(e dataset.Episode) (string, error) {
		chat, err := step.template.Render(e, nil)
		if err != nil {
			return "", err
		}
		return t.call(ctx, step, chat)
	}
	if stage.Make.Each == "" {
		reply, err := ask(episode)
		return stages.BareList(reply), err
	}
	items, err := stages.Items(t.Episode, stage.Make.Each)
	if err != nil {
		return "", err
	}
	replies, errs := make([]string, len(items)), make([]error, len(items))
	atOnce(len(items), func(i int) {
		withItem := episode
		for _, name := range stages.ItemNames(stage.Make) {
			withItem = withItem.With(name, items[i])
		}
		replies[i], errs[i] = ask(withItem)
	})
	return stages.List(replies, itemsAsText), cmp.Or(errs...)
}

// follow waits for the stage before, and takes over its output or its failure. It reports whether there is an output.
func (s *slot) follow(stored dataset.Episode) bool {
	before := s.before
	<-before.made
	switch before.state {
	case results.Pending:
		return false // it was cut short, and says why
	case results.Failed:
		s.record.Failure = before.record.Failure
		if before.before == nil || before.before.state != results.Failed {
			s.record.Failure = before.arm.link.stage() + ": " + s.record.Failure
		}
		return false
	}
	field := before.arm.link.stages[0].Field
	text, _ := stored.Text(field) // a missing one equals no output
	s.asStored = before.asStored && textfile.Unescape(text) == before.record.Output
	s.episode = stages.With(before.episode, field, before.record.Output)
	return true
}

// given is the episode without the stored outputs that a later stage's arm is about to replace.
func (a *arm) given(e dataset.Episode) dataset.Episode {
	if a.link.after == "" {
		return e
	}
	return e.Without(stages.Fields(a.link.stages)...)
}
