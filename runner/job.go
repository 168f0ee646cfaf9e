package runner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	_ "github.com/exp/exp/runner/checks" // every program that runs experiments has the built-in checks
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/inputs"
	"github.com/exp/exp/runner/internal/prefixes"
	"github.com/exp/exp/runner/internal/roles"
	"github.com/exp/exp/runner/score"
)

// A job is a plan with its models and prompts, checked as far as is free.
type job struct {
	opts    Options
	inputs  *inputs.Reader
	resumed *results.Archive // nil for a new run
	plan    *Plan

	phases   []*phase
	arms     []*arm // of all phases
	offline  bool
	models   map[string]providers.Model
	rivals   roles.Rivals
	steps    prefixes.Steps
	by       []string
	gates    []results.Gate
	baseline *results.Archive // nil without --baseline
	// firsts is read-locked by each arm's first trial under a cap.
	firsts sync.RWMutex
	// stopped is why the run is ending, for the trials that wait for a slot.
	stopped atomic.Pointer[string]
}

type phase struct {
	spec    Phase
	arms    []*arm
	repeats int
}

// chooses reports that the phase's scores are compared with nothing.
func (p *phase) chooses() bool { return p.spec.Name != "" }

// verdict is the phase whose arms are compared.
func (j *job) verdict() *phase { return j.phases[len(j.phases)-1] }

// An arm is an [Arm] with its prompts read and its scorers bound.
type arm struct {
	Arm
	phase   *phase
	steps   map[string]step
	primary score.Bound
	scorers []score.Bound // the primary one too
	// scoredAlike names the arms of its phase whose scorers are the same, itself included.
	scoredAlike []string
	// slots bounds a treatment that no provider's limit holds back.
	slots chan struct{}
	// begun counts its treatments.
	begun atomic.Int64
	// paused is set while its failures are looked into.
	paused atomic.Bool
	// dearest is the most that its program has said that a trial cost.
	dearest atomic.Pointer[float64]
	// first lets one trial run alone under a cap, since only its end tells what a program costs.
	first sync.Once
	// priced is closed by setPriced, once a trial has shown what its own code spends.
	priced    chan struct{}
	setPriced func()
}

// ownCodeAtOnce is the default concurrency of treatments that call no model through exp.
const ownCodeAtOnce = 8

func withJob[T any](o Options, resumed *results.Archive, use func(*job) (T, error)) (none T, err error) {
	s, err := NewSetup(o, resumed)
	if err != nil {
		return none, err
	}
	defer s.Inputs.Close()
	j, err := newJob(s)
	if err != nil {
		return none, err
	}
	return use(j)
}

func newJob(s *Setup) (*job, error) {
	plan, err := s.Plan()
	if err != nil {
		return nil, err
	}
	j := &job{opts: s.Options, inputs: s.Inputs, resumed: s.Resumed, plan: plan, by: s.Options.By}
	if len(j.by) == 0 {
		j.by = plan.By
	}
	if j.opts.Pairwise {
		if err := plan.Phases[len(plan.Phases)-1].judgePairwise(); err != nil {
			return nil, err
		}
	}
	if (j.opts.StopEarly || j.opts.Margin > 0) && (len(plan.Contrasts) == 0 || plan.Questions.Findings) {
		return nil, errors.New("--stop-early and --margin take a run that compares arms")
	}
	if arms := plan.compares(); arms > MaxArms {
		return nil, fmt.Errorf("this run has %d arms, and may have at most %d", arms, MaxArms)
	}
	for _, bind := range []func() error{j.bindArms, j.bindGates, j.rivalsDiffer, j.keyRows, j.checkData, j.checkSearch} {
		if err := bind(); err != nil {
			return nil, err
		}
	}
	return j, nil
}

func (j *job) bindArms() error {
	binder, err := j.bindRoles()
	if err != nil {
		return err
	}
	for _, spec := range j.plan.Phases {
		p := &phase{spec: spec, repeats: cmp.Or(spec.Repeats, j.opts.Repeats)}
		for _, a := range spec.Arms {
			if j.arm(a.Name) != nil {
				return fmt.Errorf("two arms are named %q", a.Name)
			}
			bound, err := j.bindArm(a, binder)
			if err != nil {
				return err
			}
			bound.phase = p
			p.arms = append(p.arms, bound)
			j.arms = append(j.arms, bound)
		}
		j.phases = append(j.phases, p)
	}
	j.findPrefixes()
	return nil
}

// arm returns the named arm, or nil.
func (j *job) arm(name string) *arm {
	if i := slices.IndexFunc(j.arms, func(a *arm) bool { return a.Name == name }); i >= 0 {
		return j.arms[i]
	}
	return nil
}

