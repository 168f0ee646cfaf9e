package spans

import (
	"cmp"
	"slices"
	"strings"

	"github.com/exp/exp/results/transcript"
)

func isGenAI(a attributes) bool {
	for key := range a {
		// An HTTP span may carry a conversation's id or a prompt's name, and be no call to a model.
		name, ok := strings.CutPrefix(key, "gen_ai.")
		first, rest, _ := strings.Cut(name, ".")
		if ok && rest != "name" && rest != "version" && slices.Contains([]string{"system", "request", "input", "output", "prompt", "completion"}, first) {
			return true
		}
	}
	return a.text("gen_ai.operation.name", "gen_ai.provider.name") != ""
}

// readGenAI reads OpenTelemetry's own conventions, which version 7 of the AI SDK and OpenLLMetry follow too.
func (p *part) readGenAI(a attributes) {
	p.Operation = cmp.Or(a.name("gen_ai.operation.name", "llm.request.type"), "chat")
	switch operation := p.Operation; {
	case operation == "execute_tool", operation == "retrieval":
		p.usedTool(a.text("gen_ai.tool.call.id"), cmp.Or(a.name("gen_ai.tool.name"), operation),
			a.text("gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text"), a.text("gen_ai.tool.call.result", "gen_ai.retrieval.documents"))
		return
	case strings.HasPrefix(operation, "embed"), operation == "rerank":
		p.Kind = embedding
	case operation == "invoke_agent", operation == "invoke_workflow":
		p.Kind = wrapper
	case strings.Contains(operation, "agent"), strings.Contains(operation, "workflow"), strings.Contains(operation, "task"):
		p.Kind, p.Operation = wrapper, ""
	default:
		p.Kind = modelCall
	}
	p.readUsage(a)
	p.readText(a)
	p.Logged, p.Mend = true, "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true (SPAN_ONLY with Python's newer conventions), and export logs to /v1/logs too"
	switch {
	case p.Library == "gen_ai":
		p.Logged, p.Mend = false, mendVercel
	case strings.Contains(p.Library, "traceloop"):
		p.Logged, p.Mend = false, mendOpenLLMetry
		p.unwrapInput()
	case a.text("llm.request.type") != "":
		p.Mend = mendOpenLLMetry
	}
}

func (p *part) readUsage(a attributes) {
	const usage = "gen_ai.usage."
	p.Provider, p.Model, p.Served = a.name("gen_ai.provider.name", "gen_ai.system"), a.name("gen_ai.request.model"), a.name("gen_ai.response.model")
	p.Tokens = tokens(
		a.count(usage+"input_tokens", usage+"prompt_tokens"),
		a.count(usage+"cache_read.input_tokens", usage+"cache_read_input_tokens", usage+"input_tokens.cached"),
		a.count(usage+"cache_write.input_tokens", usage+"cache_write_input_tokens", usage+"cache_creation.input_tokens", usage+"cache_creation_input_tokens"),
		a.count(usage+"output_tokens", usage+"completion_tokens"),
		a.count(usage+"reasoning.output_tokens", usage+"reasoning_tokens", "llm.usage.reasoning_tokens"))
}

func (p *part) readText(a attributes) {
	p.Input = readMessages(a.text("gen_ai.input.messages", "gen_ai.prompt"), transcript.User)
	if p.Input == nil {
		p.Input = readNumbered(a, "gen_ai.prompt", transcript.User)
	}
	if system := a.text("gen_ai.system_instructions"); system != "" && p.Input != nil && p.Input[0].Role != transcript.System {
		p.Input = append(readContent(message{Role: transcript.System}, parse(system)), p.Input...)
	}
	p.Output = readMessages(a.text("gen_ai.output.messages", "gen_ai.completion"), transcript.Assistant)
	if p.Output == nil {
		p.Output = readNumbered(a, "gen_ai.completion", transcript.Assistant)
	}
	p.WantsTools = wantsTools(a.text("gen_ai.response.finish_reasons", "gen_ai.completion.0.finish_reason"))
}
