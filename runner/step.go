package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/execute"
	"github.com/exp/exp/runner/internal/inputs"
	"github.com/exp/exp/runner/internal/prefixes"
	"github.com/exp/exp/runner/internal/reuse"
	"github.com/exp/exp/runner/prompt"
	"github.com/exp/exp/runner/score"
)

// A step is a [Step] with its prompts read.
type step struct {
	Step
	// template is own after any system prompt. Original is whichever of the two a search rewrites.
	template, own, system, original *prompt.Template
}

// read reads and archives a step's prompts. A flag's path starts at dir.
func (a Arm) read(s Step, in *inputs.Reader, dir string, flags map[string]string) (_ step, err error) {
	read := step{Step: s}
	one := func(name, typed string) (*prompt.Template, error) {
		if text, ok := a.Prompts[name]; ok {
			return in.ParsePrompt(name, a.PromptDir, []byte(text))
		}
		path := name
		if typed != "" {
			name, path = typed, config.Join(dir, typed)
		}
		t, err := in.Prompt(name, path)
		if _, unread := errors.AsType[*fs.PathError](err); unread {
			err = fmt.Errorf("the prompt of the step %q: %w", s.Name, err)
		}
		if name == s.searched {
			read.original = t
		}
		return t, err
	}
	typed, typedSystem := s.typed(flags)
	if read.own, err = one(s.Prompt, typed); err == nil && s.hasSystem(flags) {
		read.system, err = one(s.System, typedSystem)
	}
	if err != nil {
		return read, err
	}
	return read.joined(), nil
}

func (s step) joined() step {
	s.template = s.own
	if s.system != nil {
		s.template = s.own.WithSystem(s.system)
	}
	return s
}

// rewritten returns the step with a search's text in place of the original.
func (s step) rewritten(text string) (step, error) {
	t, err := s.original.Rewritten(text)
	if err != nil {
		return s, err
	}
	if s.original == s.own {
		s.own = t
	} else {
		s.system = t
	}
	return s.joined(), nil
}

// findPrefixes lists what the run's calls may have in common.
func (j *job) findPrefixes() {
	j.steps.Data = j.plan.Data
	same := func(x, y score.Bound) bool { return x.Fingerprint == y.Fingerprint }
	for _, a := range j.arms {
		for _, other := range a.phase.arms {
			if slices.EqualFunc(a.scorers, other.scorers, same) {
				a.scoredAlike = append(a.scoredAlike, other.Name)
			}
		}
		for _, s := range a.steps {
			j.steps.List = append(j.steps.List, &prefixes.Step{
				Arm: a.Name, Key: score.StepKey(s.role(), s.Name), Model: j.models[s.role()], Form: s.Schema + string(s.Tools),
				Template: s.template, Vars: s.Vars, Each: s.each, Later: a.link.after != "",
			})
		}
	}
}

// making returns the client for an arm's treatment.
func (j *job) making(client reuse.Client, w execute.Work, a *arm, e dataset.Episode) providers.Client {
	steps := j.steps
	if w.Given != "" { // a search sends a template of its own
		steps.List = nil
	}
	return steps.Making(client.NoOlder(a.oldestReply(e)), w.Counts, a.Name, a.given(e), len(a.Steps) > 0 && a.timed(e))
}

// scoring returns the client for an arm's scorers. At a later stage, the background holds each trial's own outputs.
func (a *arm) scoring(client providers.Client, w execute.Work) providers.Client {
	arms := a.scoredAlike
	if a.primary.Relative { // which scores the two arms' trials as one
		arms = []string{a.Name}
	}
	return prefixes.Scoring(client, w.Counts, arms, a.link.after == "")
}
