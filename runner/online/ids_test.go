package online_test

import (
	"strings"
	"testing"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/online"
)

func ratingOf(t results.Trace) string {
	for _, s := range t.Scorings {
		if s.Scorer == results.Feedback {
			return s.Scores[0].Reason
		}
	}
	return ""
}

func TestARetryIsKnownAfterARestartAndToAReplica(t *testing.T) {
	var judge flaky
	a := newApp(t, "guardrails: [{check: pii, action: mask}]\nmonitors: [{check: refusal}]", judge.reply)
	var services []*online.Service
	for range 3 {
		services = append(services, a.open().Service)
		a.submit("t1", "Yes.")
		a.submit("taro@example.com-1", "Yes.")
		if len(services) == 2 {
			a.traces()
		}
	}
	a.must(services[0].Close(t.Context()))
	if traces := a.traces(); len(traces) != 2 || judge.answered.Load() != 2 {
		t.Errorf("%d traces in %d calls", len(traces), judge.answered.Load())
	}
}

func TestPersonalDataInNamesIsMaskedAndRatingsStillJoin(t *testing.T) {
	const mail, model = "taro@example.com", "vertex:claude-3-5-sonnet-v2@20241022"
	a := newApp(t, "guardrails: [{check: pii, action: mask}]", nil).open()
	ids := []string{mail + "-1", mail + "-2", phone + "-" + strings.Repeat("0123456789abcdef", 2), "4111111111111111", "plain"}
	a.must(a.Feedback(t.Context(), ids[0], 0, "0")) // before its trace
	for _, id := range ids {
		_, err := a.Submit(t.Context(), online.Trace{
			ID: id, Operation: "for " + mail, Conversation: mail, Output: "Yes.", Calls: []online.Usage{{Model: "ft:" + mail}, {Model: model}},
			Guardrails: []results.Intervention{{Guardrail: mail, On: online.Input, Action: results.Flag}},
		})
		a.must(err)
		a.must(a.Close(t.Context()))
		a.open()
	}
	for i, id := range ids[1:] {
		a.must(a.Feedback(t.Context(), id, 0, string(rune('1'+i))))
	}
	var ratings string
	traces := a.traces()
	for _, trace := range traces {
		ratings += ratingOf(trace)
		if trace.Conversation != traces[0].Conversation || trace.Calls[1].Model != model || (trace.Episode == "plain") != (ratingOf(trace) == "4") {
			t.Errorf("got %+v", trace.Trial)
		}
	}
	if len(ratings) != len(ids) {
		t.Errorf("the ratings that joined: %s", ratings)
	}
	for _, text := range []string{mail, phone, ids[3]} {
		a.nowhere(text)
	}
}

func TestARatingJoinsByAnyOpenTelemetryID(t *testing.T) {
	trace, call, root := strings.Repeat("ab", 16), strings.Repeat("c", 16), strings.Repeat("d", 16)
	for _, id := range []string{trace, strings.ToUpper(trace), call, root, trace + "-" + root, "00-" + trace + "-" + root + "-01"} {
		a := newApp(t, "", nil).open()
		a.must(a.Feedback(t.Context(), id, 0, "curt"))
		a.submit(strings.Repeat("e", 32)+"-"+call, "Another.")
		_, err := a.Submit(t.Context(), online.Trace{ID: trace + "-" + call, Operation: "chat", Aliases: []string{trace, trace + "-" + call, trace + "-" + root}})
		a.must(err)
		traces := a.traces()
		for found, err := range results.FindTraces(a.ResultsDir(), results.Period{}, trace+"-c") {
			a.must(err)
			traces = append(traces, found)
		}
		if len(traces) != 3 || ratingOf(traces[0]) != "" || ratingOf(traces[1]) != "curt" || ratingOf(traces[2]) != "curt" {
			t.Errorf("a rating of %s is lost, or misplaced", id)
		}
	}
}
