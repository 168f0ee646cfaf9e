// Package forecast estimates the calls and tokens of a run before they are made.
package forecast

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/list"
	"github.com/exp/exp/runner/prompt"
	"github.com/exp/exp/runner/score"
)

// Guesses, in tokens, at what cannot be known before a call.
const (
	typicalOutput = 500
	typicalItems  = 5
	perDimension  = 70
	examples      = 4 // with the rubric
	// unseenReply is for a model that has not answered yet.
	unseenReply = 2048
)

var reasoning = guess{low: 0, likely: 2000, high: 8000}

// A need is the calls of one step, or of one role's scoring, in one trial.
type need struct {
	role, step string // step is a [providers.Request.Step]
	model      providers.Model
	calls      float64
	// input and output are the tokens of one call.
	input, output guess
	// read and written are the shares of the input that a like run read from the prompt cache, and wrote to it.
	read, written float64
	timed         bool
	// measured is set if a like run has replaced any guess.
	measured bool
}

type guess struct{ low, likely, high float64 }

// around is a guess that may be off by a factor either way.
func around(likely, factor float64) guess { return guess{likely / factor, likely, likely * factor} }

// cost is that of the need's calls in one trial, or 0 without a price.
func (n need) cost(pool *providers.Pool, input, output float64) float64 {
	if n.model.MaxTokens > 0 {
		output = min(output, float64(n.model.MaxTokens))
	}
	// One typical call is priced, since long prompts have rates of their own.
	read, written := int(input*n.read), int(input*n.written)
	tokens := providers.Tokens{Input: int(input) - read - written, CachedInput: read, CacheWrite: written, Output: int(output)}
	return n.calls * pool.LikelyCost(n.model, tokens, n.timed)
}

// A Run is what there is to know of a run before its first call.
type Run struct {
	Arms    []Arm
	Data    *dataset.Set
	Dataset results.Dataset
	Inputs  map[string]string
	Models  map[string]providers.Model
}

// An Arm is the calls that make and score one arm's outputs.
type Arm struct {
	Name string
	// Stored is the field whose text is as long as an output is likely to be.
	Stored  string
	Steps   []Step
	Scorers func(dataset.Episode) []score.Scorer
	// Pairwise means that its judge sees its output beside the other arm's.
	Pairwise bool
	// Untested is as for a [score.Scorer].
	Untested func(dataset.Episode) results.Outcome
}

// A Step is one call of a treatment.
type Step struct {
	Name, Role string
	Vars       []string
	// Each is the path of a list with a call for each item.
	Each     string
	Template *prompt.Template
	// Echoes is the tokens of a template that the step is shown, beside a few outputs, and writes anew.
	Echoes int
	// Beside is the tokens that each call is sent beside its template, such as its tools.
	Beside int
}

// Needs estimates a trial of each arm, by its name, from some first episodes and from what a like run took.
func (r Run) Needs(episodes int, like Like) (map[string]Needs, error) {
	episodes = min(episodes, r.Data.Len())
	counts := map[string]callCounts{}
	for _, a := range r.Arms {
		counts[a.Name] = callCounts{}
	}
	timed := map[string]bool{}
	for i := range episodes {
		e, err := r.Data.At(i)
		if err != nil {
			return nil, err
		}
		tokens := fieldTokens(e)
		for _, a := range r.Arms {
			if a.Untested(e) != results.Skipped {
				a.guessCalls(counts[a.Name], e, tokens)
			}
			timed[a.Name] = timed[a.Name] || slices.ContainsFunc(a.Scorers(e), func(s score.Scorer) bool { return s.Timed })
		}
	}
	needs := map[string]Needs{}
	for arm, c := range counts {
		for _, step := range slices.Sorted(maps.Keys(c)) {
			n := c[step].need(step, episodes)
			n.model, n.timed = r.Models[n.role], timed[arm] && step != score.StepKey(n.role, "")
			n.input = around(n.input.likely, 1.5)
			n.output = withReasoning(around(n.output.likely, 2), n.model)
			needs[arm] = append(needs[arm], like.correct(arm, n))
		}
	}
	return needs, nil
}

