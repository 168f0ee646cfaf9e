package program

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/internal/chat"
)

// A Reply is what a program answered.
type Reply struct {
	Output string
	// Messages are those that it added to the conversation, if it reported them.
	Messages []results.Message
	// Later holds the outputs of later stages that came with it, by stage.
	Later map[string]string
	// Usage is empty unless the program said what it spent.
	Usage []Usage
}

// Usage is what a program says of its own model calls.
type Usage struct {
	Model        string   `json:"model"`
	InputTokens  int      `json:"input_tokens"`
	OutputTokens int      `json:"output_tokens"`
	Cost         *float64 `json:"cost_usd"`
}

// Read takes apart a JSON object that holds "messages", "output" beside "usage", or members named after
// stages. The first of the stages is the program's own. Any other text is the output itself.
// Sent is the conversation that the program was given, if any.
func Read(text string, stages []config.Stage, sent []results.Message) (Reply, error) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") || !gjson.Valid(text) {
		return Reply{Output: text}, nil
	}
	members := gjson.Parse(text).Map()
	outputs := map[string]string{}
	for _, stage := range stages {
		for _, name := range []string{stage.Field, stage.Name} {
			if member, ok := members[name]; ok {
				outputs[stage.Name] = member.String()
			}
		}
	}
	output, hasOutput := members["output"]
	usages := usagesOf(members["usage"])
	r := Reply{Output: output.String(), Later: outputs}
	reported := chat.Parse(members["messages"].Raw)
	if reported != nil {
		r.Messages = chat.Added(sent, reported.Messages)
	}
	// Messages with nothing new in them may be those of a program that prints its input with more beside it.
	onlyMessages := (reported != nil || members["messages"].Raw == "[]") && len(members) == 1+min(len(usages), 1)
	if transcript.Last(r.Messages) < 0 && !onlyMessages {
		r.Messages = nil
		if len(outputs) == 0 && (!hasOutput || len(usages) == 0 && reported == nil) {
			return Reply{Output: text}, nil
		}
	}
	for _, one := range usages {
		u, err := readUsage(one)
		if err != nil {
			return Reply{}, err
		}
		r.Usage = append(r.Usage, u)
	}
	if r.Messages != nil || onlyMessages {
		if err := r.conclude(text); err != nil {
			return r, err
		}
		hasOutput = true
	}
	if len(outputs) == 0 {
		return r, nil
	}
	own := stages[0].Name
	if text, ok := outputs[own]; ok {
		r.Output = text
		delete(outputs, own)
	} else if !hasOutput {
		return r, fmt.Errorf("the reply holds later stages, but no member %q", own)
	}
	return r, nil
}

// conclude makes the last message the output, or else the output that came beside the messages the last of them.
func (r *Reply) conclude(reply string) error {
	if r.Output != "" && !chat.EndsIn(r.Messages, r.Output) {
		r.Messages = append(r.Messages, results.Message{Role: transcript.Assistant, Content: chat.Said(r.Output)})
	}
	r.Output = cmp.Or(r.Output, transcript.Output(r.Messages))
	if strings.TrimSpace(r.Output) == "" {
		return errors.New("the reply's messages end with no new answer of the assistant")
	}
	r.Output = withRetrieval(r.Output, reply)
	return nil
}

// withRetrieval puts beside an answer what its reply says was retrieved, which checks read from there.
func withRetrieval(answer, reply string) string {
	retrieval := gjson.Get(reply, "{retrieved_contexts,contexts,retrieved_context_ids}").Raw
	if len(retrieval) <= len("{}") || strings.TrimSpace(answer) == "" {
		return answer
	}
	return `{"response":` + string(gjson.AppendJSONString(nil, answer)) + "," + retrieval[1:]
}

// usagesOf takes an object as a list of one. A list that names no model, tokens or cost is about something else.
func usagesOf(member gjson.Result) []gjson.Result {
	if member.IsObject() || member.Get("0.[model,input_tokens,prompt_tokens,cost_usd].0").Exists() {
		return member.Array()
	}
	return nil
}

// readUsage also takes the names that OpenAI's and OpenRouter's replies have.
func readUsage(one gjson.Result) (Usage, error) {
	var u struct {
		Usage
		PromptTokens     int      `json:"prompt_tokens"`
		CompletionTokens int      `json:"completion_tokens"`
		OtherCost        *float64 `json:"cost"`
	}
	err := json.Unmarshal([]byte(one.Raw), &u)
	u.InputTokens = cmp.Or(u.InputTokens, u.PromptTokens)
	u.OutputTokens = cmp.Or(u.OutputTokens, u.CompletionTokens)
	u.Cost = cmp.Or(u.Cost, u.OtherCost)
	if err != nil || min(u.InputTokens, u.OutputTokens) < 0 || u.Cost != nil && *u.Cost < 0 {
		return Usage{}, &providers.Error{Kind: providers.Halted, Message: "a program's usage needs whole numbers of tokens and a cost_usd of 0 or more"}
	}
	return u.Usage, nil
}
