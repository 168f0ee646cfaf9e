package providers

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	fake "github.com/exp/exp/providers/providertest"
)

func TestCheckNamesWhatIsWrongWithoutACall(t *testing.T) {
	for _, c := range []struct{ model, env, want string }{
		{"openai", "", "set OPENAI_API_KEY"},
		{"openai", "OPENAI_API_KEY=two words", "holds a space"},
		{"openai", "OPENAI_BASE_URL=http://localhost:1", ""},
		{"openai", "OPENAI_BASE_URL=me:" + testKey + "@localhost", "must look like"},
		{"Google", "GOOGLE_API_KEY=" + testKey, ""},
		{"llama.cpp:small", "", ""},
		{"ollama", "", "needs a model"},
		{"my-lab:small", "", "set MY_LAB_BASE_URL"},
		{"pasted:small", "", "not the key"},
		{"plain:small", "", "not the key"},
	} {
		p := NewPool(Config{Getenv: envOf(c.env), Endpoints: map[string]Endpoint{
			"pasted": {BaseURL: "http://localhost:1", KeyEnv: testKey},
			"plain":  {BaseURL: "http://localhost:1", KeyEnv: strings.Repeat("Key0", 10)},
		}})
		err := p.Check(model(c.model))
		if (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), testKey)) {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if err := NewPool(Config{Getenv: envOf()}).Check(model("deepseek")); !errors.Is(err, ErrNoKey) {
		t.Error(err)
	}
}

func TestABaseURLWorksHoweverItIsTyped(t *testing.T) {
	for _, service := range []string{"ollama:small", "deepseek"} {
		for _, path := range []string{"/v1", "/v1/", "/v1/chat/completions", "/v1 "} {
			simulate(t, service+path, func(t *testing.T) {
				r, last := overhear(t)
				url := "_BASE_URL=http://127.0.0.1:1" + path
				must(t, r.pool(Config{Getenv: envOf("OLLAMA"+url, "DEEPSEEK"+url)}), chat(service))
				if last.HTTP.URL.Path != "/v1/chat/completions" || last.HTTP.Header.Get("Authorization") != "" {
					t.Error(last.HTTP.URL, last.HTTP.Header)
				}
			})
		}
	}
}

func TestAURLWithItsOwnKeyNeverGetsTheUsualOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		must(t, newRig(t, options{Key: "gateway-key"}).pool(Config{
			Getenv:    envOf("OPENAI_API_KEY="+testKey, `GATEWAY="gateway-key"`+"\n"),
			Endpoints: map[string]Endpoint{"openai": {BaseURL: "http://127.0.0.1:1/v1", KeyEnv: "GATEWAY"}},
		}), chat("openai"))
	})
}

func TestSecretsInAURLAreSentButNeverShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, options{})
		r.handler = func(w http.ResponseWriter, req *http.Request) {
			_, password, _ := req.BasicAuth()
			http.Error(w, "\x1b[2J"+password+"\n"+req.URL.RawQuery+" "+req.Header.Get("Authorization"), http.StatusUnauthorized)
		}
		p := r.pool(Config{Getenv: envOf("OLLAMA_BASE_URL=http://me:pass%40word@127.0.0.1:1?token=query-secret", "GEMINI_API_KEY="+testKey)})
		_, err := p.Call(t.Context(), chat("ollama:small"))
		if err == nil || !strings.HasSuffix(err.Error(), ": [2J[redacted] token=[redacted] Basic [redacted]") {
			t.Error(err)
		}
		if got := p.Redact("of an unused provider: " + testKey); strings.Contains(got, testKey) {
			t.Error(got)
		}
	})
}

func TestAKeyInAReplyIsNotKept(t *testing.T) {
	for _, fault := range []fake.Fault{"", fake.Length} {
		simulate(t, string(fault), func(t *testing.T) {
			p := newRig(t, options{Reply: func(asked) told { return told{Text: "Your key: " + testKey, Fault: fault} }}).pool(Config{})
			reply, _ := p.Call(t.Context(), chat("openai"))
			if record, _ := json.Marshal(reply); !strings.Contains(string(record), "Your key: "+redacted) {
				t.Errorf("%s", record)
			}
		})
	}
}
