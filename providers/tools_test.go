package providers

import (
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers/providertest"
)

const (
	weather   = `"name":"weather","parameters":{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"string"}}}`
	chatTools = `[{"type":"function","function":{` + weather + `}}]`
	flatTools = `[{"type":"function",` + weather + `}]`
)

func withTools(m string) Request {
	return Request{Model: model(m), Tools: json.RawMessage(chatTools), Prompt: `call:weather{"z":"<Oslo>"} call:weather{"z":`}
}

func members(object string) map[string]json.RawMessage { return objectOf([]byte(object)) }

// toolRig makes the calls that a prompt marks, and returns the last request that it answered.
func toolRig(t *testing.T) (*rig, func() asked) {
	var mu sync.Mutex
	var last asked
	r := newRig(t, options{Reply: func(req asked) told {
		mu.Lock()
		defer mu.Unlock()
		last = req
		return told{ToolCalls: req.MarkedCalls(), Text: strings.Join(req.Results, " and ")}
	}})
	return r, func() asked {
		mu.Lock()
		defer mu.Unlock()
		return last
	}
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// withResults returns the request that follows a reply of two tool calls.
func withResults(req Request, reply Reply) Request {
	ids := gjson.GetBytes(reply.ToolCalls, "#.id").Array()
	req.Messages = append(req.Chat(), reply.Message(),
		Message{Role: "tool", ToolCallID: ids[0].Str, Content: "rain"}, Message{Role: "tool", ToolCallID: ids[1].Str})
	req.Prompt = ""
	return req
}

// toolModels has every provider, with what it must be sent back.
var toolModels = map[string]string{
	"openai": `"encrypted_content":"sealed`, "azure:gpt-6.1-sol": `"encrypted_content":"sealed`, "bedrock:openai.gpt-5.6-sol": `"encrypted_content":"sealed`,
	"gemini": `"thought_signature":"sealed`, "vertex:google/gemini-3.8-flash": `"thought_signature":"sealed`, "deepseek": `"reasoning_content":"sealed`,
	"openai:gpt-4.1": "", "anthropic": "", "openrouter:x": "", "groq:x": "", "mistral:x": "", "xai:x": "", "together:x": "", "ollama:x": "", "llamacpp:x": "",
}

func TestAConversationWithToolsGoesOnAndARerunIsFree(t *testing.T) {
	for name, sentBack := range toolModels {
		simulate(t, name, func(t *testing.T) {
			r, last := toolRig(t)
			cfg := Config{CacheDir: t.TempDir()}
			for range 2 {
				p, req := r.pool(cfg), withTools(name)
				first := must(t, p, req)
				if got := gjson.GetBytes(first.ToolCalls, "#.function.arguments").Value(); first.Text != "" ||
					!reflect.DeepEqual(got, []any{`{"z":"<Oslo>"}`, `{"z":`}) || strings.Contains(string(first.ToolCalls), "sealed") {
					t.Fatalf("%q, %s", first.Text, first.ToolCalls)
				}
				second := must(t, p, withResults(req, first))
				if second.Text != "rain and " || second.ToolCalls != nil || !strings.Contains(last().Body, sentBack) || p.Warnings() != nil {
					t.Errorf("%q after %s; %q", second.Text, last().Body, p.Warnings())
				}
			}
			if r.Counts().Requests != 2 || !strings.Contains(last().Body, `{"z":{"type":"string"},"a"`) {
				t.Errorf("%+v: %s", r.Counts(), last().Body)
			}
		})
	}
}

func TestAHistoryFromElsewhereWorksWithEveryProvider(t *testing.T) {
	for name := range toolModels {
		simulate(t, name, func(t *testing.T) {
			r, last := toolRig(t)
			p, req := r.pool(Config{}), withTools(name)
			req.Tools, req.Prompt = json.RawMessage(flatTools), ""
			req.Messages = []Message{
				{Role: "user", Content: "Hi."}, {Role: "assistant", Content: "Yes?"}, {Role: "user", Content: "Weather?"},
				{Role: "assistant", Native: []byte(`{"model":"other:x","members":{"reasoning_content":"sealed"},"items":[{"id":"sealed"}]}`),
					ToolCalls: []byte(`[{"function":{"name":"weather","arguments":{"z":"Oslo"}}},{"id":"functions.weather:1","function":{"name":"weather"}}]`)},
				{Role: "tool", ToolCallID: "functions.weather:1", Content: "sun"}, {Role: "tool", Content: "rain"},
			}
			if reply := must(t, p, req); reply.Text != "sun and rain" || r.Counts().Requests != 1 || strings.Contains(last().Body, "sealed") {
				t.Errorf("%q, %+v: %s", reply.Text, r.Counts(), last().Body)
			}
		})
	}
}

func TestToolsGoToResponsesOnlyWhereChatRefusesThem(t *testing.T) {
	for name, want := range map[string]bool{
		"gpt-5.6-terra ": true, "gpt-5.6-terra high": true, "gpt-5.6-terra none": false, "gpt-5.4 ": false, "gpt-5.4 low": true,
		"gpt-6-luna none": false, "gpt-6-luna ": true, "gpt-6.1-terra none": true, "gpt-6-astra max": true, "gpt-5-mini low": false,
	} {
		simulate(t, name, func(t *testing.T) {
			r, last := toolRig(t)
			name, effort, _ := strings.Cut(name, " ")
			req := withTools("openai:" + name)
			req.Model.Effort = effort
			reply := must(t, r.pool(Config{}), req)
			sent := gjson.Get(last().Body, "reasoning_effort").Str + gjson.Get(last().Body, "reasoning.effort").Str
			if last().Responses != want || sent != effort || r.Counts().Requests != 1 {
				t.Errorf("%+v: %s", r.Counts(), last().Body)
			}
			if err := CheckSent(req.Model, Model{Provider: "openai", Name: name, Effort: "minimal"}, reply.Calls[0]); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestARefusalThatNamesResponsesIsFollowed(t *testing.T) {
	for name, req := range map[string]Request{"tools": withTools("lab:x"), "no tools": chat("openai:gpt-5-pro"), "codex": chat("openai:gpt-5.3-codex")} {
		simulate(t, name, func(t *testing.T) {
			r, last := toolRig(t)
			refusals, status := 0, http.StatusNotFound
			if req.Tools != nil {
				status = http.StatusBadRequest
			}
			r.handler = func(w http.ResponseWriter, sent *http.Request) {
				if strings.HasSuffix(sent.URL.Path, "/responses") {
					r.ServeHTTP(w, sent)
					return
				}
				refusals++
				answering(status, `{"error":{"message":"Use /v1/responses or set reasoning_effort to 'none'."}}`)(w, sent)
			}
			p := r.pool(Config{})
			req.Model.Effort = "max"
			must(t, p, req)
			must(t, p, req)
			if refusals != 1 || gjson.Get(last().Body, "reasoning.effort").Str != "max" || p.Warnings() != nil {
				t.Errorf("%d refusals, %q: %s", refusals, p.Warnings(), last().Body)
			}
		})
	}
}

func TestARequestIsTranslatedForResponses(t *testing.T) {
	simulate(t, "", func(t *testing.T) {
		r, last := toolRig(t)
		req := withTools("openai")
		req.System, req.Prompt, req.Model.Effort = "Be brief.", "Hi.", "low"
		req.Body = members(`{"max_tokens":99,"verbosity":"low","reasoning":{"summary":"auto"},"tool_choice":{"type":"function","function":{"name":"weather"}},
			"response_format":{"type":"json_schema","json_schema":{"name":"n","schema":{"type":"object"}}}}`)
		must(t, r.pool(Config{}), req)
		want := `{"model":"gpt-5.6-terra","input":[{"role":"system","content":"Be brief."},{"role":"user","content":"Hi."}],
			"tools":[{"type":"function","strict":false,` + weather + `}],"tool_choice":{"type":"function","name":"weather"},
			"reasoning":{"effort":"low","summary":"auto"},"max_output_tokens":99,"store":false,"include":["reasoning.encrypted_content"],
			"text":{"verbosity":"low","format":{"type":"json_schema","name":"n","schema":{"type":"object"}}}}`
		if !reflect.DeepEqual(gjson.Parse(last().Body).Value(), gjson.Parse(want).Value()) {
			t.Error(last().Body)
		}
	})
}

func TestADeploymentThatDoesNotReasonIsNotAskedToEncrypt(t *testing.T) {
	simulate(t, "", func(t *testing.T) {
		r, last := toolRig(t)
		r.handler = func(w http.ResponseWriter, sent *http.Request) {
			r.handler = r.ServeHTTP
			answering(400, `{"error":{"message":"Encrypted content is not supported with this model."}}`)(w, sent)
		}
		req := chat("azure:mine")
		req.Responses = true
		if must(t, r.pool(Config{}), req); strings.Contains(last().Body, "include") {
			t.Error(last().Body)
		}
	})
}

func TestResponsesEndsAsChatDoesUnderEveryFault(t *testing.T) {
	for _, fault := range providertest.Faults() {
		simulate(t, string(fault), func(t *testing.T) {
			type end struct {
				text   string
				kind   Kind
				calls  int
				tokens Tokens
				cost   float64
			}
			var ends []end
			for _, responses := range []bool{false, true} {
				p := newRig(t, options{Reply: func(asked) told {
					return told{Fault: fault, Usage: providertest.Usage{Input: 100, Cached: 30, Output: 50, Reasoning: 20}}
				}}).pool(Config{})
				req := judging("openai")
				req.Responses = responses
				reply, err := p.Call(t.Context(), req)
				e := end{text: reply.Text, kind: kind(err), calls: len(reply.Calls)}
				if e.calls > 0 && fault != providertest.HiddenThinking { // which only chat can hide
					e.tokens, e.cost = reply.Calls[0].Tokens, spent(p)
				}
				ends = append(ends, e)
			}
			if ends[0] != ends[1] {
				t.Errorf("%+v", ends)
			}
		})
	}
}

func TestABodyIsSentAndRecorded(t *testing.T) {
	simulate(t, "", func(t *testing.T) {
		const fenced = "<think>\n</think>```json\n{}\n```"
		var sent string
		p := newRig(t, options{Reply: func(req asked) told { sent = req.Body; return told{Text: fenced} }}).pool(Config{})
		req := chat("openrouter:x")
		req.Body = members(`{"top_p":0,"seed":9007199254740993,"provider":{"order":["a"]},"response_format":{"type":"json_object"}}`)
		reply := must(t, p, req)
		for _, want := range []string{`"top_p":0`, `"seed":9007199254740993`, `{"order":["a"],"require_parameters":true}`, "json_object"} {
			if !strings.Contains(sent, want) || !strings.Contains(string(reply.Calls[0].Settings), want) || reply.Text != fenced {
				t.Errorf("%s: %q, %s, %s", want, reply.Text, sent, reply.Calls[0].Settings)
			}
		}
	})
}

func TestARefusedMemberStopsTheRunByName(t *testing.T) {
	for name, c := range map[string]struct{ model, value string }{
		"seed": {"gemini", "1"}, "top_p": {"openai", "0.5"}, "response_format": {"deepseek", `{"type":"json_schema"}`},
	} {
		simulate(t, name, func(t *testing.T) {
			p, req := newRig(t, options{}).pool(Config{}), chat(c.model)
			req.Model.Effort = "high"
			must(t, p, req) // another arm, which works
			req.Body = members(`{"` + name + `":` + c.value + `}`)
			_, err := p.Call(t.Context(), req)
			if kind(err) != Halted || !strings.Contains(err.Error(), "the setting "+name) || p.Warnings() != nil {
				t.Errorf("%v; %q", err, p.Warnings())
			}
		})
	}
}

func TestCheckNamesWhatCannotBeSent(t *testing.T) {
	for want, req := range map[string]Request{
		"setting n ":         {Body: members(`{"n":3}`)},
		"stream":             {Body: members(`{"stream":true}`)},
		"service_tier":       {Body: members(`{"service_tier":"priority"}`)},
		"messages":           {Body: members(`{"messages":[]}`)},
		"max_tokens":         {Body: members(`{"max_tokens":"many"}`)},
		"set twice":          {Body: members(`{"temperature":1}`), Model: Model{Temperature: new(0.0)}},
		"not valid JSON":     {Body: object{"stop": []byte("[")}},
		"not a JSON array":   {Tools: []byte(`{}`)},
		"web_search":         {Tools: []byte(`[{"type":"web_search"}]`)},
		"tool 1 has no name": {Tools: []byte(`[7]`)},
		"message 1":          {Messages: []Message{{ToolCalls: []byte(`[{}]`)}}},
	} {
		if err := req.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestOddRepliesWithTools(t *testing.T) {
	reply := func(finish, arguments string) string {
		return `{"id":"x","choices":[{"finish_reason":"` + finish + `","message":{"tool_calls":[{"function":{"name":"weather","arguments":` + arguments + `}}]}}]}`
	}
	for name, c := range map[string]struct {
		status          int
		body, arguments string
		kind            Kind
	}{
		"an object":  {200, reply("stop", `{"z":1}`), `{"z":1}`, 0},
		"the key":    {200, reply("tool_calls", `"`+testKey+`"`), redacted, 0},
		"cut off":    {200, reply("length", `"{"`), "", BadReply},
		"no call":    {200, `{"id":"x","choices":[{"finish_reason":"tool_calls","message":{"tool_calls":[]}}]}`, "", BadReply},
		"Groq's 400": {400, `{"error":{"code":"tool_use_failed","failed_generation":"<weather"}}`, "", BadReply},
	} {
		for _, m := range []string{"groq:x", "deepseek"} {
			simulate(t, m+" "+name, func(t *testing.T) {
				r := newRig(t, options{})
				r.handler = answering(c.status, c.body)
				got, err := r.pool(Config{}).Call(t.Context(), withTools(m))
				call := gjson.GetBytes(got.ToolCalls, "0")
				if kind(err) != c.kind || call.Get("function.arguments").Str != c.arguments || err == nil && call.Get("id").Str == "" {
					t.Errorf("%s, %v", got.ToolCalls, err)
				}
			})
		}
	}
}

func TestTheCapCountsToolsAndTheirCalls(t *testing.T) {
	long := strings.Repeat("word ", 20_000)
	for name, edit := range map[string]func(*Request){
		"tools": func(r *Request) { r.Tools = []byte(`[{"name":"weather","description":"` + long + `"}]`) },
		"calls": func(r *Request) {
			r.Messages = []Message{{Role: "assistant", ToolCalls: []byte(`[{"function":{"name":"weather","arguments":"` + long + `"}}]`)}, {Role: "tool"}}
		},
	} {
		for _, m := range []string{"openai", "gemini"} {
			simulate(t, m+" "+name, func(t *testing.T) {
				const limit = 1.0
				r, _ := toolRig(t)
				p, req := r.pool(Config{Budget: budgetOf(limit)}), withTools(m)
				edit(&req)
				if ends := crowd(t, p, 60, req); ends[0] == 0 || ends[0]+ends[OverBudget] != 60 || spent(p) > limit || spent(p) < limit/2 {
					t.Errorf("%v for $%v", ends, spent(p))
				}
			})
		}
	}
}

// Users' caches hold these keys. A change makes them pay again.
func TestPlainRequestsKeepTheirCacheKeys(t *testing.T) {
	history, empty := chat("gemini"), chat("openai")
	history.Messages = []Message{{Role: "user", Content: "Hi."}, {Role: "assistant", Content: "Yes?"}}
	empty.Tools, empty.Body = []byte("[]"), object{}
	for key, requests := range map[string][]Request{
		"5caa9d64eb20f918": {chat("openai"), empty},
		"ad39e984c7b3964d": {judging("deepseek")},
		"5d4bd4833e2659b4": {judging("anthropic")},
		"18b010055c4b18c3": {history},
		"1efd092093b692bb": {{Model: model("openai:text-embedding-3-small"), Embed: []string{"a"}}},
	} {
		for _, req := range requests {
			if got := cacheKey("u", compose(req.tidy(), quirks{}).digest(), "d"); !strings.HasPrefix(got, key) {
				t.Errorf("%s: %s", key, got)
			}
		}
	}
}
