// Package golden is the one model of a suite, whatever file it came from: cases
// that carry their checks, and the targets that answer them.
package golden

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/score"
)

// A Suite is cases and targets. The first target is the control.
type Suite struct {
	Cases []Case
	// Checks apply to every case, before its own.
	Checks []Check
	// Shared is whatever else decides the scores of every case.
	Shared  string
	Targets []Target
	Gates   []string
	// Peers means that no target is a before: each is gated.
	Peers bool
	// Repeats, unless 0, stands in for --repeats.
	Repeats int
	// Notices tell what the suite takes from the environment, and where it sends things. Lacks is as in [runner.Plan].
	Notices []string
	Lacks   error
	// Warnings are for a dry run to give.
	Warnings []string
	// Finish is as in [runner.Plan].
	Finish func(context.Context, *results.Archive) error
	// Graders fixes the models of roles that checks name.
	Graders map[string]providers.Model
}

// A Case is one input and what must hold for its answer.
type Case struct {
	// ID may be empty. One is then made of Key and the checks.
	ID, Key string
	// Source is "file:line".
	Source string
	Fields []Field
	Checks []Check
	// Threshold, if set, is the weighted mean of the checks' scores that passes
	// the case. Otherwise every check must pass.
	Threshold *float64
	// Unchecked lets it run with no check.
	Unchecked bool
}

// A Field is a named JSON value.
type Field struct {
	Name  string
	Value score.Value
}

// Get returns a field's value, or "".
func (c *Case) Get(name string) score.Value {
	if i := slices.IndexFunc(c.Fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return c.Fields[i].Value
	}
	return ""
}

// Add gives the case a field, unless the value is empty or the name is taken.
func (c *Case) Add(name string, value score.Value) {
	if value != "" && c.Get(name) == "" {
		c.Fields = append(c.Fields, Field{name, value})
	}
}

// A Check asks for a scorer.
type Check struct {
	score.Spec
	// Source is "file:line".
	Source string
	// Weight is the check's part in a case's threshold. At 0 it fails no case.
	Weight float64
	// Metric, if set, is a pass rate that stands in for the scorer's own dimensions.
	Metric string
	// Turn, counted from 1, is the one turn that it is about. At 0 it is about the whole case.
	Turn int
	// OfAnswer marks a check against the answer that the case's own conversation ends with.
	OfAnswer bool
	// Scorer, if set, is ready made, and the Spec only describes it. Uses are the checks that it is made of.
	Scorer *score.Scorer
	Uses   []Check
}

// A Recipe is the same for checks that would be built alike.
type Recipe struct {
	spec      score.Spec
	threshold string
	weight    float64
	metric    string
	turn      int
	scorer    *score.Scorer
}

// Recipe leaves out where the check stands.
func (c Check) Recipe() Recipe {
	r := Recipe{c.Spec, "", c.Weight, c.Metric, c.Turn, c.Scorer}
	if c.Threshold != nil { // each case has its own pointer
		r.spec.Threshold, r.threshold = nil, fmt.Sprint(*c.Threshold)
	}
	return r
}

// Build returns the check's scorer.
func (c Check) Build() (score.Scorer, error) {
	if c.Scorer != nil {
		return *c.Scorer, nil
	}
	return c.Spec.Build()
}

// A Target makes the answers: a prompt and model, a command, an endpoint or a field.
type Target struct {
	Name  string
	Label string
	// Prompt names a template, and Template is its text.
	Prompt, Template string
	// System is the path of a system prompt.
	System string
	// Model is nil for that of the role writer.
	Model *providers.Model
	// Tools, Body, Responses and TakeCutOff are as in [providers.Request].
	Tools      json.RawMessage
	Body       map[string]json.RawMessage
	Responses  bool
	TakeCutOff bool
	// Beside is as in [runner.Step].
	Beside string
	// Command runs in Dir.
	Command, Dir string
	URL, Field   string
	Headers      []string
	Timeout      time.Duration
	// Output is the field of stored answers. Free marks ones that took no time or money to make.
	Output string
	Free   bool
	// Treat, if set, makes the answers, with the [Step] of the Model if there is one. Program is all else that decides them.
	Treat   runner.Treatment
	Program string
	// Skip, if set, is a field that marks the cases that are not meant for it.
	Skip string
	// Apart means that it has no checked case in common with the control.
	Apart bool
	// Around, if set, wraps the scoring of this target's answers.
	Around func(score.Scorer) score.Scorer
}

// Step names the one step of a target that is a model.
const Step = "answer"

// At is the Source of a line.
func At(file string, line int) string { return fmt.Sprintf("%s:%d", file, line) }

// Problems collects all that is wrong with a suite, so that one run tells of it all.
type Problems struct {
	list []error
	seen map[string]int
}

// Add notes a problem at a place. Only the first few places of each are kept.
func (p *Problems) Add(source, format string, args ...any) {
	const mostPlaces = 3
	text := fmt.Sprintf(format, args...)
	if p.seen == nil {
		p.seen = map[string]int{}
	}
	whole := source + ": " + text
	if p.seen[whole]++; p.seen[whole] > 1 {
		return
	}
	if p.seen[text]++; p.seen[text] == mostPlaces+1 {
		whole += " (and perhaps further on)"
	}
	if p.seen[text] <= mostPlaces+1 {
		p.list = append(p.list, errors.New(whole))
	}
}

// Err is nil if there is no problem.
func (p *Problems) Err() error {
	const most = 100
	if n := len(p.list) - most; n > 0 {
		return errors.Join(append(p.list[:most:most], fmt.Errorf("and %d more", n))...)
	}
	return errors.Join(p.list...)
}
