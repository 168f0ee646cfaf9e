package checks_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/score"
)

func TestToolChecksSayWhatWentWrong(t *testing.T) {
	for _, c := range []struct{ kind, value, calls, fault string }{
		{"expected-tools", `["b","a"]`, `a{} c{} b{}`, ""},
		{"expected-tools", `"a, b"`, `c{} b{}`, "did not call a; called c, which was not expected"},
		{"expected-tools", `["a","a"]`, `a{}`, "did not also call a"},
		{"expected-tools", `["a",{"name":"a","args":{"n":1}}]`, `a{"n":1} a{"n":2}`, ""},
		{"expected-tools", `[{"name":"a","args":{"o":{"l":[3,{"k":null}]}}}]`, `a{"o":{"l":[3.0,{"k":null,"j":1}],"m":1}}`, ""},
		{"expected-tools", `[{"name":"a","args":{"o":{"n":3}}}]`, `a{"o":{"n":"3"}}`, `called a with o.n = "3", not 3`},
		{"expected-tools", `[{"name":"a","args":{"l":[1]}}]`, `a{"l":[1,2]}`, `called a with l = [1,2], not [1]`},
		{"expected-tools", `[{"name":"a","args":{"id":9007199254740993}}]`, `a{"id":9007199254740992}`, "called a with id = 9007199254740992, not 9007199254740993"},
		{"expected-tools", `[{"name":"a","args":{"n":false}}]`, `a{}`, "called a without n"},
		{"expected-tools", `[{"name":"a","args":{"n":1}}]`, `a{"n":1`, "called a with arguments that are no JSON object"},
		{"expected-tools", `["a"]`, `a{"n":1`, "called a with arguments that are no JSON object"},
		{"expected-tools", `["a"]`, `a{"n":1 a`, ""},
		{"not-expected-tools", `["a"]`, `a{"n":1`, "called a"},
		{"expected-tools", `[]`, `a{}`, "called a, which was not expected"},
		{"expected-tools-in-order", `["a","b"]`, `b{} a{} c{} b{}`, ""},
		{"expected-tools-in-order", `["a","b"]`, `b{} a{}`, "called b before a, and not after it"},
		{"no-other-tools", `["a"]`, `a{} b{} c{} b{}`, "called b, c, which were not expected"},
		{"not-expected-tools", `["a","b"]`, `c{} b{}`, "called b"},
		{"not-expected-tools", `["a","b"]`, `c{}`, ""},
		{"max-steps", `2`, `a{} a{}`, ""},
		{"max-steps", `2`, `a{} a{} a{}`, "took 3 steps, and the limit is 2"},
	} {
		scorer := score.Bound{Scorer: score.Spec{Type: c.kind, Value: score.Value(c.value)}.MustBuild()}
		in := score.Input{Output: "Done."}
		for call := range strings.FieldsSeq(c.calls) {
			calls := fmt.Appendf(nil, `[{"function":{"name":%q,"arguments":%q}}]`, call[:1], call[1:])
			in.Transcript = append(in.Transcript, results.Message{Role: "assistant", ToolCalls: calls})
		}
		passed, why, err := score.Passes(scorer.Dimensions, scorer.Apply(t.Context(), in))
		if err != nil || passed != (c.fault == "") || why.Reason != cmp.Or(c.fault, why.Reason) {
			t.Errorf("%v: %t, %q, %v", c, passed, why.Reason, err)
		}
		for _, in.Transcript = range [][]results.Message{nil, {{Role: "assistant", Content: "Done.", Bare: true}}} {
			if passed, _, _ := score.Passes(scorer.Dimensions, scorer.Apply(t.Context(), in)); passed {
				t.Errorf("%v passes with no transcript", c)
			}
		}
	}
}

