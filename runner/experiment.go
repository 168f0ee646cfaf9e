package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

// An Experiment turns an episode into an output in two ways: A is the control
// and B the candidate. Both are called from many goroutines at once. An error
// or a panic fails that one trial, and counts against the arm.
type Experiment interface {
	A(ctx context.Context, t *Trial) (string, error)
	B(ctx context.Context, t *Trial) (string, error)
}

// FirstStage, as a [Spec.Stage], stands for the project's first stage.
const FirstStage = "*"

// A Spec declares what an experiment needs, so that all of it is checked, priced
// and archived before the first call.
type Spec struct {
	// Name is what users type. Doc is one sentence.
	Name, Doc string
	// Stage is the default for --stage. It picks the rubric and [Trial.Stored].
	Stage string
	// Rubric is the default for --rubric, where there is no stage.
	Rubric string
	// LabelA and LabelB describe the arms in reports.
	LabelA, LabelB string
	// StepsA and StepsB are the model calls that each arm makes.
	StepsA, StepsB []Step
	// Files holds prompts and rubrics that are not in the project's folder.
	Files fs.FS
	Flags []Flag
	// Scorers score both arms beside the stage's judge and checks.
	Scorers []score.Scorer
	// Prepare, if set, may check the flags and adjust both arms before any call.
	Prepare func(flags map[string]string, a, b *Arm) error
}

// A Step is one model call of a treatment.
type Step struct {
	// Name is what [Trial.Ask] is given.
	Name string
	Role string
	// Prompt is the template's path in the project, or in [Spec.Files].
	Prompt string
	// Flag names a flag that gives the template's path in place of Prompt.
	Flag string
	// Vars lists the names that the treatment passes to the template.
	Vars []string
	// Schema, if set, is the JSON Schema that the reply must be an object of.
	Schema string
}

// A Flag is an experiment's own command-line flag. [Trial.Flag] reads it.
type Flag struct {
	Name, Usage, Default string
	Required             bool
}

// AllFlags lists the experiment's flags and those of its steps.
func (s Spec) AllFlags() []Flag {
	flags := slices.Clone(s.Flags)
	for _, step := range slices.Concat(s.StepsA, s.StepsB) {
		if step.Flag != "" && !slices.ContainsFunc(flags, func(f Flag) bool { return f.Name == step.Flag }) {
			flags = append(flags, Flag{Name: step.Flag, Usage: "prompt `FILE` for the role " + step.Role, Required: step.Prompt == ""})
		}
	}
	return flags
}

type registration struct {
	Experiment
	Spec
	source string // the file that registered it
}

var (
	experiments = map[string]registration{}
	validName   = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)
)

// Register adds an experiment to the program; call it from init. It panics on
// a name that is taken or is not a lower-case word, since names identify archives.
func Register(e Experiment, spec Spec) {
	if _, taken := experiments[spec.Name]; taken {
		panic("exp: two experiments are named " + spec.Name)
	}
	if !validName.MatchString(spec.Name) {
		panic(fmt.Sprintf("exp: the experiment name %q is not a lower-case word such as tighten_intro", spec.Name))
	}
	_, source, _, _ := runtime.Caller(1)
	experiments[spec.Name] = registration{e, spec, source}
}

// Experiments lists the registered experiments by name.
func Experiments() []Spec {
	var specs []Spec
	for _, name := range slices.Sorted(maps.Keys(experiments)) {
		specs = append(specs, experiments[name].Spec)
	}
	return specs
}

// UnknownExperiment is the error for a name that is not registered.
func UnknownExperiment(name string) error {
	return fmt.Errorf("no experiment is named %q; there are: %s", name, strings.Join(slices.Sorted(maps.Keys(experiments)), ", "))
}

func planExperiment(s *Setup) (*Plan, error) {
	e, ok := experiments[s.Name]
	if !ok {
		return nil, UnknownExperiment(s.Name)
	}
	s.files = e.Files
	if err := s.completeFlags(e.AllFlags()); err != nil {
		return nil, err
	}
	e.archiveSource(s)
	data, err := s.Dataset()
	if err != nil {
		return nil, err
	}
	a := Arm{Name: "A", Label: e.LabelA, Steps: e.StepsA, Treat: e.A}
	b := Arm{Name: "B", Label: e.LabelB, Steps: e.StepsB, Treat: e.B}
	stage, err := e.stage(s, slices.Concat(a.Steps, b.Steps))
	if err != nil {
		return nil, err
	}
	scorers, err := s.Scorers(stage, data)
	if err != nil {
		return nil, err
	}
	a.Stored, a.Scorers = stage.Field, slices.Concat(scorers, e.Scorers)
	b.Stored, b.Scorers = stage.Field, slices.Concat(scorers, e.Scorers)
	if e.Prepare != nil {
		if err := e.Prepare(s.Flags, &a, &b); err != nil {
			return nil, err
		}
	}
	plan := &Plan{Data: data, Arms: []Arm{a, b}, Contrasts: []results.Contrast{{A: a.Name, B: b.Name}}}
	if s.Below != nil {
		if stage.Field == "" {
			return nil, errors.New("--below judges stored outputs; name their field with --stage")
		}
		plan.Selection = new(StoredArm(results.SelectionArm, stage.Field, scorers[0]))
	}
	return plan, nil
}

func (e registration) stage(s *Setup, steps []Step) (Stage, error) {
	name := cmp.Or(s.Options.Stage, e.Stage)
	if name != "" {
		return s.Stage(name).with(s.Options), nil
	}
	// With no stage to go by, the judge is shown what the prompts were shown.
	stage := Stage{}
	stage.Rubric = e.Rubric
	for _, step := range steps {
		t, err := s.template(step)
		if err != nil {
			return stage, err
		}
		stage.inputs = append(stage.inputs, without(t.Names(), step.Vars)...)
	}
	slices.Sort(stage.inputs)
	stage.inputs = slices.Compact(stage.inputs)
	return stage.with(s.Options), nil
}

// archiveSource keeps the text of an experiment that lives in the project, so
// that a run is not resumed with other code.
func (e registration) archiveSource(s *Setup) {
	if !strings.HasPrefix(e.source, filepath.ToSlash(s.Config.Root)+"/") {
		return
	}
	if text, err := os.ReadFile(e.source); err == nil {
		s.Record("source of "+e.Name, string(text))
	}
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
