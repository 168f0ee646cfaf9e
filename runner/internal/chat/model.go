package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/prompt"
)

var printedField = regexp.MustCompile(`\{-?\s*\.?([\pL\d_. -]*[\pL\d_])\s*(?:\|\s*(?:trim|safe|string)\s*)*-?}`)

// Printed lists the fields that a template prints whole.
func Printed(template string) (fields []string) {
	for _, m := range printedField.FindAllStringSubmatch(template, -1) {
		fields = append(fields, m[1])
	}
	return fields
}

// Holds reports whether a field, or the one that a path starts at, has the messages so far on each turn.
func (c *Conversation) Holds(path string) bool {
	field, _, _ := strings.Cut(strings.ToLower(path), ".")
	return field == MessagesField || field == c.Field && field != TurnsField
}

// Uses reports whether a template takes part in the conversation.
func (c *Conversation) Uses(t *prompt.Template) bool {
	return slices.ContainsFunc(t.Names(), func(name string) bool { return name == InputField || c.Holds(name) })
}

// placeholder stands in a rendered prompt where the messages go.
const placeholder = "\x00messages\x00"

// compose puts the messages so far in place of one that is only their field. A template that
// reads only the input wraps the user's last message. Any other lays out the messages itself.
func (c *Conversation) compose(t *prompt.Template, e dataset.Episode, vars map[string]string, soFar []providers.Message) ([]providers.Message, error) {
	marked := map[string]string{}
	for _, field := range Printed(t.Text) {
		if c.Holds(field) && Parse(string(e.Raw(field))) != nil {
			marked[field] = placeholder
		}
	}
	maps.Copy(marked, vars)
	rendered, err := t.Render(e, marked)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(t.Names(), c.Holds) {
		last := len(rendered) - 1
		if rendered[last].Role != transcript.User {
			return nil, errors.New("a prompt that wraps a conversation's input must end with the user's message")
		}
		for i, m := range slices.Backward(soFar) {
			if m.Role == transcript.User {
				return slices.Concat(rendered[:last], soFar[:i], rendered[last:], soFar[i+1:]), nil
			}
		}
		return append(rendered[:last], soFar...), nil
	}
	var chat []providers.Message
	for _, m := range rendered {
		switch {
		case strings.TrimSpace(m.Content) == placeholder:
			chat = append(chat, soFar...)
		case strings.Contains(m.Content, placeholder):
			return nil, fmt.Errorf("%s is a list of chat messages, which the prompt would print as JSON; give the prompt as a system prompt, or add | tojson if that is meant", c.Field)
		default:
			chat = append(chat, m)
		}
	}
	return chat, nil
}

// A Model answers a chat.
type Model func(chat []providers.Message) (providers.Message, error)

// Ask takes a model through the conversation, and returns the transcript. That holds
// nothing of the template, which would tell a judge the arm.
func (c *Conversation) Ask(t *prompt.Template, vars map[string]string, model Model) ([]results.Message, error) {
	native := map[int]json.RawMessage{} // what the service wants back with each of its replies
	return c.Hold(c.ForModel(), func(e dataset.Episode, soFar []results.Message, last bool) ([]results.Message, error) {
		sent := make([]providers.Message, len(soFar))
		for i, m := range soFar {
			sent[i] = providers.Message{Role: m.Role, Content: m.Content, ToolCalls: m.ToolCalls, ToolCallID: m.ToolCallID, Native: native[i]}
		}
		chat, err := c.compose(t, e, vars, sent)
		if err != nil {
			return nil, err
		}
		reply, err := model(chat)
		native[len(soFar)] = reply.Native
		step := Record(reply)
		if calls := transcript.Calls(step); calls != nil && !last {
			return nil, fmt.Errorf("called %s before the last turn, and exp runs no tools", calls[0].Name)
		}
		return []results.Message{step}, err
	})
}

// Record is a message as archives keep it.
func Record(m providers.Message) results.Message {
	return results.Message{Role: m.Role, Content: m.Content, ToolCalls: m.ToolCalls, ToolCallID: m.ToolCallID}
}

// A Step is a template, and the names of the values that it gets at run time.
type Step struct {
	Template *prompt.Template
	Vars     []string
}

// Vet says why an arm's steps cannot take a model through the dataset's conversations. It also
// returns the fields that no episode need have, since each that lacks one is a conversation, which gives it.
func Vet(data *dataset.Set, steps []Step) (supplied []string, err error) {
	const most = 10
	var errs []error
	supplied = []string{InputField, MessagesField}
	found := false
	for e, err := range data.All() {
		if err != nil || len(errs) >= most {
			return nil, errors.Join(append(errs, err)...)
		}
		c := Of(e)
		if c == nil {
			supplied = slices.DeleteFunc(supplied, func(field string) bool { return !e.Has(field) })
			continue
		}
		found = true
		users := slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return !c.Uses(s.Template) })
		if c.Turns != nil && len(users) == 0 && !slices.ContainsFunc(steps, func(s Step) bool { return slices.Contains(s.Template.Names(), TurnsField) }) {
			errs = append(errs, fmt.Errorf("%s: the prompt reads neither input nor messages, so the turns would not be sent; give it as a system prompt", cmp.Or(e.Source, e.ID)))
		}
		for _, s := range users {
			if err := c.vet(s.Template, s.Vars); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", cmp.Or(e.Source, e.ID), err))
			}
		}
	}
	if !found {
		supplied = nil
	}
	return supplied, errors.Join(errs...)
}

// vet holds the conversation with a model that says nothing.
func (c *Conversation) vet(t *prompt.Template, vars []string) error {
	values := map[string]string{}
	for _, name := range vars {
		values[name] = name
	}
	_, err := c.Ask(t, values, func(chat []providers.Message) (providers.Message, error) {
		reply := providers.Message{Role: transcript.Assistant, Content: "..."}
		laysOut := slices.ContainsFunc(t.Names(), c.Holds) && !slices.ContainsFunc(Printed(t.Text), c.Holds)
		if c.Unsendable != nil && !laysOut {
			return reply, fmt.Errorf("%s is a chat that cannot be sent to a model: %w", c.Field, c.Unsendable)
		}
		return reply, unanswered(chat)
	})
	return err
}

// unanswered finds a tool call that is not followed by its result, which services refuse.
func unanswered(chat []providers.Message) error {
	for i, m := range chat {
		for _, call := range transcript.Calls(Record(m)) {
			if !slices.ContainsFunc(chat[i:], func(m providers.Message) bool { return m.ToolCallID == call.ID }) {
				return fmt.Errorf("the chat calls %s and has no result of it, so it cannot be sent to a model", call.Name)
			}
		}
	}
	return nil
}
