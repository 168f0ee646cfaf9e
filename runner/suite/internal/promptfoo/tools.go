package promptfoo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/checks"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/score"
)

// called writes a reply with tool calls as promptfoo has it from the service's own API.
func (m *model) called(reply results.Message) score.Value {
	var parts []string
	for _, call := range gjson.ParseBytes(reply.ToolCalls).Array() {
		id, name, arguments := call.Get("id").Raw, call.Get("function.name").Raw, call.Get("function.arguments")
		object := score.Value(arguments.Raw)
		if gjson.Valid(arguments.Str) {
			object = compact(arguments.Str)
		}
		switch {
		case m.responses:
			parts = append(parts, fmt.Sprintf(`{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`, id, name, arguments.Raw))
		case m.service == "anthropic":
			parts = append(parts, fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":%s}`, id, name, object))
		case m.isGoogle():
			parts = append(parts, fmt.Sprintf(`{"functionCall":{"name":%s,"args":%s}}`, name, object))
		case m.functions:
			parts = append(parts, fmt.Sprintf(`{"name":%s,"arguments":%s}`, name, arguments.Raw))
		default:
			parts = append(parts, string(compact(call.Raw)))
		}
	}
	said := score.Text(reply.Content)
	list, key := score.Value("["+strings.Join(parts, ",")+"]"), "tool_calls"
	switch {
	case m.responses:
		return score.Text(strings.TrimSpace(reply.Content + "\n" + strings.Join(parts, "\n")))
	case m.service == "anthropic":
		return score.Text(strings.TrimSpace(reply.Content + "\n\n" + strings.Join(parts, "\n\n")))
	case m.isGoogle() && reply.Content != "":
		return `[{"text":` + said + "}," + list[1:]
	case m.functions && len(parts) > 0:
		list, key = score.Value(parts[0]), "function_call"
	}
	if reply.Content == "" {
		return list
	}
	return members{"role": score.Text(transcript.Assistant), "content": said, key: list}.json()
}

// callTypes has the member that holds the calls, for each type that holds them against the provider's definitions.
var callTypes = map[string]string{
	"is-valid-openai-tools-call": "tool_calls", "is-valid-function-call": "function_call", "is-valid-openai-function-call": "function_call",
}

func (r *reader) validCalls(a assertion) (score.Scorer, grading) {
	if !r.tools {
		r.Add(a.Source, "%s needs a provider with tools or functions", a.Type)
	}
	s := score.Scorer{Name: a.name(), Dimensions: []results.Dimension{{Name: a.name(), Scale: results.PassFail}}}
	return s, func(_ context.Context, v view) ([]results.Score, error) {
		member := callTypes[a.base()]
		calls := callsIn(gjson.Parse(string(v.output)), member)
		fault, err := "the output holds no "+member, error(nil)
		if len(calls) > 0 && (v.model == nil || v.model.tools == nil) {
			return []results.Score{{Dimension: s.Name, Reason: "the provider has no tools"}}, nil
		} else if len(calls) > 0 {
			fault, err = v.model.faultIn(calls)
		}
		return []results.Score{{Dimension: s.Name, Value: oneIf((fault == "") != a.negated()), Reason: cmp.Or(fault, "every call fits its definition")}}, err
	}
}

func callsIn(output gjson.Result, member string) []gjson.Result {
	if inner := output.Get(member); output.IsObject() && inner.Exists() {
		output = inner
	}
	switch {
	case member == "tool_calls" && output.IsArray():
		return output.Get("#.function").Array()
	case member == "function_call" && output.IsArray(): // Google's parts
		return output.Get("#.functionCall").Array()
	case member == "function_call" && output.Get("name").Exists():
		return []gjson.Result{output}
	}
	return nil
}

// faultIn is empty if the calls fit the model's tools.
func (m *model) faultIn(calls []gjson.Result) (fault string, err error) {
	tools := gjson.ParseBytes(m.tools).Array()
	for _, call := range calls {
		name := call.Get("name").Str
		i := slices.IndexFunc(tools, func(tool gjson.Result) bool { return chat.First(tool, "function.name", "name").Str == name })
		if i < 0 {
			return fmt.Sprintf("called %q, which is not defined", name), nil
		}
		schema := chat.First(tools[i], "function.parameters", "parameters").Raw
		if schema == "" {
			schema = `{"type":"object","additionalProperties":false}`
		}
		if fault, err = checks.Misfit(chat.First(call, "arguments", "args").String(), schema); fault != "" || err != nil {
			return "the call of " + name + " " + fault, err
		}
	}
	return "", nil
}
