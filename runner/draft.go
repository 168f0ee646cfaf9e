package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/fieldname"
	"github.com/exp/exp/runner/internal/inputs"
	"github.com/exp/exp/runner/internal/list"
	"github.com/exp/exp/runner/internal/stages"
	"github.com/exp/exp/runner/score"
)

// AsStored is an experiment whose arms are both the stored output. Embed it, and
// write only the arm that differs or set the arms in [Spec.Prepare].
type AsStored struct{}

// A is the stored output.
func (AsStored) A(_ context.Context, t *Trial) (string, error) { return t.Stored() }

// B is the stored output.
func (AsStored) B(_ context.Context, t *Trial) (string, error) { return t.Stored() }

// A Draft is an experiment's run before it is planned, as [Spec.Prepare] sees it.
// It is made again, with the same flags and Dir, when the run is resumed.
type Draft struct {
	// A is the control. B and any More are candidates, each compared with it.
	A, B *Arm
	More []*Arm
	// Flags holds the values of the experiment's own flags.
	Flags map[string]string
	// Dir is where the run began, and Config the settings of its project.
	Dir     string
	Config  *config.Config
	Offline bool
	Getenv  func(string) string

	opts       Options
	inputs     *inputs.Reader
	keepsStage bool
}

// Keep makes an arm the output that the dataset holds in a field or, if field is
// empty, for the run's stage. The judge is never shown that field as context.
func (d *Draft) Keep(arm *Arm, field string) {
	scorers := arm.Scorers
	*arm = StoredArm(arm.Name, field)
	arm.Label, arm.Scorers = cmp.Or(field, "as stored"), scorers
	d.keepsStage = d.keepsStage || field == ""
}

// OnSample reports whether the run's dataset is the example's, which is made up.
func (d *Draft) OnSample() bool { return d.inputs.OnSample() }

// Stage returns the named stage. Any other name is a field with a rubric of the same name.
func (d *Draft) Stage(name string) config.Stage { return d.inputs.Stage(name) }

func (d *Draft) arms() []*Arm { return append([]*Arm{d.A, d.B}, d.More...) }

func planExperiment(s *Setup) (*Plan, error) {
	o := s.Options
	e, ok := experiments[o.Name]
	if o.Improve != "" {
		e = newImprovement()
	} else if !ok {
		return nil, UnknownExperiment(o.Name)
	}
	flags, err := e.spec.completeFlags(o.Flags)
	if err != nil {
		return nil, err
	}
	s.Inputs.BuiltIn = e.spec.Files
	e.archiveSource(s.Inputs)
	data, err := s.Inputs.Dataset()
	if err != nil {
		return nil, err
	}
	d := &Draft{
		A:     &Arm{Name: "A", Label: e.spec.LabelA, Steps: slices.Clone(e.spec.StepsA), Treat: e.code.A},
		B:     &Arm{Name: "B", Label: e.spec.LabelB, Steps: slices.Clone(e.spec.StepsB), Treat: e.code.B},
		Flags: flags, Dir: o.Dir, Config: s.Inputs.Config, Offline: o.Offline, Getenv: o.Session.Getenv,
		opts: o, inputs: s.Inputs,
	}
	for _, arm := range e.spec.More {
		arm.Steps = slices.Clone(arm.Steps)
		d.More = append(d.More, &arm)
	}
	if e.spec.Prepare != nil {
		if err := e.spec.Prepare(d); err != nil {
			return nil, err
		}
	}
	for _, arm := range d.arms() {
		if arm.Name == "" || arm.Treat == nil {
			return nil, fmt.Errorf("each arm of %s needs a Name and a Treat", o.Name)
		}
		if err := d.askInput(arm, data); err != nil {
			return nil, err
		}
	}
	return d.plan(e.spec, data)
}

// askInput gives each step that has only a system prompt the episode's input as its template.
func (d *Draft) askInput(arm *Arm, data *dataset.Set) error {
	for i, step := range arm.Steps {
		if step.Prompt != "" || step.Flag == "" && !step.hasSystem(d.Flags) || d.Flags[step.Flag] != "" {
			continue
		}
		isChat := chat.FieldOf(data) != ""
		if !step.hasSystem(d.Flags) && !isChat {
			return fmt.Errorf("%s needs --%s", d.opts.Name, step.Flag)
		}
		names := append(slices.Clone(fieldname.Input), "prompt", "text")
		at := slices.IndexFunc(names, func(name string) bool { return isChat || inputs.RequireSome(data, name) == nil })
		if at < 0 {
			return fmt.Errorf("the episodes have none of the fields %s to send after the system prompt; give a template with --%s", strings.Join(names, ", "), step.Flag)
		}
		arm.Steps[i].Prompt = "the input"
		arm.Prompts = map[string]string{"the input": "{{" + names[at] + "}}"}
	}
	return nil
}

