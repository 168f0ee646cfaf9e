package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/inputs"
	"github.com/exp/exp/runner/score"
)

// A Plan is all that the engine runs.
type Plan struct {
	// Data comes from the setup's inputs.
	Data *dataset.Set
	// Phases run in order. The last gives the verdict, and the others choose its episodes.
	Phases []Phase
	// Contrasts are the pairs of the last phase's arms to compare.
	Contrasts []results.Contrast
	Questions results.Questions
	// Gates come before those of the options. By stands in if they name no field.
	Gates, By []string
	// Flags are the experiment's own, with their defaults.
	Flags map[string]string
	// Kind, if set, is the kind of run that this one stands for, and whose draws it shares.
	Kind results.Kind
	// Lacks, if set, says what is missing on this machine. Like a missing key, it stops any run but a dry one.
	Lacks error
	// Notices go into every report of the run.
	Notices []string
	// Warnings are for a dry run to give.
	Warnings []string
	// Seed, if set, fills a new archive before its first trial.
	Seed func(*results.Archive) error
	// Finish, if set, is called once the archive is written, also after a stop.
	Finish func(context.Context, *results.Archive) error

	// search is the start of the record of a run whose last phase but one searches for a prompt.
	search *results.Search
}

// compares counts the control and its candidates.
func (p *Plan) compares() (arms int) {
	for _, c := range p.Contrasts {
		if c.A == p.Contrasts[0].A {
			arms++
		}
	}
	return arms + 1
}

// A Phase takes episodes through some arms. No two arms of a run have one name,
// and a call's draw holds its arm's, so no phase gets another's replies from the cache.
type Phase struct {
	// Name is empty for the last phase.
	Name string
	Arms []Arm
	// Data, if set, is the phase's own part of the plan's episodes.
	Data *dataset.Set
	// Repeats defaults to that of the options.
	Repeats int
	// Below, if set, passes on only the episodes whose first arm scores under it on the dimension BelowOn.
	Below   *float64
	BelowOn string

	// shown lists the fields that the prompts of a search read.
	shown []string
}

// A Treatment turns an episode into an output.
type Treatment func(ctx context.Context, t *Trial) (string, error)

// An Arm is a treatment and the scorers of its outputs.
type Arm struct {
	Name, Label string
	Treat       Treatment
	Steps       []Step
	// Prompts holds, by a step's Prompt, the text of templates that need no reading.
	Prompts map[string]string
	// PromptDir is the folder of the files that those include.
	PromptDir string
	// Models fixes the models of some of the steps' roles, whatever the settings say.
	Models map[string]providers.Model
	// Today marks an arm that is about the model as it is now, and reuses no reply over a day old.
	Today bool
	// Stored is the field that [Trial.Stored] reads.
	Stored string
	// Fields lists what else the treatment needs every episode to have.
	Fields []string
	// Primary gives the overall score. Scorers are the others.
	Primary score.Scorer
	Scorers []score.Scorer

	link link
}

// StoredArm returns an arm whose output is already in the dataset.
func StoredArm(name, field string) Arm {
	return Arm{Name: name, Stored: field, Treat: AsStored{}.A}
}

func (a Arm) allScorers() []score.Scorer { return append([]score.Scorer{a.Primary}, a.Scorers...) }

// roles lists those that make the arm's output.
func (a Arm) roles() []string {
	var roles []string
	for _, step := range a.Steps {
		if !slices.Contains(roles, step.role()) {
			roles = append(roles, step.role())
		}
	}
	return roles
}

// Against returns the contrasts of the first arm with each of the others.
func Against(arms []Arm) (contrasts []results.Contrast) {
	for _, arm := range arms[1:] {
		contrasts = append(contrasts, results.Contrast{A: arms[0].Name, B: arm.Name, Stage: arm.link.stage()})
	}
	return contrasts
}

// judgePairwise swaps each arm's judge for its pairwise form.
func (p Phase) judgePairwise() error {
	if len(p.Arms) == 0 || len(p.Arms) != 2*max(len(p.Arms[0].link.stages), 1) {
		return errors.New("--pairwise takes a run with two arms")
	}
	for i, a := range p.Arms {
		if a.Primary.Pairwise == nil {
			return errors.New("--pairwise takes a run that is judged by a rubric")
		}
		p.Arms[i].Primary = a.Primary.Pairwise()
	}
	return nil
}

// A Planner makes the plan for one kind of run. It calls no model, and makes
// the same plan again when the run is resumed.
type Planner func(*Setup) (*Plan, error)

var planners = map[results.Kind]Planner{results.Experiment: planExperiment}

// RegisterKind adds a kind of run to the program; call it from init.
func RegisterKind(kind results.Kind, p Planner) { planners[kind] = p }

// A Setup is what a [Planner] works from.
type Setup struct {
	Options Options
	Inputs  *inputs.Reader
	// Resumed is nil for a new run.
	Resumed *results.Archive
}

// NewSetup completes the options and reads the settings. Close its Inputs when the run is over.
func NewSetup(o Options, resumed *results.Archive) (*Setup, error) {
	o, err := o.complete()
	if err != nil {
		return nil, err
	}
	source := inputs.Source{
		Dir: o.Dir, Data: o.Data, Stdin: o.Session.Stdin, Where: o.Where, Seed: o.Seed, Split: o.Split, Holdout: o.holdout(),
		Rubric: o.Rubric, Context: o.Context, Example: example.Files, Resumed: resumed,
	}
	if o.Below == nil { // or else --episodes counts those that are selected
		source.Episodes = o.Episodes
	}
	reader, err := inputs.Open(source)
	return &Setup{o, reader, resumed}, err
}

// Plan calls the planner of the options' kind.
func (s *Setup) Plan() (*Plan, error) {
	planner := planners[s.Options.Kind]
	if planner == nil {
		return nil, fmt.Errorf("this program cannot run a %q", s.Options.Kind)
	}
	return planner(s)
}
