package spans

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/internal/chat"
)

// readOpenInference is told whether the SDK dropped attributes, as it does from 128 on.
func (p *part) readOpenInference(a attributes, name string, dropped bool) {
	input, output := a.text("input.value"), a.text("output.value")
	p.Mend = "leave hideInputs, hideOutputs and OPENINFERENCE_HIDE_* off"
	if dropped {
		p.Mend = "raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"
	}
	switch kind := strings.ToUpper(a.text("openinference.span.kind")); kind {
	case "LLM", "":
		p.Kind, p.Operation = modelCall, "chat"
	case "EMBEDDING":
		p.Kind, p.Operation = embedding, "embeddings"
	case "TOOL", "RETRIEVER":
		var documents []string
		for _, d := range a.list("retrieval.documents") {
			documents = append(documents, d.text("document.content"))
		}
		p.usedTool(a.text("tool.id", "tool_call.id"), cmp.Or(a.name("tool.name"), name), input, cmp.Or(strings.Join(documents, "\n\n"), output))
		return
	default:
		p.Kind, p.Output = wrapper, said(transcript.Assistant, output)
		if kind == "AGENT" {
			p.Operation, p.Input = "invoke_agent", said(transcript.User, input)
		}
		return
	}
	const count = "llm.token_count."
	p.Provider, p.Model = a.name("llm.provider", "llm.system"), a.name("llm.model_name", "embedding.model_name")
	p.Tokens = tokens(a.count(count+"prompt"), a.count(count+"prompt_details.cache_read"), a.count(count+"prompt_details.cache_write"),
		a.count(count+"completion"), a.count(count+"completion_details.reasoning"))
	if usd, err := strconv.ParseFloat(a.text("llm.cost.total"), 64); err == nil && usd >= 0 && usd <= 1e6 {
		p.Cost = &usd
	}
	if p.Kind == embedding {
		return
	}
	p.Input, p.Output = readFlattened(a, "llm.input_messages", transcript.User), readFlattened(a, "llm.output_messages", transcript.Assistant)
	p.WantsTools = wantsTools(a.text("llm.finish_reason"))
	if dropped || p.Input == nil && p.Output == nil {
		p.Input, p.Output = orRaw(p.Input, input, transcript.User, "messages", "input", "prompt"), orRaw(p.Output, output, transcript.Assistant, "choices.#.message", "output", "choices.0.text")
	}
}

// orRaw prefers the messages in the request or the response as it was sent.
func orRaw(flattened []message, raw, role string, paths ...string) []message {
	if body := parse(raw); body.IsObject() {
		raw = chat.First(body, paths...).String()
	}
	if messages := readMessages(raw, role); messages != nil {
		return messages
	}
	return flattened
}

func readFlattened(a attributes, prefix, role string) (messages []message) {
	for _, item := range a.list(prefix) {
		m := message{Role: cmp.Or(item.name("message.role"), role), Answers: item.text("message.tool_call_id")}
		for _, call := range item.list("message.tool_calls") {
			m.Calls = append(m.Calls, newCall(call.text("tool_call.id"), call.text("tool_call.function.name"), call.text("tool_call.function.arguments")))
		}
		if name := item.text("message.function_call_name"); name != "" {
			m.Calls = append(m.Calls, newCall("", name, item.text("message.function_call_arguments_json")))
		}
		if m.Answers != "" { // Anthropic's results have the user's role
			m.Role = transcript.Tool
		}
		var texts []string
		for _, content := range item.list("message.contents") {
			if text := content.text("message_content.text"); text != "" && content.text("message_content.type") != "reasoning" {
				texts = append(texts, text)
			} else if m.Role == transcript.User && content.text("message_content.type") != "text" {
				texts = append(texts, results.Attachment)
			}
		}
		messages = append(messages, readContent(m, asContent(cmp.Or(item.text("message.content"), strings.Join(texts, "\n"))))...)
	}
	return messages
}