func (j *job) bindRoles() (b roles.Binder, err error) {
	var used []string
	fixed := map[string]providers.Model{}
	for _, p := range j.plan.Phases {
		for _, a := range p.Arms {
			used = append(used, a.roles()...)
			maps.Copy(fixed, a.Models)
			for _, s := range a.allScorers() {
				used = append(used, s.Roles...)
				maps.Copy(fixed, s.FixedModels())
			}
		}
	}
	slices.Sort(used)
	used = slices.Compact(used)
	b.Settings = config.Roles{Flags: j.opts.Models, Getenv: j.opts.Session.Getenv, Config: j.inputs.Config, Defaults: j.inputs.Defaults.Models}
	// A first try never spends money, whatever keys are in the environment.
	firstTry := j.resumed == nil && j.inputs.OnSample() && len(j.opts.Models) == 0 && !slices.ContainsFunc(used, b.Settings.Named)
	j.offline = j.opts.Offline || firstTry
	if j.offline && example.StandIn == nil {
		return b, errors.New("this program has no offline stand-ins")
	}
	b.Offline = j.offline
	if j.resumed != nil {
		b.Earlier = map[string]results.Model{}
		maps.Copy(b.Earlier, j.resumed.Manifest.Models)
	}
	j.models, err = b.Bind(used, fixed)
	return b, err
}

func (j *job) bindArm(a Arm, binder roles.Binder) (*arm, error) {
	bound := &arm{Arm: a, steps: map[string]step{}, priced: make(chan struct{})}
	bound.setPriced = sync.OnceFunc(func() { close(bound.priced) })
	for _, s := range a.Steps {
		if s.Name == "" || s.Role == "" || s.Prompt == "" && s.Flag == "" {
			return nil, fmt.Errorf("each step of arm %s needs a Name, a Role and a Prompt", a.Name)
		}
		read, err := a.read(s, j.inputs, j.opts.Dir, j.plan.Flags)
		if err != nil {
			return nil, err
		}
		bound.steps[s.Name] = read
	}
	if len(a.Steps) == 0 {
		bound.slots = make(chan struct{}, cmp.Or(j.opts.Concurrency, ownCodeAtOnce))
	}
	taken := map[string]bool{}
	for _, s := range a.allScorers() {
		b, err := s.In(j.inputs.Config.Language).Bind(binder.WithStandby(j.models, s.StandbyRoles()))
		if err != nil {
			return nil, err
		}
		if j.resumed != nil {
			b = b.Continuing(j.resumed.Manifest.Arm(a.Name))
		}
		for _, d := range s.Dimensions {
			if taken[d.Name] {
				return nil, fmt.Errorf("two scorers of arm %s give a score named %q", a.Name, d.Name)
			}
			taken[d.Name] = true
		}
		if bound.scorers == nil {
			bound.primary = b
		}
		bound.scorers = append(bound.scorers, b)
	}
	return bound, nil
}

// rivalsDiffer refuses arms that ask for different settings and would be sent the same.
func (j *job) rivalsDiffer() error {
	var armRoles [][]string
	for _, a := range j.verdict().arms {
		if a.link.after != "" {
			continue
		}
		armRoles = append(armRoles, a.roles())
	}
	j.rivals = roles.RivalsOf(armRoles, j.models)
	return j.rivals.Check()
}

// scorersOf lists the scorers that the arm applies to an episode.
func (a *arm) scorersOf(e dataset.Episode) []score.Scorer {
	var scorers []score.Scorer
	for _, s := range a.scorers {
		scorers = append(scorers, s.For(e)...)
	}
	return scorers
}

// timed reports whether the latency of the arm's output is scored.
func (a *arm) timed(e dataset.Episode) bool {
	return slices.ContainsFunc(a.scorersOf(e), func(s score.Scorer) bool { return s.Timed })
}

func (j *job) poolConfig() providers.Config {
	session := j.opts.Session
	c := j.inputs.Config.Pool(session.Getenv)
	c.Budget = providers.NewBudget(j.opts.MaxCost, providers.Spending{}, nil)
	c.Concurrency, c.Patience, c.Transport = j.opts.Concurrency, session.patience, session.Transport
	c.Flex = j.opts.Flex
	return c
}

// flexWarnings names the models that --flex makes no cheaper.
func (j *job) flexWarnings(pool *providers.Pool) (warnings []string) {
	for _, m := range j.models {
		if warning := pool.FlexWarning(m); warning != "" && !j.offline {
			warnings = append(warnings, warning)
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

func (j *job) checkModels(pool *providers.Pool, needKeys bool) error {
	if needKeys && j.plan.Lacks != nil {
		return j.plan.Lacks
	}
	if j.offline {
		return nil
	}
	return roles.CheckModels(pool, j.models, needKeys)
}
