package runner

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/checks"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/fieldname"
	"github.com/exp/exp/runner/internal/program"
	"github.com/exp/exp/runner/internal/stages"
	"github.com/exp/exp/runner/score"
)

// A Trial is what a treatment works with. It is safe for concurrent use.
type Trial struct {
	Episode dataset.Episode

	arm    *arm
	flags  map[string]string
	models *score.Caller
	// given is the work's.
	given string
	// affords is asked before each later turn of a program, with what the turns so far have used.
	affords func([]program.Usage) error

	mu         sync.Mutex
	program    *results.Program
	usage      []program.Usage
	later      map[string]string
	transcript []results.Message
	// held lists the conversations that the trial has held or read, one of which led to its output.
	held [][]results.Message
}

// Run hands the episode to a command or an endpoint, once for each turn, and returns
// its output. Package external makes such programs.
func (t *Trial) Run(ctx context.Context, p program.Program) (output string, err error) {
	question := t.Question()
	if chain := t.arm.link.stages; len(chain) > 1 { // or a program that echoes its input would seem to have made them
		question = question.Without(stages.Fields(chain[1:])...)
	}
	respond := func(e dataset.Episode, soFar []results.Message, last bool) ([]results.Message, error) {
		reply, err := t.runOnce(ctx, p, e, soFar)
		output = reply.Output
		switch {
		case err != nil:
		case soFar != nil && strings.TrimSpace(output) == "":
			err = errors.New("the output is empty")
		case !last:
			t.mu.Lock()
			used := t.usage
			t.mu.Unlock()
			err = t.affords(used)
		}
		if reply.Messages == nil {
			return []results.Message{{Role: transcript.Assistant, Content: chat.Said(output), Bare: true}}, err
		}
		return reply.Messages, err
	}
	var messages []results.Message
	if c := chat.Of(question); c != nil && t.arm.link.after == "" { // a later stage works on what the first has said
		id := json.RawMessage(score.Text(rand.Text()))
		messages, err = c.Hold(c.ForProgram(), func(e dataset.Episode, soFar []results.Message, last bool) ([]results.Message, error) {
			return respond(e.With(chat.TrialField, id), soFar, last)
		})
	} else if messages, err = respond(question, nil, true); messages[0].Bare && (!t.Episode.Has(checks.ExpectedTools) || strings.TrimSpace(output) == "") {
		messages = nil
	}
	t.hold(messages)
	return output, err
}

func (t *Trial) runOnce(ctx context.Context, p program.Program, e dataset.Episode, sent []results.Message) (program.Reply, error) {
	text, ran, err := p(ctx, e.JSON())
	var reply program.Reply
	if err == nil {
		reply, err = program.Read(text, t.arm.link.stages, sent)
	}
	for stage, output := range reply.Later {
		t.HandOver(stage, output)
	}
	t.Ran(ran, reply.Usage...)
	return reply, err
}

// Ran records a program that the treatment ran, and what that says it spent. [Trial.Run] does so itself.
func (t *Trial) Ran(ran results.Program, usage ...program.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.program, t.usage = &ran, append(t.usage, usage...)
}

func (t *Trial) hold(messages []results.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if messages != nil {
		t.held = append(t.held, messages)
	}
}

// transcriptOf is what the treatment transcribed itself, or else the conversation that its output came from.
func (t *Trial) transcriptOf(output string) []results.Message {
	if t.transcript != nil || t.held == nil || strings.TrimSpace(output) == "" {
		return t.transcript
	}
	for _, messages := range t.held {
		if chat.EndsIn(messages, output) {
			return messages
		}
	}
	return chat.EndingIn(t.held[len(t.held)-1], output)
}

// HandOver gives the output of a later stage. Under --through it is taken in place of making that stage.
func (t *Trial) HandOver(stage, output string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.later == nil {
		t.later = map[string]string{}
	}
	t.later[stage] = output
}

// Transcribe adds to the messages that led to the output. Scorers see them, and the archive keeps them.
func (t *Trial) Transcribe(messages ...results.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.transcript = append(t.transcript, messages...)
}

// Vars are values for a prompt, beside the episode's fields.
type Vars map[string]string

// Stored returns the output that the dataset holds for the run's stage. Of a conversation, that is the last answer.
func (t *Trial) Stored() (string, error) {
	answersToo := func(a *arm) bool { return a != t.arm && (a.Stored == "" || a.Stored == t.arm.Stored) }
	messages := chat.Stored(t.Episode, t.arm.Stored, slices.ContainsFunc(t.arm.phase.arms, answersToo))
	if messages == nil {
		return t.Episode.Text(t.arm.Stored)
	}
	t.hold(messages)
	if transcript.Last(messages) < 0 {
		return "", errors.New("the stored conversation has no answer")
	}
	return transcript.Output(messages), nil
}

// Flag returns the value of one of the experiment's flags.
func (t *Trial) Flag(name string) string { return t.flags[name] }

