package providers

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"
)

// overhear returns a rig, and the last request that it answered.
func overhear(t *testing.T) (*rig, *asked) {
	last := new(asked)
	return newRig(t, options{Reply: func(req asked) told { *last = req; return told{} }}), last
}

func TestEachServiceIsSentOnlyWhatItTakes(t *testing.T) {
	// All ask for temperature 0.
	for _, c := range []struct {
		model, effort string
		maxTokens     int
		want          string
	}{
		{"openai", "", 0, ``},
		{"openai", "medium", 99, `"max_completion_tokens":99,"reasoning_effort":"medium"`},
		{"openai", "none", 0, `"temperature":0,"reasoning_effort":"none"`},
		{"openai:gpt-6.1-sol", "low", 99, `"max_completion_tokens":99,"reasoning_effort":"low"`},
		{"openai:gpt-4.1-mini", "medium", 0, `"temperature":0`},
		{"openai:gpt-5.4-mini", "", 0, `"temperature":0`},
		{"openai:gpt-5.1-2025-11-13", "", 0, `"temperature":0`},
		{"openai:gpt-5.4", "low", 0, `"reasoning_effort":"low"`},
		{"openai:gpt-5.4-pro", "", 0, ``},
		{"gemini", "max", 99, `"max_tokens":99,"reasoning_effort":"high"`},
		{"gemini", "none", 0, `"reasoning_effort":"low"`},
		{"gemini:gemini-3.5-flash", "", 0, ``},
		{"gemini:gemini-3.5-flash-lite", "none", 0, `"temperature":0,"reasoning_effort":"minimal"`},
		{"deepseek", "medium", 99, `"max_tokens":99,"reasoning_effort":"high"`},
		{"deepseek", "none", 0, `"temperature":0,"max_tokens":65536,"thinking":{"type":"disabled"}`},
		{"anthropic", "medium", 0, `"temperature":0`},
		{"openrouter:openai/gpt-5.6-terra", "low", 0, `"reasoning":{"effort":"low"},"provider":{"require_parameters":true}`},
		{"vertex:google/gemini-3.8-flash", "none", 99, `"max_tokens":99,"reasoning_effort":"low"`},
		{"azure:gpt-5.6-terra", "low", 99, `"max_completion_tokens":99,"reasoning_effort":"low"`},
		{"azure:GPT-4o-prod", "low", 99, `"temperature":0,"max_tokens":99`},
		{"azure:writer", "low", 99, `"temperature":0,"max_tokens":99,"reasoning_effort":"low"`},
		{"bedrock:us.openai.gpt-5.6-sol", "", 99, `"max_completion_tokens":99`},
		{"bedrock:openai.gpt-oss-120b", "max", 99, `"temperature":0,"max_completion_tokens":99,"reasoning_effort":"high"`},
		{"groq:openai/gpt-oss-20b", "none", 99, `"temperature":0,"max_completion_tokens":99,"reasoning_effort":"low"`},
		{"mistral:mistral-small-2603", "medium", 99, `"temperature":0,"max_tokens":99,"reasoning_effort":"high"`},
		{"xai:grok-4.3", "none", 99, `"temperature":0,"max_completion_tokens":99,"reasoning_effort":"none"`},
		{"together:openai/gpt-oss-120b", "minimal", 99, `"temperature":0,"max_tokens":99,"reasoning_effort":"low"`},
		{"ollama:qwen3:8b", "", 99, `"temperature":0,"max_tokens":99`},
	} {
		simulate(t, c.model+" "+c.effort, func(t *testing.T) {
			r, last := overhear(t)
			req := chat(c.model)
			req.Model.Temperature, req.Model.Effort, req.Model.MaxTokens = new(0.0), c.effort, c.maxTokens
			recorded := must(t, r.pool(Config{}), req).Calls[0].Settings
			for _, body := range []string{last.Body, string(recorded)} {
				var got []string
				for name, value := range gjson.Parse(body).ForEach {
					if name.Str != "model" && name.Str != "messages" && name.Str != "stream" {
						got = append(got, name.Raw+":"+value.Raw)
					}
				}
				if strings.Join(got, ",") != c.want || gjson.Get(body, "model").Str != req.Model.Name || r.Counts().Requests != 1 {
					t.Errorf("%d requests: %s", r.Counts().Requests, body)
				}
			}
		})
	}
}

