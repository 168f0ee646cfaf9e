package spans

import (
	"slices"
	"strings"

	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/internal/chat"
)

const mendVercel = "leave the telemetry settings recordInputs and recordOutputs on"

// readVercel reads the spans of the AI SDK up to version 6.
func (p *part) readVercel(a attributes) {
	const usage = "ai.usage."
	p.Operation, p.Mend = "chat", mendVercel
	p.Provider, p.Model, p.Served = a.name("ai.model.provider"), a.name("ai.model.id"), a.name("ai.response.model")
	switch operation := a.text("ai.operationId"); {
	case operation == "ai.toolCall":
		p.usedTool(a.text("ai.toolCall.id"), a.name("ai.toolCall.name"), a.text("ai.toolCall.args", "ai.toolCall.input"), a.text("ai.toolCall.result", "ai.toolCall.output"))
		return
	case strings.HasSuffix(operation, ".doEmbed"), strings.HasSuffix(operation, ".doRerank"):
		p.Kind, p.Operation, p.Tokens.Input = embedding, "embeddings", a.count(usage+"tokens")
		return
	case strings.Contains(operation, ".do"):
		p.Kind, p.Input = modelCall, readMessages(a.text("ai.prompt.messages"), transcript.User)
	case strings.HasSuffix(operation, "Text"), strings.HasSuffix(operation, "Object"):
		prompt := parse(a.text("ai.prompt"))
		p.Kind, p.Input = wrapper, slices.Concat(said(transcript.System, prompt.Get("system").Str), readMessages(chat.First(prompt, "messages", "prompt").String(), transcript.User))
	default:
		p.Kind, p.Operation = wrapper, ""
	}
	p.Tokens = tokens(
		a.count(usage+"inputTokens", usage+"promptTokens"),
		a.count(usage+"inputTokenDetails.cacheReadTokens", usage+"cachedInputTokens"),
		a.count(usage+"inputTokenDetails.cacheWriteTokens"),
		a.count(usage+"outputTokens", usage+"completionTokens"),
		a.count(usage+"outputTokenDetails.reasoningTokens", usage+"reasoningTokens"))
	// An object may have been made by a call of a tool, and is the answer all the same.
	if object := a.text("ai.response.object"); object != "" {
		p.Output = said(transcript.Assistant, object)
		return
	}
	answer := message{Role: transcript.Assistant, Content: a.text("ai.response.text")}
	for _, call := range parse(a.text("ai.response.toolCalls")).Array() {
		if call.IsObject() && !call.Get("providerExecuted").Bool() {
			answer.Calls = append(answer.Calls, readCall(call))
		}
	}
	p.Output, p.WantsTools = []message{answer}, wantsTools(a.text("ai.response.finishReason"))
}
