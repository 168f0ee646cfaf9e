package providertest

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTheServerRefusesToolsAsTheServicesDo(t *testing.T) {
	const (
		tools  = `"tools":[{"type":"function","function":{"name":"f"}}]`
		call   = `{"role":"assistant","tool_calls":[{"id":"call_1","function":{"name":"f","arguments":"{}"}}]}`
		called = tools + `,"messages":[` + call + `,{"role":"tool","tool_call_id":"call_1","content":""}]`
	)
	for want, c := range map[string]struct{ path, body string }{
		"thought_signature": {"/gemini/chat/completions", `"model":"gemini-3.8-flash",` + called},
		"reasoning_content": {"/deepseek/chat/completions", called},
		"nine letters":      {"/mistral/chat/completions", called},
		"/v1/responses":     {"/openai/chat/completions", `"model":"gpt-5.6-terra",` + called},
		"no tool message":   {"/lab/chat/completions", `"messages":[` + call + `]`},
		"not in the form":   {"/openai/responses", tools},
		"reasoning item":    {"/openai/responses", `"input":[{"type":"function_call","call_id":"fk0001000"}]`},
		"encrypted content": {"/openai/responses", `"input":[{"type":"reasoning","id":"rs_1"}]`},
	} {
		w := httptest.NewRecorder()
		New(Options{}).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, c.path, strings.NewReader("{"+c.body+"}")))
		if w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), want) {
			t.Errorf("%s: %d %s", want, w.Code, w.Body)
		}
	}
}
