package spans

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exp/exp/runner/online"
)

func TestWhichCallIsTheAnswer(t *testing.T) {
	const long = "It will rain all day, so take an umbrella with you."
	ask := func(system, user, reply string, more ...string) []string {
		return call(append(more, in, fmt.Sprintf(`[{"role":"system","content":%q},{"role":"user","content":%q}]`, system, user), out, reply)...)
	}
	agent := func(text string) []string { return []string{"gen_ai.operation.name", "invoke_agent", out, text} }
	main, title, root := ask("Help.", "Rain?", long), ask("Name it.", "Rain? "+long, "Weather"), span(1, 9, 0)
	for name, c := range map[string]struct {
		batches []*Batch
		want    string
		guessed bool
	}{
		"a title after":             {[]*Batch{span(1, 1, 9, main...), span(1, 2, 9, title...), root}, long, true},
		"a title that failed":       {[]*Batch{span(1, 1, 9, main...), span(1, 2, 9, ask("Name it.", "Rain?", "", "error.type", "429")...), root}, long, true},
		"a route before":            {[]*Batch{span(1, 1, 9, ask("Route.", "Rain?", "weather")...), span(1, 2, 9, main...), root}, long, true},
		"a draft before":            {[]*Batch{span(1, 1, 9, ask("Draft.", "Rain?", "It rains all day, take an umbrella")...), span(1, 2, 9, ask("Edit.", "It rains all day, take an umbrella", long)...), root}, long, true},
		"a summary after tools":     {[]*Batch{span(1, 1, 9, firstTurn...), span(1, 2, 9, lastTurn...), span(1, 3, 9, ask("Sum up.", "A chat", long)...), root}, "Yes.", true},
		"an agent's span for each":  {[]*Batch{span(1, 1, 2, main...), span(1, 2, 9, agent(long)...), span(1, 3, 4, title...), span(1, 4, 9, agent("Weather")...), root}, long, true},
		"the same, without a root":  {[]*Batch{span(1, 1, 2, main...), span(1, 2, 9, agent(long)...), span(1, 3, 4, title...), span(1, 4, 9, agent("Weather")...)}, long, true},
		"a second try":              {[]*Batch{span(1, 1, 9, main...), span(1, 2, 9, ask("Help.", "Rain?", "Yes.")...), root}, "Yes.", false},
		"the root's output":         {[]*Batch{span(1, 1, 9, main...), span(1, 2, 8, title...), span(1, 8, 9), span(1, 9, 0, "output.value", `{"text":"Weather"}`)}, "Weather", false},
		"marked as the answer":      {[]*Batch{span(1, 1, 9, main...), span(1, 2, 7, title...), span(1, 7, 8), span(1, 8, 9, answerTag, "true"), root}, "Weather", false},
		"the other marked as none":  {[]*Batch{span(1, 1, 9, append(main, "metadata", `{"exp.answer":false}`)...), span(1, 2, 9, title...), root}, "Weather", false},
		"a lone call that is ruled": {[]*Batch{span(1, 1, 0, append(title, answerTag, "false")...)}, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(b *bench) {
				b.send(c.batches...)
				got := b.after(2 * DefaultWait)
				if len(got) != 1 || b.traces[0].Output != c.want || len(b.traces[0].Tags) > 0 || strings.Contains(b.log.String(), "a guess") != c.guessed {
					b.Errorf("got %q\n%s", got, &b.log)
				}
			})
		})
	}
}

func TestATraceKeepsTheIDsOfItsSpansAndTheTimesOfItsCalls(t *testing.T) {
	simulate(t, func(b *bench) {
		plain := call(in, chatOf(question), out, chatOf(answer))
		b.send(span(1, 1, 6, plain...), batchOf("app", rawSpan(1, 8, 9), rawSpan(1, 7, 8), rawSpan(1, 6, 7)), span(1, 9, 0))
		b.after(DefaultWait)
		b.send(span(1, 300, 9, plain...))
		b.after(2 * DefaultWait)
		first, late := b.traces[0], b.traces[1]
		if len(first.Aliases) != 6 || !slices.Contains(first.Aliases, first.ID[:32]) || len(late.Aliases) != 1 || first.Calls[0].Millis != 500 {
			b.Errorf("got %+v", b.traces)
		}
	})
}

func TestSpansWaitForAGuardrailsJudge(t *testing.T) {
	simulate(t, func(b *bench) {
		b.fail(online.ErrJudgeDown)
		b.send(shapes(10)[0]...)
		b.expect(40 * DefaultWait)
		b.fail(nil)
		b.expect(2*time.Second, loop)
	})
}

func TestAnAttachmentLeavesAMark(t *testing.T) {
	const content = "llm.input_messages.0.message.contents."
	simulate(t, func(b *bench) {
		b.send(span(1, 1, 0, call(in, `[{"role":"user","parts":[{"type":"text","content":"This?"},{"type":"blob"}]}]`, out, "Yes.")...))
		b.send(span(2, 1, 0, "llm.model_name", "m", "llm.token_count.prompt", "10", "llm.output_messages.0.message.content", "Yes.",
			content+"0.message_content.text", "This?", content+"1.message_content.type", "image"))
		const want = `{"input":"This?\n[attachment]","model":"m"} |  | Yes. | 1 calls, 10 in`
		b.expect(DefaultWait, want, want)
	})
}