func withReasoning(output guess, m providers.Model) guess {
	if m.Effort != "none" && !strings.HasPrefix(m.Name, "gpt-4") && !strings.Contains(m.Name, "embed") {
		output = guess{output.low + reasoning.low, output.likely + reasoning.likely, output.high + reasoning.high}
	}
	if m.MaxTokens > 0 {
		output.likely = min(output.likely, float64(m.MaxTokens))
	}
	return output
}

// callCounts adds up calls by step.
type callCounts map[string]callCount

type callCount struct {
	role                 string
	calls, input, output int
}

func (c callCounts) add(role, step string, calls, input, output int) {
	key := score.StepKey(role, step)
	sum := c[key].plus(calls, input, output)
	sum.role = role
	c[key] = sum
}

func (c callCount) plus(calls, input, output int) callCount {
	return callCount{c.role, c.calls + calls, c.input + calls*input, c.output + calls*output}
}

func (c callCount) need(step string, trials int) need {
	calls := float64(c.calls)
	return need{
		role: c.role, step: step, calls: calls / float64(trials),
		input: guess{likely: float64(c.input) / calls}, output: guess{likely: float64(c.output) / calls},
	}
}

// fieldTokens measures each field once, however many prompts use it.
func fieldTokens(e dataset.Episode) func(field string) int {
	known := map[string]int{}
	return func(field string) int {
		if _, ok := known[field]; !ok {
			text, _ := e.Text(field) // a missing field adds nothing
			known[field] = providers.EstimateTokens(text)
		}
		return known[field]
	}
}

// guessCalls takes each step to be called once, and each output to be as long as the stored one.
func (a Arm) guessCalls(c callCounts, e dataset.Episode, tokens func(field string) int) {
	stored, _ := e.Text(a.Stored)
	output := cmp.Or(providers.EstimateTokens(stored), typicalOutput)
	calls, turns := 1, 1
	var said int // by the user, in live turns
	conversation := chat.Of(e)
	if conversation != nil && conversation.Turns != nil {
		turns, said = len(conversation.Turns), providers.EstimateTokens(strings.Join(conversation.Turns, "\n"))
	}
	for _, s := range a.Steps {
		in := s.Beside + providers.EstimateTokens(s.Template.Text) + output*len(s.Vars)
		for _, field := range list.Without(s.Template.Names(), s.Vars...) {
			in += tokens(field)
		}
		if s.Each != "" {
			text, _ := e.Text(s.Each) // a list that is yet to be made is guessed at
			if list, isList := score.Items(text); isList {
				calls = max(len(list), 1)
			} else {
				calls = typicalItems
			}
		}
		if conversation == nil || !conversation.Uses(s.Template) {
			if s.Echoes > 0 {
				in, output = in+s.Echoes+examples*(output+typicalOutput), s.Echoes+perDimension
			}
			c.add(s.Role, s.Name, calls, in, output/calls)
			continue
		}
		if !slices.ContainsFunc(s.Template.Names(), conversation.Holds) {
			in += tokens(conversation.Field)
		}
		// The mean turn is sent half of the replies before the last.
		c.add(s.Role, s.Name, calls*turns, in+output*(turns-1)/2, output/calls)
	}
	output = said + turns*output
	for _, s := range a.Scorers(e) {
		if len(s.Roles) == 0 {
			continue
		}
		items := 1
		if s.PerItem {
			list, _ := score.Items(stored)
			items = max(len(list), calls)
		}
		in := providers.EstimateTokens(s.Definition) + output/items
		for _, field := range slices.Concat(s.Fields, s.Context) {
			in += tokens(field)
		}
		roles := s.Roles
		if s.Relative { // the two arms share these calls, and each call holds both outputs
			roles, in = roles[:len(roles)/2], in+output
		}
		for _, role := range roles {
			c.add(role, "", items, in, perDimension*len(s.Dimensions))
		}
	}
}