func (d *Draft) plan(spec Spec, data *dataset.Set) (*Plan, error) {
	stage, err := d.stage(spec, data)
	if err != nil {
		return nil, err
	}
	chain, err := d.chain(stage)
	if err != nil {
		return nil, err
	}
	// The judge sees no later stage's stored output either, since that came from A's.
	outputs := append(stages.Fields(chain), stage.Field)
	if spec.Stage == "" && !d.keepsStage && d.opts.Below == nil && data.Require(stage.Field) != nil {
		stage.Field = "" // the stage lends its rubric and checks to arms that do not read it
	}
	for _, arm := range d.arms() {
		outputs = append(outputs, arm.Stored)
		arm.Stored = cmp.Or(arm.Stored, stage.Field)
	}
	stage.Field = d.A.Stored // what --below judges
	var promptFields func() ([]string, error)
	if spec.Stage == "" {
		promptFields = d.promptFields
	}
	if stage.Context, err = d.inputs.JudgeContext(stage, data, list.Without(outputs, ""), promptFields); err != nil {
		return nil, err
	}
	judge, checks, err := d.inputs.Scorers(stage, data)
	if err != nil {
		return nil, err
	}
	var verdict Phase
	for _, arm := range d.arms() {
		arm.Primary, arm.Scorers = judge, slices.Concat(checks, spec.Scorers, arm.Scorers)
		verdict.Arms = append(verdict.Arms, *arm)
	}
	plan := &Plan{Data: data, Contrasts: Against(verdict.Arms), Questions: results.Questions{Control: true}, Flags: d.Flags}
	if d.opts.Below != nil {
		if stage.Field == "" {
			return nil, errors.New("--below judges stored outputs; name their field with --stage")
		}
		const name = "select"
		arm := StoredArm(name, stage.Field)
		var dimension string
		if arm.Primary, dimension, err = scorerOf(cmp.Or(d.opts.BelowOn, results.Overall), verdict.Arms[0].allScorers()); err != nil {
			return nil, fmt.Errorf("--below: %w", err)
		}
		plan.Phases = []Phase{{Name: name, Arms: []Arm{arm}, Repeats: 1, Below: d.opts.Below, BelowOn: dimension}}
	}
	plan.Phases = append(plan.Phases, verdict)
	if chain != nil {
		err = d.through(plan, chain, spec)
	}
	if err == nil && d.opts.Improve != "" {
		err = d.addSearch(plan)
	}
	return plan, err
}

// scorerOf finds the scorer that gives a dimension, and the dimension's own spelling.
func scorerOf(dimension string, scorers []score.Scorer) (score.Scorer, string, error) {
	var names []string
	for _, s := range scorers {
		for _, d := range s.Dimensions {
			if inputs.SameField(d.Name, dimension) {
				return s, d.Name, nil
			}
			names = append(names, d.Name)
		}
	}
	return score.Scorer{}, "", fmt.Errorf("no score is named %q; there are: %s", dimension, strings.Join(names, ", "))
}

// promptFields lists the fields that the arms' prompts use.
func (d *Draft) promptFields() (fields []string, err error) {
	for _, arm := range d.arms() {
		for _, step := range arm.Steps {
			t, err := arm.read(step, d.inputs, d.Dir, d.Flags)
			if err != nil {
				return nil, err
			}
			fields = append(fields, list.Without(t.template.Names(), step.Vars...)...)
		}
	}
	return fields, nil
}

// stage settles whose rubric and checks apply.
func (d *Draft) stage(spec Spec, data *dataset.Set) (config.Stage, error) {
	name := cmp.Or(d.opts.Stage, spec.Stage)
	if name == "" {
		stage, err := d.impliedStage(spec)
		return d.inputs.WithFlags(stage), err
	}
	stage := d.inputs.Stage(name)
	if d.inputs.HasStage(stage.Name) {
		return d.inputs.WithFlags(stage), nil
	}
	if !d.inputs.HasRubric(stage.Rubric) {
		stage.Rubric = cmp.Or(spec.Rubric, stage.Rubric) // the name is only that of a field
	}
	stage = d.inputs.WithFlags(stage)
	if d.opts.Stage != "" && stage.Rubric != name {
		if err := inputs.RequireSome(data, name); err != nil {
			return stage, fmt.Errorf("--stage %s is no stage, rubric or field: %w", name, err)
		}
	}
	return stage, nil
}

// impliedStage is for a run that names none. It never guesses among several.
func (d *Draft) impliedStage(spec Spec) (config.Stage, error) {
	own := len(d.Config.Stages)
	var known []config.Stage
	if own > 0 || d.OnSample() {
		known = d.inputs.Stages()
	}
	for _, arm := range d.arms() {
		if i := slices.IndexFunc(known, func(s config.Stage) bool { return inputs.SameField(s.Field, arm.Stored) }); i >= 0 {
			return known[i], nil
		}
	}
	needsField := d.keepsStage || d.opts.Below != nil && d.A.Stored == ""
	switch {
	case !needsField && (own == 0 || d.opts.Rubric != ""):
		return config.Stage{Rubric: spec.Rubric}, nil
	case own > 1:
		return config.Stage{}, fmt.Errorf("say which stage these outputs are of with --stage: %s", d.inputs.StageNames())
	case len(known) == 0:
		return config.Stage{}, errors.New("name the field that holds the stored output with --stage")
	}
	return known[0], nil
}
