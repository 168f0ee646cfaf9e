package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/internal/filehash"
	"github.com/exp/exp/runner/internal/inputs"
	"github.com/exp/exp/runner/score"
)

// An Experiment turns an episode into an output in two ways: A is the control
// and B the candidate. Both are called from many goroutines at once. An error
// or a panic fails that one trial, and counts against the arm.
type Experiment interface {
	A(ctx context.Context, t *Trial) (string, error)
	B(ctx context.Context, t *Trial) (string, error)
}

// FirstStage stands for the project's first stage in a [Spec.Stage].
const FirstStage = inputs.FirstStage

// A Spec declares what an experiment needs, so that all of it is checked, priced
// and archived before the first call.
type Spec struct {
	// Name is what users type. Doc is one sentence.
	Name, Doc string
	// Stage is the default for --stage. It picks the rubric and [Trial.Stored].
	// Without one, a project's only stage is taken.
	Stage string
	// Rubric is the default for --rubric, where there is no stage.
	Rubric string
	// LabelA and LabelB describe the arms in reports.
	LabelA, LabelB string
	// StepsA and StepsB are the model calls that each arm makes.
	StepsA, StepsB []Step
	// More are further candidates, each with a Name, a Treat and any Steps. The report then ranks all arms.
	More []Arm
	// Files holds prompts and rubrics that are not in the project's folder.
	Files fs.FS
	Flags []Flag
	// Scorers score both arms beside the stage's judge and checks.
	Scorers []score.Scorer
	// RunsFlags marks an experiment that runs or contacts what its flags name. A
	// worker takes it only when told to, or whoever reaches Temporal could run anything.
	RunsFlags bool
	// HandsOver marks an experiment whose arms may give later stages too: see [Trial.HandOver].
	HandsOver bool
	// Prepare, if set, may check the flags and adjust both arms before any call.
	Prepare func(d *Draft) error
}

// A Step is one model call of a treatment.
type Step struct {
	// Name is what [Trial.Ask] is given.
	Name string
	Role string
	// Model, if set, is a "provider:model" to call in place of the role's own, with the role's settings.
	Model string
	// Prompt is the template's path in the project, or in [Spec.Files].
	Prompt string
	// Flag names a flag that gives the template's path in place of Prompt.
	Flag string
	// Vars lists the names that the treatment passes to the template.
	Vars []string
	// Schema, if set, is the JSON Schema that the reply must be an object of.
	Schema string
	// System, if set, is the path of a system prompt to put before the template, and SystemFlag a flag that gives one.
	// With a system prompt and no template, the episode's input is the user's message.
	System, SystemFlag string
	// Nth and SystemNth pick one of the values of a Flag or a SystemFlag that repeats, counting from 0.
	Nth, SystemNth int
	// Tools lists, in OpenAI's form, the functions that the model may call. If it does, the calls are its reply.
	Tools json.RawMessage
	// Body, Responses and TakeCutOff are as in [providers.Request].
	Body       map[string]json.RawMessage
	Responses  bool
	TakeCutOff bool
	// Beside is any text that the treatment adds to each [Trial.Send], so that a forecast counts it.
	Beside string

	// each is the path of a list for each of whose items the step is called.
	each string
	// searched names the prompt, or the system prompt, whose place a search's text takes.
	searched string
	// echoes is the tokens of a template that the step is sent and writes anew.
	echoes int
}

// role is the name under which the step's model is bound.
func (s Step) role() string { return config.OnModel(s.Role, s.Model) }

// typed gives the paths that flags name in place of the step's Prompt and System.
func (s Step) typed(flags map[string]string) (prompt, system string) {
	nth := func(flag string, n int) string {
		if values := strings.Split(flags[flag], "\n"); n < len(values) {
			return values[n]
		}
		return ""
	}
	return nth(s.Flag, s.Nth), nth(s.SystemFlag, s.SystemNth)
}

func (s Step) hasSystem(flags map[string]string) bool {
	return s.System != "" || flags[s.SystemFlag] != ""
}

// A Flag is an experiment's own command-line flag. [Trial.Flag] reads it.
type Flag struct {
	Name, Usage, Default string
	Required             bool
	// Repeats lets the flag be given several times. Its values are joined by line ends.
	Repeats bool
}

// AllFlags lists the experiment's flags and those of its steps.
func (s Spec) AllFlags() []Flag {
	flags := slices.Clone(s.Flags)
	add := func(flag Flag) {
		if flag.Name != "" && !slices.ContainsFunc(flags, func(f Flag) bool { return f.Name == flag.Name }) {
			flags = append(flags, flag)
		}
	}
	steps := slices.Concat(s.StepsA, s.StepsB)
	for _, arm := range s.More {
		steps = append(steps, arm.Steps...)
	}
	for _, step := range steps {
		add(Flag{Name: step.Flag, Usage: "prompt `FILE` for the role " + step.Role, Required: step.Prompt == "" && step.SystemFlag == ""})
		add(Flag{Name: step.SystemFlag, Usage: "system prompt `FILE` for the role " + step.Role})
	}
	return flags
}

// completeFlags fills in the defaults of the experiment's flags.
func (s Spec) completeFlags(given map[string]string) (map[string]string, error) {
	flags := map[string]string{}
	for _, f := range s.AllFlags() {
		flags[f.Name] = cmp.Or(given[f.Name], f.Default)
		if flags[f.Name] == "" && f.Required {
			return nil, fmt.Errorf("%s needs --%s", s.Name, f.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, ok := flags[name]; !ok {
			return nil, fmt.Errorf("%s has no flag --%s", s.Name, name)
		}
	}
	return flags, nil
}

type registration struct {
	code   Experiment
	spec   Spec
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
	if err := CheckName(spec.Name); err != nil {
		panic("exp: " + err.Error())
	}
	_, source, _, _ := runtime.Caller(1)
	experiments[spec.Name] = registration{e, spec, source}
}

// CheckName refuses what cannot be an experiment's name.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("the experiment name %q is not a lower-case word such as tighten_intro", name)
	}
	return nil
}

// Experiments lists the registered experiments by name.
func Experiments() []Spec {
	var specs []Spec
	for _, name := range slices.Sorted(maps.Keys(experiments)) {
		specs = append(specs, experiments[name].spec)
	}
	return specs
}

// UnknownExperiment is the error for a name that is not registered.
func UnknownExperiment(name string) error {
	return fmt.Errorf("no experiment is named %q; there are: %s", name, strings.Join(slices.Sorted(maps.Keys(experiments)), ", "))
}

// archiveSource keeps the text of an experiment that lives in the project, so
// that a run is not resumed with other code.
func (e registration) archiveSource(in *inputs.Reader) {
	if !strings.HasPrefix(e.source, filepath.ToSlash(in.Config.Root)+"/") {
		return
	}
	if text, err := os.ReadFile(e.source); err == nil {
		in.Record("source of "+e.spec.Name, string(text))
		if hash, err := filehash.Program(); err == nil {
			in.Record("the project's Go code", hash)
		}
	}
}

// An Example is what a first try runs on. Its settings also lie beneath every
// project's own, so that its stages, rubrics and roles need no set-up.
type Example struct {
	// Files holds an exp.yaml and all that it names.
	Files fs.FS
	// StandIn answers in place of every model offline. A request's model is
	// named after its role.
	StandIn providers.Client
}

var example Example

// SetExample sets the program's one example; call it from init.
func SetExample(e Example) { example = e }
