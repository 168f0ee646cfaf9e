package spans

import (
	"cmp"
	"strings"

	"github.com/exp/exp/results/transcript"
)

const mendOpenLLMetry = "leave traceContent and TRACELOOP_TRACE_CONTENT on; a streamed Responses call has no output either way"

// readEntity reads the span of one of OpenLLMetry's decorators.
func (p *part) readEntity(a attributes) {
	output := a.text("traceloop.entity.output")
	if a.text("traceloop.span.kind") == "tool" {
		p.usedTool("", a.name("traceloop.entity.name"), a.text("traceloop.entity.input"), output)
		return
	}
	p.Kind, p.Output = wrapper, said(transcript.Assistant, parse(output).String())
}

// readNumbered reads the older attributes, such as gen_ai.prompt.0.content.
func readNumbered(a attributes, prefix, role string) (messages []message) {
	for _, item := range a.list(prefix) {
		m := message{Role: cmp.Or(item.name("role"), role), Answers: item.text("tool_call_id")}
		for _, call := range item.list("tool_calls") {
			m.Calls = append(m.Calls, newCall(call.text("id"), call.text("name", "function.name"), call.text("arguments", "function.arguments")))
		}
		if name := item.text("function_call.name"); name != "" && m.Calls == nil {
			m.Calls = append(m.Calls, newCall("", name, item.text("function_call.arguments")))
		}
		content := item.text("content", "user", "refusal")
		if m.Calls != nil && content == "null" {
			content = ""
		}
		messages = append(messages, readContent(m, asContent(content))...)
	}
	return messages
}

// unwrapInput reads the items of a Responses call, which come as the text of one message.
func (p *part) unwrapInput() {
	last := len(p.Input) - 1
	if last < 0 || p.Input[last].Role != transcript.User {
		return
	}
	if text := p.Input[last].Content; strings.HasPrefix(text, `[{"role":`) || strings.HasPrefix(text, `[{"type":`) {
		p.Input = append(p.Input[:last], readMessages(text, transcript.User)...)
	}
}
