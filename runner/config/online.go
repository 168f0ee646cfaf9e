package config

import (
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

// DailyCost caps spending, in US dollars a day. Infinity means no cap.
type DailyCost struct {
	// Guardrails has no default, since at the cap they block: one that calls a paid model needs it.
	Guardrails *float64 `yaml:"guardrails"`
	// Monitors defaults to 1.
	Monitors *float64 `yaml:"monitors"`
}

// A Scope is what guardrails and monitors share: a scorer, and the calls that it sees.
type Scope struct {
	// Name defaults to the scorer's.
	Name string `yaml:"name"`
	// Operations defaults to all.
	Operations []string   `yaml:"operations"`
	Check      score.Spec `yaml:"check"`
	// Scorer stands in for Check, in Go.
	Scorer *score.Scorer `yaml:"-"`
	// Model is "provider:model". It replaces the models of the scorer's roles.
	Model string `yaml:"model"`
	// Timeout bounds one scoring. It defaults to 10 seconds for a guardrail and 2 minutes for a monitor.
	Timeout time.Duration `yaml:"timeout"`
}

// A Guardrail checks text before it goes on.
type Guardrail struct {
	Scope `yaml:",inline"`
	// On is input, output (the default) or both.
	On string `yaml:"on"`
	// Action is taken on text that fails the check. It defaults to [results.Block].
	Action results.Action `yaml:"action"`
	// Retries is how often to regenerate; the default is 1.
	Retries int `yaml:"retries"`
	// Template is the answer of the action template, and of regenerate once its retries are spent.
	Template string `yaml:"template"`
	// OnError is block (the default) or pass, for when the check cannot be made.
	OnError string `yaml:"on_error"`
	// Keep stores refused text as it was, not with the offending spans masked.
	Keep bool `yaml:"keep"`
}

// A Monitor scores a share of calls in the background, with one of a check, a rubric and a prompt.
type Monitor struct {
	Scope `yaml:",inline"`
	// Filter lists conditions on the arguments, as --where takes them.
	Filter []string `yaml:"filter"`
	// Sample is the share of calls to score; the default is all.
	Sample *float64 `yaml:"sample"`
	// Threshold is the score under which it alerts, in place of slack.threshold. 0 is none.
	Threshold *float64 `yaml:"threshold"`
	// Rubric is a file, or the name of one in the folder rubrics.
	Rubric string `yaml:"rubric"`
	// Prompt may name {output}, {inputs} and each {argument}.
	Prompt string `yaml:"prompt"`
}
