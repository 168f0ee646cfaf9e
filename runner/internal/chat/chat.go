// Package chat reads the conversation that an episode holds, and takes a model or a program through it.
package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/fieldname"
	"github.com/exp/exp/runner/internal/pyliteral"
)

// The fields that a program or a prompt is given on each turn, and the one that holds live turns.
const (
	InputField    = "input"
	MessagesField = "messages"
	TurnsField    = "turns"
	// TrialField tells a program's conversations apart.
	TrialField = "trial_id"
)

// fields may hold what an episode asks. The first that it has decides whether that is a chat.
var fields = slices.Concat(fieldname.Input, []string{MessagesField, "conversations", "conversation", "inputs", TurnsField, "prompt"})

// A Conversation is a fixed history, live turns, or the one and then the other.
type Conversation struct {
	// Chat is the history, as the episode has it in Field.
	Chat
	Field string
	// Turns are the user's messages that are each answered in turn.
	Turns []string

	episode dataset.Episode
}

// Of returns an episode's conversation, or nil if it has none.
func Of(e dataset.Episode) *Conversation {
	if e.Flat() {
		return nil
	}
	var turns []string
	var raws []string // of fields; one pass over the record finds them all
	for name, raw := range gjson.ParseBytes(e.JSON()).AllRaw() {
		i := slices.Index(fields, strings.ToLower(strings.TrimSpace(name)))
		if i < 0 || raw == "null" || raw == `""` {
			continue
		}
		if raws == nil {
			raws = make([]string, len(fields))
		}
		if fields[i] == TurnsField {
			turns = TurnsOf(raw)
		}
		raws[i] = raw
	}
	for i, raw := range raws {
		switch {
		case raw == "":
			continue
		case turns != nil && (fields[i] == TurnsField || gjson.Parse(raw).Str == turns[0]):
			// The input only repeats the first turn, and the history may stand beside it.
			if history := Parse(raws[slices.Index(fields, MessagesField)]); history != nil {
				return &Conversation{*history, MessagesField, turns, e}
			}
			return &Conversation{Field: TurnsField, Turns: turns, episode: e}
		}
		if history := Parse(raw); history != nil {
			return &Conversation{*history, fields[i], turns, e}
		}
		break
	}
	return nil
}

// FieldOf names the field of a dataset's first conversation, and is empty if it has none.
func FieldOf(data *dataset.Set) string {
	for e := range data.All() { // whoever reads the episodes next meets any error
		if c := Of(e); c != nil {
			return c.Field
		}
	}
	return ""
}

// TurnsOf reads a list of texts, or of objects with one under "user". It returns nil for any other JSON.
func TurnsOf(raw string) (turns []string) {
	items := pyliteral.Parse(raw)
	if !items.IsArray() {
		return nil
	}
	for _, item := range items.ForEach {
		if item.IsObject() {
			item = item.Get("user")
		}
		if item.Type != gjson.String && item.Type != gjson.Number {
			return nil
		}
		turns = append(turns, item.String())
	}
	return turns
}

// CheckKeys are those with which a suite's case or turn checks something. Only a suite applies SuiteKeys.
var (
	SuiteKeys = []string{"expected_topics", "must_include", "must_not_include", "expected_behavior", "expected_behaviour", "assert"}
	CheckKeys = slices.Concat(SuiteKeys, []string{"reference", "expected_tools", "tools_in_order", "no_other_tools", "max_steps"})
)

// Each live turn sends all those before it again.
const maxMessages, maxTurns = 10_000, 1000

