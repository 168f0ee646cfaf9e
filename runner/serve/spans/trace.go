package spans

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/online"
	"github.com/exp/exp/runner/score"
)

// arguments are what a monitor's prompt and filter can name.
type arguments struct {
	// Input is the user's last message, and Messages the chat up to it if there is more to it.
	Input    string            `json:"input,omitempty"`
	System   string            `json:"system,omitempty"`
	Messages []results.Message `json:"messages,omitempty"`
	Model    string            `json:"model,omitempty"`
	Service  string            `json:"service,omitempty"`
}

// trace is the request as it is submitted. It has a last call.
func (r *request) trace() online.Trace {
	last := r.last
	t := online.Trace{
		ID: last.Trace + "-" + last.ID, Span: "00-" + last.Trace + "-" + last.ID + "-01",
		Operation: last.Operation, Output: last.answer(), Failure: last.Failure,
	}
	var start, end int64
	for _, p := range r.spans {
		if p.Kind != other && p.Start > 0 {
			start, end = min(cmp.Or(start, p.Start), p.Start), max(end, p.End)
		}
		t.Tags, t.Conversation = mergeTags(t.Tags, p.Tags), cmp.Or(p.Conversation, t.Conversation)
	}
	for _, p := range slices.Backward(r.lineage(last)) {
		t.Tags, t.Conversation = mergeTags(t.Tags, p.Tags), cmp.Or(p.Conversation, t.Conversation)
	}
	delete(t.Tags, answerTag)
	if start > 0 {
		t.Time, t.Millis = time.Unix(0, start), score.Millis(time.Duration(end-start))
	}
	for _, c := range r.calls {
		model := cmp.Or(strings.ToLower(c.Provider), "unknown") + ":" + cmp.Or(c.Served, c.Model, "unknown")
		t.Calls = append(t.Calls, online.Usage{Model: model, Tokens: c.Tokens, Cost: c.Cost, Millis: score.Millis(time.Duration(c.End - c.Start))})
	}
	prompt := r.prompt()
	given := lastAsked(prompt) + 1
	for given < len(prompt) && prompt[given].Role == transcript.System {
		given++
	}
	t.Inputs = encode(argumentsOf(prompt[:given], last))
	steps := slices.Concat(prompt[given:], last.Output)
	if t.Output != "" {
		steps = steps[:len(steps)-1]
	}
	for _, m := range r.withOthers(prompt, steps) {
		if m.hasText() || m.Calls != nil || m.Role == transcript.Tool {
			t.Steps = append(t.Steps, m.stored())
		}
	}
	return t
}

// aliases are the ids by which an app may know the request, from the last span to end.
// The trace's own, and those of the app's spans, may be shared with further requests.
func (r *request) aliases(shared bool) (ids []string) {
	const most = 200
	for _, p := range slices.Backward(r.spans) {
		var own []string
		if shared || p.Kind != other {
			own = append(own, p.Trace+"-"+p.ID)
		}
		if shared { // a parent may never come
			own = append(own, p.Trace, strings.TrimSuffix(p.Trace+"-"+p.Parent, "-"))
		}
		for _, id := range own {
			if len(ids) < most && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// prompt is all that the last call followed on. An app may leave the earlier turns to the service, and send only what is new.
func (r *request) prompt() (messages []message) {
	var before *part
	for _, c := range r.thread() {
		if before == nil || lastAsked(c.Input) >= 0 {
			messages = slices.Clone(c.Input)
		} else {
			added := slices.DeleteFunc(slices.Clone(c.Input), func(m message) bool { return m.Role != transcript.Tool })
			messages = append(append(messages, before.Output...), added...)
		}
		before = c
	}
	return messages
}

func argumentsOf(history []message, last *part) arguments {
	args := arguments{Model: last.Model, Service: last.Service}
	if !slices.ContainsFunc(history, message.hasText) {
		return args
	}
	for _, m := range history {
		switch {
		case m.Role == transcript.System && args.System == "":
			args.System = m.Content
			continue
		case m.Role == transcript.User:
			args.Input = m.Content
		}
		args.Messages = append(args.Messages, m.stored())
	}
	if len(args.Messages) == 1 && args.Messages[0].Role == transcript.User {
		args.Messages = nil
	}
	return args
}

// withOthers adds what the last call's own steps do not show: tools that the app ran itself, and other
// model calls. Those are written as calls of a tool, since the user never saw their text.
func (r *request) withOthers(prompt, steps []message) (all []message) {
	shown, answered := map[string]bool{}, map[string]bool{}
	note := func(messages []message) {
		for _, m := range messages {
			answered[m.Answers] = true
			for _, call := range m.Calls {
				shown[call.ID], shown[call.Name] = true, true
			}
		}
	}
	note(prompt)
	note(steps)
	others := map[*part]bool{}
	for _, c := range r.calls {
		others[c] = c.Kind == modelCall
	}
	for _, c := range r.thread() {
		others[c] = false
	}
	var results []message // of the tools that the request ended on
	for _, p := range r.spans {
		switch {
		case others[p] && p.answer() != "":
			asked := lastAsked(p.Input) + 1
			call := newCall(p.ID, "model "+p.Model, string(encode(arguments{Input: argumentsOf(p.Input[:asked], p).Input})))
			all = append(all, message{Role: transcript.Assistant, Calls: []transcript.Call{call}})
			own := slices.DeleteFunc(slices.Clone(p.Input[asked:]), func(m message) bool { return m.Calls == nil && m.Role != transcript.Tool })
			note(own)
			all = append(append(all, own...), message{Role: transcript.Tool, Content: p.answer(), Answers: call.ID})
		case p.Kind != toolCall:
		case shown[p.Output[1].Answers] && !answered[p.Output[1].Answers]:
			results = append(results, p.Output[1])
		case !shown[p.Output[1].Answers] && !shown[p.Output[0].Calls[0].Name] && r.askers[p.Output[1].Answers] == nil:
			all = append(all, p.Output...)
		}
	}
	return slices.Concat(all, steps, results)
}