func TestASchemaGoesAsStrictlyAsTheServiceAllowsAndInItsOwnOrder(t *testing.T) {
	portable := strings.Replace(schema, `,"maxLength":80`, "", 1)
	for service, want := range map[string][2]string{
		"openai": {"json_schema", portable}, "gemini": {"json_schema", portable}, "anthropic": {"json_schema", portable},
		"deepseek": {"json_object", schema}, "llamacpp:small": {"json_schema", schema},
	} {
		simulate(t, service, func(t *testing.T) {
			r, last := overhear(t)
			req := judging(service)
			req.System, req.Prompt, req.Draw = "Judge.", "日本語 {{.x}}", "a secret draw"
			must(t, r.pool(Config{}), req)
			if [2]string{gjson.Get(last.Body, "response_format.type").Str, last.Schema} != want || r.Counts().Requests != 1 ||
				!strings.HasPrefix(last.System, "Judge.") || !strings.Contains(last.Body, req.Prompt) || strings.Contains(last.Body, req.Draw) {
				t.Error(last.Body)
			}
		})
	}
}

func TestMessagesGoBetweenSystemAndPrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, last := overhear(t)
		must(t, r.pool(Config{}), Request{Model: model("deepseek"), System: "1", Messages: []Message{{Role: "user", Content: "2"}, {Role: "assistant", Content: "3"}}, Prompt: "4"})
		if got := gjson.Get(last.Body, "messages.#.content").Raw; got != `["1","2","3","4"]` {
			t.Error(got)
		}
	})
}

func TestARefusedSettingIsDroppedOnceAndWarnedOf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, req := newRig(t, options{}), chat("anthropic:claude-opus-5-5")
		req.Model.Temperature = new(0.0)
		p := r.pool(Config{Concurrency: 1})
		ends := crowd(t, p, 10, req)
		if w := p.Warnings(); ends[0] != 10 || r.Counts().Requests != 11 || len(w) != 1 || !strings.Contains(w[0], "temperature") {
			t.Error(ends, r.Counts(), w)
		}
	})
}

func TestARefusedEffortFallsToTheNearest(t *testing.T) {
	for refusals, want := range []string{"max", "xhigh", "high", ""} {
		simulate(t, want, func(t *testing.T) {
			r, last := overhear(t)
			r.refuse(int32(refusals), http.StatusBadRequest, `{"error":"this reasoning_effort is not supported"}`)
			req := chat("openai")
			req.Model.Effort = "max"
			must(t, r.pool(Config{}), req)
			if gjson.Get(last.Body, "reasoning_effort").Str != want {
				t.Error(last.Body)
			}
		})
	}
}

func TestAnthropicIsToldTheSchemaInWordsToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, last := overhear(t)
		must(t, r.pool(Config{}), judging("anthropic"))
		if !strings.Contains(last.System, schema) {
			t.Error(last.Body)
		}
	})
}

func TestARefusedFormatFallsBackStepByStep(t *testing.T) {
	for refusals, want := range []string{"json_schema", "json_object", ""} {
		simulate(t, want, func(t *testing.T) {
			r, last := overhear(t)
			r.refuse(int32(refusals), http.StatusBadRequest, `{"error":"response_format is not supported"}`)
			must(t, r.pool(Config{}), judging("ollama:small"))
			if gjson.Get(last.Body, "response_format.type").Str != want || last.Schema != schema {
				t.Error(last.Body)
			}
		})
	}
}

func TestAServiceThatRefusesEverythingIsNotAskedForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, req := newRig(t, options{}), judging("ollama:small")
		req.Model.Temperature, req.Model.Effort, req.Model.MaxTokens = new(0.0), "max", 9
		seen := r.refuse(always, http.StatusBadRequest, "unsupported: temperature, effort, max_completion_tokens, maxLength, schema")
		if _, err := r.pool(Config{}).Call(t.Context(), req); kind(err) != Halted || seen.Load() > 10 {
			t.Error(seen.Load(), err)
		}
	})
}

func TestAPromptThatOllamaCutIsNotAnswered(t *testing.T) {
	for read, want := range map[int]Kind{2050: BadRequest, 4096: BadRequest, 7000: 0} {
		simulate(t, "", func(t *testing.T) {
			r := newRig(t, options{Reply: func(asked) (reply told) { reply.Usage.Input = read; return reply }})
			_, err := r.pool(Config{}).Call(t.Context(), Request{Model: model("ollama:small"), Prompt: strings.Repeat("the ", 8000)})
			if kind(err) != want {
				t.Error(read, err)
			}
		})
	}
}

func TestDeepSeeksLibraryLoadsNoDotEnv(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile(".env", []byte("EXP_FROM_DOTENV=1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	p, _ := onLoopback(t, options{}, Config{})
	must(t, p, chat("deepseek"))
	if os.Getenv("EXP_FROM_DOTENV") != "" {
		t.Error(".env was loaded")
	}
}