// VetLengths refuses too long a conversation, which anything else would be slow to read.
func VetLengths(data *dataset.Set) error {
	for i := range data.Len() {
		if data.Size(i) < 2*maxTurns {
			continue
		}
		e, err := data.At(i)
		if err == nil {
			err = VetLength(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// VetLength is [VetLengths] for one episode.
func VetLength(e dataset.Episode) error {
	if e.Flat() {
		return nil
	}
	for _, field := range e.Fields() {
		name := strings.ToLower(strings.TrimSpace(field))
		if !slices.Contains(fields, name) {
			continue
		}
		list := pyliteral.Parse(string(e.Raw(field)))
		if list.IsObject() {
			list = list.Get(MessagesField)
		}
		if n := list.Get("#").Int(); n > maxMessages && isMessage(list.Get("0")) || n > maxTurns && name == TurnsField && TurnsOf(list.Raw) != nil {
			return fmt.Errorf("%s: the conversation has more than %d messages or %d live turns; split it", cmp.Or(e.Source, e.ID), maxMessages, maxTurns)
		}
	}
	return nil
}

// VetChecks lists the SuiteKeys that episodes have. It refuses checks inside turns:
// a suite has taken those out by now, and nothing else would apply them.
func VetChecks(data *dataset.Set) (keys []string, err error) {
	for e := range data.All() { // whoever reads the episodes next meets any error
		for _, name := range e.Fields() {
			if slices.Contains(SuiteKeys, strings.ToLower(name)) && !slices.Contains(keys, name) {
				keys = append(keys, name)
			}
		}
		if e.Flat() {
			continue
		}
		for i, turn := range pyliteral.Parse(string(e.Raw(TurnsField))).Array() {
			for _, key := range CheckKeys {
				if turn.Get(key).Type != gjson.Null && Of(e) != nil {
					return nil, fmt.Errorf("%s: turn %d has %s, which only exp test applies; run that with two targets, or take it out", cmp.Or(e.Source, e.ID), i+1, key)
				}
			}
		}
	}
	return keys, nil
}

// CountTurns is how often a model or a program is asked in one trial of the episode.
func CountTurns(e dataset.Episode) int {
	if e.Flat() || !e.Has(TurnsField) {
		return 1
	}
	return max(len(cmp.Or(Of(e), &Conversation{}).Turns), 1)
}

// Answer is the assistant's message that a chat ends with, if it does.
func (c *Chat) Answer() (results.Message, bool) {
	n := len(c.Messages)
	if n == 0 || c.Messages[n-1].Role != transcript.Assistant {
		return results.Message{}, false
	}
	return c.Messages[n-1], true
}

// ForModel is the length of the history without its answer.
func (c *Conversation) ForModel() int {
	n := len(c.Messages)
	for n > 0 && c.Turns == nil && c.Messages[n-1].Role == transcript.Assistant {
		n--
	}
	return n
}

// ForProgram also leaves out the tool calls that led to the answer, which an agent is to make itself.
func (c *Conversation) ForProgram() int {
	n := c.ForModel()
	for n > 0 && n < len(c.Messages) && (c.Messages[n-1].Role == transcript.Tool || c.Messages[n-1].Role == transcript.Assistant) {
		n--
	}
	return n
}

// opening is the first n messages of the history, after the system prompt that ShareGPT files keep beside it.
func (c *Conversation) opening(n int) []results.Message {
	messages := slices.Clone(c.Messages[:n])
	system := gjson.ParseBytes(c.episode.Raw("system")).Str
	if c.episode.Has("conversations") && system != "" && (n == 0 || messages[0].Role != transcript.System) {
		messages = slices.Insert(messages, 0, results.Message{Role: transcript.System, Content: system})
	}
	for i := range messages {
		messages[i].Given = true
	}
	return messages
}

// Tools are those that a fine-tuning file keeps beside the messages.
func (c *Conversation) Tools() json.RawMessage {
	tools, _ := Tools(string(c.episode.Raw("tools"))) // a field of that name may be about something else
	return tools
}

// A Responder answers the messages so far, which the episode holds too, with the messages that follow them.
type Responder func(e dataset.Episode, soFar []results.Message, last bool) ([]results.Message, error)

// ErrTurn marks the failure of a live turn. The transcript up to there comes with it.
var ErrTurn = errors.New("turn")

// Hold gives respond the first n messages of the history and then each turn, and returns the transcript.
func (c *Conversation) Hold(n int, respond Responder) ([]results.Message, error) {
	messages := c.opening(n)
	if n == 0 && c.Turns == nil {
		return nil, errors.New("the conversation has nothing to answer")
	}
	e := c.upTo(n)
	if c.Turns == nil {
		added, err := respond(c.asking(e, messages), messages, true)
		return append(messages, added...), err
	}
	for i, text := range c.Turns {
		messages = append(messages, results.Message{Role: transcript.User, Content: text, Given: true})
		added, err := respond(c.asking(e, messages), messages, i == len(c.Turns)-1)
		if err != nil {
			return messages, fmt.Errorf("%w %d: %w", ErrTurn, i+1, err)
		}
		messages = append(messages, added...)
	}
	return messages, nil
}

// upTo is the episode without its turns, and with every copy of the history cut short.
func (c *Conversation) upTo(n int) dataset.Episode {
	e := c.episode
	if c.Turns != nil {
		return e.Without(TurnsField)
	}
	if n == len(c.Messages) {
		return e
	}
	for _, name := range e.Fields() {
		raw := string(e.Raw(name))
		other := Parse(raw)
		if other == nil || !reflect.DeepEqual(other.Messages, c.Messages) {
			continue
		}
		var items []string
		for _, item := range other.items[:other.origins[n]] {
			items = append(items, item.Raw)
		}
		cut := list(items)
		if around, err := dataset.Parse([]byte(pyliteral.Parse(raw).Raw)); err == nil {
			cut = around.With(MessagesField, cut).JSON()
		}
		e = e.With(name, cut)
	}
	return e
}

// asking gives the episode the messages so far, and as its input the user's last, unless that field holds the history.
func (c *Conversation) asking(e dataset.Episode, soFar []results.Message) dataset.Episode {
	plain := slices.Clone(soFar)
	for i := range plain {
		plain[i].Given, plain[i].Bare, plain[i].Unread = false, false, ""
	}
	if c.Turns != nil && c.Field != TurnsField {
		e = e.With(c.Field, encode(plain))
	}
	messages := encode(plain)
	// A history that is in OpenAI's form already may hold more than is read here, such as images.
	if written := pyliteral.Parse(string(e.Raw(c.Field))); c.Turns == nil && written.IsArray() && isOpenAI(written.Array(), soFar) {
		messages = json.RawMessage(written.Raw)
	}
	e = e.With(MessagesField, messages)
	if c.Field == InputField {
		return e
	}
	if i := lastUser(soFar); i >= 0 {
		return e.With(InputField, encode(soFar[i].Content))
	}
	return e.With(InputField, encode(""))
}

// isOpenAI reports whether the items are the messages, with the roles that OpenAI gives them.
func isOpenAI(items []gjson.Result, messages []results.Message) bool {
	return slices.EqualFunc(items, messages, func(item gjson.Result, m results.Message) bool {
		role := item.Get("role").Str
		return (role == m.Role || role == "developer") && !item.Get("parts").Exists()
	})
}

func lastUser(messages []results.Message) int {
	for i, m := range slices.Backward(messages) {
		if m.Role == transcript.User {
			return i
		}
	}
	return -1
}

// Stored returns the transcript that a field holds, or nil. With lastOnly, the arm is
// taken to have made only the last answer, as an arm that is given the history does.
func Stored(e dataset.Episode, field string, lastOnly bool) []results.Message {
	raw := string(e.Raw(field))
	stored := Parse(raw)
	if stored == nil || stored.foreign {
		return nil
	}
	c := &Conversation{Chat: *stored, Field: field, episode: e}
	messages := c.opening(len(c.Messages))
	given := 0
	if asked := Of(e); lastOnly && asked != nil && asked.Turns == nil && reflect.DeepEqual(asked.Messages, c.Messages) {
		given = c.ForProgram() + len(messages) - len(c.Messages)
	}
	for i := given; i < len(messages); i++ {
		messages[i].Given = messages[i].Role == transcript.User || messages[i].Role == transcript.System
	}
	return messages
}
