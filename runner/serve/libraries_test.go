package serve_test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/serve"
)

func nodeApps(t *testing.T) string {
	dir := filepath.Join("testdata", "otel-js")
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil && os.Getenv("EXP_CI") == "" {
		t.Skip("run npm ci in " + dir)
	}
	return dir
}

// runAgent runs the app under a library, and returns the names of its requests.
func (s *site) runAgent(dir, library string, flags ...string) []string {
	model := providertest.Start(providertest.Options{Reply: func(r providertest.Request) providertest.Reply {
		usage := providertest.Usage{Input: 1000, Cached: 400, Output: 100, Reasoning: 20}
		if len(r.Results) == 0 {
			return providertest.Reply{Usage: usage, ToolCalls: []providertest.ToolCall{{Name: "get_weather", Arguments: `{"city":"Oslo"}`}}}
		}
		return providertest.Reply{Usage: usage, Text: "It rains in Oslo."}
	}})
	defer model.Close()
	app := exec.Command("node", append([]string{filepath.Join(dir, "agent.js"), library, model.BaseURL("fake"), s.URL}, flags...)...)
	app.Stderr = os.Stderr
	out, err := app.Output()
	s.must(err)
	return strings.Fields(string(out))
}

func TestEachLibraryGivesOneScoredTraceForEachRequest(t *testing.T) {
	dir := nodeApps(t)
	// Two calls of gpt-4.1-mini, by whether the library tells of the cached tokens.
	const cached, plain, unknown = 2 * (600*0.4 + 400*0.1 + 100*1.6) / 1e6, 2 * (1000*0.4 + 100*1.6) / 1e6, -1
	for library, want := range map[string]struct {
		whole, streamed float64
		tagged          bool
	}{
		"openinference": {cached, cached, true}, "opentelemetry": {plain, plain, false}, "openllmetry": {plain, unknown, false},
		"vercel5": {plain, cached, true}, "vercel6": {cached, cached, true}, "vercel7": {cached, cached, true},
	} {
		for _, encoding := range []string{"protobuf", "json"} {
			t.Run(library+"/"+encoding, func(t *testing.T) {
				s := newSite(t, serve.Access{}, "")
				names := s.runAgent(dir, library, encoding)
				if library == "openllmetry" { // which sends no output for these, so that they go on waiting
					names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "responses-streamed") })
				}
				var seen []string
				for _, trace := range s.traces() {
					question := gjson.GetBytes(trace.Inputs, "input").Str
					name := strings.TrimSuffix(strings.TrimPrefix(question, "Weather for "), "?")
					seen = append(seen, name)
					dialogue := "user: " + question + "\nassistant calls get_weather: {\"city\":\"Oslo\"}\ntool get_weather returns: Rain in Oslo. Call [masked].\nassistant: It rains in Oslo."
					if got := transcript.Dialogue(trace.Transcript); got != dialogue || trace.Output != "It rains in Oslo." {
						t.Errorf("%s: %q after\n%s", name, trace.Output, got)
					}
					cost, wantCost := results.UsageOf(trace.Calls).Cost, want.whole
					if strings.Contains(name, "streamed") {
						wantCost = want.streamed
					}
					if len(trace.Calls) != 2 || trace.Calls[0].Model != "openai:gpt-4.1-mini" || (cost == nil) != (wantCost == unknown) || cost != nil && math.Abs(*cost-wantCost) > 1e-12 {
						t.Errorf("%s: the calls are %+v", name, trace.Calls)
					}
					labels := map[bool]string{true: "map[service.version:1.4.0 version:v2] c1", false: "map[service.version:1.4.0] "}[want.tagged]
					if got := fmt.Sprint(trace.Tags, " ", trace.Conversation); got != labels {
						t.Errorf("%s: got %s", name, got)
					}
				}
				slices.Sort(names)
				slices.Sort(seen)
				if scored := s.service.Stats().Monitors[0].Scored; len(names) < 6 || !slices.Equal(seen, names) || int(scored) != len(names) {
					t.Errorf("%d scored of %v, for %v", scored, seen, names)
				}
			})
		}
	}
}

func TestRequestsWithoutTextAreNeverScoredAndTheLogNamesTheSetting(t *testing.T) {
	dir := nodeApps(t)
	for library, setting := range map[string]string{
		"openinference": "hideOutputs", "opentelemetry": "CAPTURE_MESSAGE_CONTENT", "openllmetry": "traceContent",
		"vercel5": "recordOutputs", "vercel6": "recordOutputs", "vercel7": "recordOutputs",
	} {
		t.Run(library, func(t *testing.T) {
			s := newSite(t, serve.Access{}, "")
			s.runAgent(dir, library, "no-content")
			traces := s.traces()
			for _, trace := range traces {
				if len(trace.Scorings) > 0 || trace.Output != "" || len(trace.Calls) == 0 {
					t.Errorf("got %+v", trace.Trial)
				}
			}
			if len(traces) < 4 || strings.Count(s.log.String(), setting) != 1 {
				t.Errorf("%d traces, and the log is\n%s", len(traces), &s.log)
			}
		})
	}
}
