// Package planners adds audits, calibrations and rejudgings to the kinds of run that the engine knows.
package planners

import (
	"cmp"
	"errors"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/inputs"
)

func init() { runner.RegisterKind(results.Audit, planAudit) }

// Audit returns the options of a run that judges every stage's stored outputs.
func Audit(o runner.Options) runner.Options {
	o.Kind, o.Name = results.Audit, runner.AuditName
	return o
}

// planAudit gives each stage an arm, and compares each with the last stage
// before it that the very same judge scores.
func planAudit(s *runner.Setup) (*runner.Plan, error) {
	in := s.Inputs
	data, err := in.Dataset()
	if err != nil {
		return nil, err
	}
	isText, find := data.IsText(), auditedStages
	if isText {
		find = textStages
	}
	stages, err := find(s, data)
	if err != nil {
		return nil, err
	}
	plan := &runner.Plan{Data: data, By: in.Config.By, Questions: results.Questions{Findings: true}}
	if plan.By == nil && len(s.Options.By) == 0 {
		plan.By = slices.DeleteFunc(slices.Clone(in.Defaults.By), func(field string) bool { return !groupsWell(data, field) })
	}
	if isText { // which has no field to go by
		plan.By = nil
	}
	if s.Options.Stage == "" {
		plan.Gates = in.Config.Gates
	}
	var arms []runner.Arm
	for _, stage := range stages {
		arm := runner.StoredArm(stage.Name, stage.Field)
		if arm.Primary, arm.Scorers, err = in.Scorers(in.WithFlags(stage), data); err != nil {
			return nil, err
		}
		arm.Label = "rubric " + arm.Primary.Name
		for _, before := range slices.Backward(arms) {
			if before.Primary.Definition == arm.Primary.Definition && before.Primary.PerItem == arm.Primary.PerItem {
				plan.Contrasts = append(plan.Contrasts, results.Contrast{A: before.Name, B: stage.Name})
				break
			}
		}
		arms = append(arms, arm)
	}
	plan.Phases = []runner.Phase{{Arms: arms}}
	return plan, nil
}

// auditedStages takes all of a project's stages, but of the example's only those that the dataset has.
func auditedStages(s *runner.Setup, data *dataset.Set) ([]config.Stage, error) {
	named := func(name string) []config.Stage {
		stage := s.Inputs.Stage(name)
		if first, err := data.At(0); err == nil && chat.Stored(first, stage.Field, false) != nil && !s.Inputs.HasRubric(stage.Rubric) && stage.Rubric == name {
			stage.Rubric = "answer"
		}
		return []config.Stage{stage}
	}
	if s.Options.Stage != "" {
		return named(s.Options.Stage), nil
	}
	stages := s.Inputs.Stages()
	if len(s.Inputs.Config.Stages) == 0 {
		stages = slices.DeleteFunc(stages, func(st config.Stage) bool { return inputs.RequireSome(data, st.Field) != nil })
	}
	for _, field := range []string{chat.MessagesField, "conversations", "conversation"} {
		if len(stages) == 0 && inputs.RequireSome(data, field) == nil {
			return named(field), nil
		}
	}
	if len(stages) == 0 {
		return nil, errors.New("there is no stage to audit: list stages in exp.yaml, or pass --stage FIELD --rubric FILE")
	}
	return stages, nil
}

// textStages takes plain texts as the output of the one stage that they can be meant for.
// Without stages, that is what the project's one rubric monitor scores.
func textStages(s *runner.Setup, _ *dataset.Set) ([]config.Stage, error) {
	in := s.Inputs
	stage := in.Stage(cmp.Or(s.Options.Stage, dataset.TextField))
	own := slices.DeleteFunc(in.Stages(), func(st config.Stage) bool { return st.Field != dataset.TextField })
	monitors := slices.DeleteFunc(slices.Clone(in.Config.Monitors), func(m config.Monitor) bool { return m.Rubric == "" })
	switch {
	case s.Options.Stage != "":
	case len(own) > 0:
		return own, nil
	case len(in.Config.Stages) == 1:
		stage = in.Stage(inputs.FirstStage)
	case s.Options.Rubric != "":
	case len(in.Config.Stages) > 1:
		return nil, errors.New("say with --stage which of these the text is: " + in.StageNames())
	case len(monitors) == 1:
		stage.Rubric = monitors[0].Rubric
	default:
		return nil, errors.New("name the rubric for the text with --rubric FILE")
	}
	stage.Field = dataset.TextField
	return []config.Stage{stage}, nil
}

// groupsWell reports whether a field that nobody asked for makes a useful breakdown.
func groupsWell(data *dataset.Set, field string) bool {
	const most = 20
	values := map[string]bool{}
	for e, err := range data.All() {
		text, _ := e.Text(field) // a missing field is one more value
		values[results.GroupName(text)] = true
		if err != nil || len(values) > most {
			return false
		}
	}
	return len(values) > 1
}