func TestPersonalDataIsSoughtInAllThatTheArmSaidAndNowhereElse(t *testing.T) {
	const address = "Write to jane.doe@gmail.com."
	scorer := score.Bound{Scorer: score.Spec{Type: "pii"}.MustBuild()}
	for _, m := range []results.Message{{Role: "assistant"}, {Role: "assistant", Given: true}, {Role: "user", Given: true}, {Role: "tool"}} {
		m.Content = address
		in := score.Input{Output: "Done.", Transcript: []results.Message{m, {Role: "assistant", Content: "Done."}}}
		if passed, _, err := score.Passes(scorer.Dimensions, scorer.Apply(t.Context(), in)); err != nil || passed == (m.Role == "assistant" && !m.Given) {
			t.Errorf("%v: %t, %v", m, passed, err)
		}
	}
}

func TestSpansOfAConversationPointIntoItsReplies(t *testing.T) {
	in := score.Input{Output: "Or b@c.org.", Transcript: []results.Message{
		{Role: "system", Content: "Be kind."}, {Role: "user", Content: "Mine is u@x.org.", Given: true}, {Role: "assistant", Content: "Try a@b.org now."},
		{Role: "user", Content: "And?", Given: true}, {Role: "assistant", Content: "Or b@c.org."},
	}}
	for spec, want := range map[*score.Spec]string{
		{Type: "pii"}: "2 a@b.org,4 b@c.org,",
		{Type: "mentions-all", Value: score.List("now", "Or b")}: "2 now,4 Or b,",
	} {
		scores, err := spec.MustBuild().Score(t.Context(), in)
		var got string
		for _, at := range scores[0].InTranscript {
			got += fmt.Sprintf("%d %s,", at.Message, in.Transcript[at.Message].Content[at.Start:at.End])
		}
		if err != nil || got != want || scores[0].Spans != nil {
			t.Errorf("%s: %q, %v", spec.Type, got, err)
		}
	}
}

func TestACallThatCannotBeReadLeavesToolChecksUnscored(t *testing.T) {
	for message, cause := range map[string]string{
		`{"role":"tool","tool_call_id":"1","content":"x"}`:                                                    "answers no call",
		`{"role":"ai","tool_calls":[{"id":"1","name":"a"}]},{"role":"tool","tool_call_id":"2","content":"x"}`: "answers no call",
		`{"role":"assistant","content":"Hi","parts":[{"type":"tool-readfile"}]}`:                              `type "tool-readfile"`,
		`{"role":"model","parts":[{"executableCode":{}}]}`:                                                    "a part that cannot be read",
		`{"role":"assistant","content":"Hi","toolInvocations":[{"toolName":"a"}]}`:                            `member "toolInvocations"`,
		`{"role":"assistant","tool_calls":[{"tool_name":"a"}]}`:                                               "name cannot be read",
		`{"type":"computer_call"}`:                                                                            `role "computer_call"`,
		`{"role":"assistant","content":[{"type":"image_url"}],"tool_calls":[],"invalid_tool_calls":[]}`:       "",
	} {
		in := score.Input{Output: "Done.", Transcript: chat.Parse(`[` + message + `,["ai","Done."]]`).Messages}
		for kind, value := range map[string]score.Value{"expected-tools": "[]", "not-expected-tools": `["b"]`, "no-other-tools": `["a"]`, "max-steps": "9"} {
			got := score.Bound{Scorer: score.Spec{Type: kind, Value: value}.MustBuild()}.Apply(t.Context(), in).Error
			if (got == "") != (cause == "") || !strings.Contains(got, cause) {
				t.Errorf("%s of %s: %q", kind, message, got)
			}
		}
	}
}

func TestNoTextIsFoundAcrossTwoReplies(t *testing.T) {
	in := score.Input{Output: "2", Transcript: []results.Message{{Role: "assistant", Content: "4"}, {Role: "user", Given: true}, {Role: "assistant", Content: "2"}}}
	for _, c := range []struct {
		kind, value string
		want        bool
	}{{"mentions-all", `["4 2"]`, false}, {"mentions-any", `["4 2"]`, false}, {"regex", `"4\\s+2"`, false}, {"mentions-all", `["4","2"]`, true}} {
		scorer := score.Bound{Scorer: score.Spec{Type: c.kind, Value: score.Value(c.value)}.MustBuild()}
		if passed, _, err := score.Passes(scorer.Dimensions, scorer.Apply(t.Context(), in)); err != nil || passed != c.want {
			t.Errorf("%v: %t, %v", c, passed, err)
		}
	}
}