// Ask runs one of the arm's steps, and returns the model's reply, or its tool calls. If the step's
// prompt reads the episode's conversation, the model answers each turn, and the last reply is returned.
func (t *Trial) Ask(ctx context.Context, name string, vars Vars) (string, error) {
	s, err := t.step(name)
	if err != nil {
		return "", err
	}
	c := chat.Of(t.Episode)
	if c == nil || !c.Uses(s.template) {
		messages, err := s.template.Render(t.Episode, vars)
		if err != nil {
			return "", err
		}
		return t.call(ctx, s, messages)
	}
	if s.Tools == nil {
		s.Tools = c.Tools()
	}
	var reply providers.Message
	turnsLeft := len(c.Turns)
	messages, err := c.Ask(s.template, vars, func(messages []providers.Message) (_ providers.Message, err error) {
		turnsLeft--
		reply, err = t.complete(ctx, s, messages, turnsLeft > 0)
		return reply, err
	})
	t.hold(messages)
	if err != nil {
		return "", err
	}
	return cmp.Or(string(reply.ToolCalls), reply.Content), nil
}

// Send is [Trial.Ask] with a chat in place of the step's template. The step's system prompt comes before it.
func (t *Trial) Send(ctx context.Context, name string, messages []providers.Message) (string, error) {
	s, err := t.step(name)
	if err != nil {
		return "", err
	}
	rendered, err := s.template.Render(t.Episode, nil)
	if err != nil {
		return "", err
	}
	if s.hasSystem(t.flags) {
		messages = slices.Concat(rendered[:1], messages)
	}
	return t.call(ctx, s, messages)
}

func (t *Trial) step(name string) (step, error) {
	s, ok := t.arm.steps[name]
	if !ok {
		return s, fmt.Errorf("the step %q is not declared in Steps%s", name, t.arm.Name)
	}
	if s.original != nil && t.given != "" {
		return s.rewritten(t.given)
	}
	return s, nil
}

// call asks once. A reply of a model with tools is a transcript, even if it calls none.
func (t *Trial) call(ctx context.Context, s step, messages []providers.Message) (string, error) {
	reply, err := t.complete(ctx, s, messages, false)
	if s.Tools != nil && err == nil {
		t.hold([]results.Message{chat.Record(reply)})
	}
	return cmp.Or(string(reply.ToolCalls), reply.Content), err
}

func (t *Trial) complete(ctx context.Context, s step, messages []providers.Message, continues bool) (providers.Message, error) {
	req := providers.Request{Messages: messages, Tools: s.Tools, Body: s.Body, Responses: s.Responses, Continues: continues, TakeCutOff: s.TakeCutOff}
	if s.Schema != "" {
		req.Schema = json.RawMessage(s.Schema)
	}
	reply, err := t.models.Step(ctx, s.Name, s.role(), req)
	return reply.Message(), err
}

// CutOff reports whether a step with TakeCutOff has taken such a reply.
func (t *Trial) CutOff() bool {
	return slices.ContainsFunc(t.models.Calls(), func(c results.Call) bool { return c.CutOff })
}

// Revise is [Trial.Ask] with the stored output as each of the step's Vars.
func (t *Trial) Revise(ctx context.Context, step string) (string, error) {
	stored, err := t.Stored()
	if err != nil {
		return "", err
	}
	vars := Vars{}
	for _, name := range t.arm.steps[step].Vars {
		vars[name] = stored
	}
	return t.Ask(ctx, step, vars)
}

// Question is what a program under test may see of the episode: none of the
// fields that the arm's scorers read as the expected answer, and none of a suite's checks.
func (t *Trial) Question() dataset.Episode {
	expected := append([]string{"no_other_tools"}, chat.SuiteKeys...)
	for _, s := range t.arm.scorersOf(t.Episode) {
		expected = append(expected, s.Expected...)
		for _, field := range s.Context {
			if fieldname.IsReference(field) {
				expected = append(expected, field)
			}
		}
	}
	var withheld []string
	for _, field := range expected {
		withheld = append(withheld, copiesOf(t.Episode, field)...)
	}
	return t.Episode.Without(withheld...)
}

// copiesOf lists a field, and the other places where an export has the same. What is asked is never withheld.
func copiesOf(e dataset.Episode, field string) []string {
	prefixes := []string{"inputs.", "input.", "input_", ""}
	name := strings.ToLower(strings.TrimSpace(field))
	for _, prefix := range prefixes {
		name = strings.TrimPrefix(name, prefix)
	}
	value := e.Raw(field)
	if value == nil || name == "id" || name == "inputs" || slices.Contains(fieldname.Input, name) {
		return nil
	}
	var copies []string
	for _, prefix := range prefixes {
		if bytes.Equal(e.Raw(prefix+name), value) {
			copies = append(copies, prefix+name)
		}
	}
	return append(copies, field)
}
