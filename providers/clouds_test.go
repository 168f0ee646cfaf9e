package providers

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	fake "github.com/exp/exp/providers/providertest"
)

// Nothing here makes a call: the URLs are only worked out.
func TestEachCloudIsFoundByItsOwnVariables(t *testing.T) {
	const project = "/v1/projects/"
	user := credentialsVar + "=" + credentialsFile(t, userCredentials)
	for _, c := range []struct {
		provider, env string
		yaml          Endpoint
		want          string // the base URL, or part of the error
	}{
		{"vertex", user, Endpoint{}, "https://aiplatform.googleapis.com" + project + "billed/locations/global" + vertexAPI},
		{"vertex", user, Endpoint{Project: "p", Location: "eu"}, "https://aiplatform.eu.rep.googleapis.com" + project + "p/locations/eu" + vertexAPI},
		{"vertex", user + " GOOGLE_CLOUD_PROJECT=q GOOGLE_CLOUD_LOCATION=asia-east1", Endpoint{Project: "p", Location: "eu"},
			"https://asia-east1-aiplatform.googleapis.com" + project + "q/locations/asia-east1" + vertexAPI},
		{"vertex", user + " GOOGLE_CLOUD_REGION=127.0.0.1/", Endpoint{}, "no location"},
		{"vertex", credentialsVar + "=" + credentialsFile(t, `{"type":"authorized_user"}`), Endpoint{}, "set GOOGLE_CLOUD_PROJECT"},
		{"vertex", credentialsVar + "=" + credentialsFile(t, `{"web":{}}`), Endpoint{}, "holds no Google credentials"},
		{"vertex", credentialsVar + `={"private_key":"` + testKey + `"}`, Endpoint{}, "gcloud auth application-default login"},
		{"azure", "AZURE_OPENAI_API_KEY=k AZURE_OPENAI_ENDPOINT=https://r.openai.azure.com/", Endpoint{}, "https://r.openai.azure.com/openai/v1"},
		{"azure", "AZURE_API_KEY=k AZURE_OPENAI_ENDPOINT=https://r.openai.azure.com/openai/v1/", Endpoint{}, "https://r.openai.azure.com/openai/v1"},
		{"azure", "AZURE_OPENAI_ENDPOINT=https://r.openai.azure.com", Endpoint{}, "AZURE_OPENAI_API_KEY"},
		{"azure", "AZURE_OPENAI_API_KEY=k", Endpoint{}, "set AZURE_OPENAI_ENDPOINT"},
		{"bedrock", "AWS_BEARER_TOKEN_BEDROCK=k AWS_REGION=us-west-2", Endpoint{}, "https://bedrock-runtime.us-west-2.amazonaws.com/openai/v1"},
		{"bedrock", "BEDROCK_API_KEY=k", Endpoint{Location: "eu-west-1"}, "https://bedrock-runtime.eu-west-1.amazonaws.com/openai/v1"},
		{"bedrock", "AWS_BEARER_TOKEN_BEDROCK=k", Endpoint{}, "set AWS_REGION"},
		{"groq", "GROQ_API_KEY=k GROQ_BASE_URL=https://api.groq.com", Endpoint{}, "https://api.groq.com/openai/v1"},
		{"xai", "", Endpoint{}, "set XAI_API_KEY"},
		// A server of the user's own that shares a name needs no key, and keeps its URL.
		{"mistral", "", Endpoint{BaseURL: "http://lab.invalid:8000"}, "http://lab.invalid:8000"},
		{"vertex", "", Endpoint{BaseURL: "http://lab.invalid/v1"}, "http://lab.invalid/v1"},
		{"azure", "AZURE_OPENAI_ENDPOINT=https://r.openai.azure.com", Endpoint{BaseURL: "http://lab.invalid"}, "http://lab.invalid"},
	} {
		p := NewPool(Config{Getenv: envOf(strings.Fields(c.env)...), Endpoints: map[string]Endpoint{c.provider: c.yaml}})
		err := p.Check(Model{Provider: c.provider, Name: "m"})
		if strings.HasPrefix(c.want, "http") {
			if got := p.service(c.provider).BaseURL; err != nil || got != c.want {
				t.Errorf("%+v: %s, %v", c, got, err)
			}
		} else if !errors.Is(err, ErrNoKey) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), testKey) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAGatewayNamedVertexGetsItsOwnKeyAndModelName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, last := overhear(t)
		p := r.pool(Config{Getenv: envOf("VERTEX_BASE_URL=http://127.0.0.1:1/lab/v1", "VERTEX_API_KEY="+testKey, credentialsVar+"="+credentialsFile(t, userCredentials))})
		must(t, p, chat("vertex"))
		if last.Model != DefaultModel("vertex") || last.HTTP.Header.Get("Authorization") != "Bearer "+testKey || p.Limit("vertex") != localConcurrency {
			t.Error(last.Model, last.HTTP.Header, p.Limit("vertex"))
		}
	})
}

func TestVertexCostsMoreOutsideTheGlobalLocation(t *testing.T) {
	for _, c := range []struct {
		model, env string
		want       float64
	}{
		{"vertex", "", 7.5},
		{"vertex:google/gemini-3.8-flash", "GOOGLE_CLOUD_LOCATION=us", 8.25},
		{"vertex", "VERTEX_BASE_URL=http://127.0.0.1:1/v1/projects/p/locations/us-central1" + vertexAPI, 8.25},
		{"vertex:gemini-2.5-flash", "GOOGLE_CLOUD_LOCATION=us", 2.5},
	} {
		p := NewPool(Config{Getenv: envOf(c.env, credentialsVar+"="+credentialsFile(t, userCredentials))})
		if got, _ := p.Cost(model(c.model), Tokens{Output: 5e5, Reasoning: 5e5}); !near(got, c.want) {
			t.Errorf("%+v: %v", c, got)
		}
	}
}

func TestReasoningIsCountedOnceAndKeptOutOfTheText(t *testing.T) {
	for _, name := range services {
		simulate(t, name, func(t *testing.T) {
			r := newRig(t, options{Reply: func(asked) told { return told{Text: "Yes.", Usage: fake.Usage{Input: 10, Output: 100, Reasoning: 70}} }})
			reply := must(t, r.pool(Config{}), chat(name))
			if reply.Text != "Yes." || reply.Calls[0].Tokens != (Tokens{Input: 10, Output: 30, Reasoning: 70}) {
				t.Errorf("%+v", reply)
			}
		})
	}
}

func TestTheCapHoldsWhereTheLimitLeavesOutReasoning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, options{Reply: func(asked) told { return told{Usage: fake.Usage{Input: 10, Output: 30_100, Reasoning: 30_000}} }})
		p := r.pool(Config{Budget: budgetOf(0.5)})
		if ends := crowd(t, p, 50, chat("xai:grok-4.3")); ends[0] < 4 || spent(p) > 0.5 {
			t.Error(ends, spent(p))
		}
	})
}

// refusingOnce answers the first request with an error.
func refusingOnce(r *rig, status int, body string) {
	var once sync.Once
	r.handler = func(w http.ResponseWriter, req *http.Request) {
		serve := r.ServeHTTP
		once.Do(func() {
			serve = func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(status)
				_, _ = io.WriteString(w, body)
			}
		})
		serve(w, req)
	}
}

func TestGroqsErrorsAreNotTakenAtTheirStatus(t *testing.T) {
	simulate(t, "a reply off its schema is a bad reply, and paid for", func(t *testing.T) {
		r, last := overhear(t)
		refusingOnce(r, 400, `{"error":{"message":"No match for the schema.","code":"json_validate_failed","failed_generation":"{}"}}`)
		reply := must(t, r.pool(Config{}), judging("groq:openai/gpt-oss-20b"))
		if len(reply.Calls) != 2 || reply.Calls[0].Estimate == 0 || reply.Calls[0].Text != "{}" || !strings.Contains(last.Body, "json_schema") {
			t.Errorf("%+v", reply)
		}
	})
	simulate(t, "a limit above the rate is lowered, not dropped", func(t *testing.T) {
		r, last := overhear(t)
		refusingOnce(r, 413, `{"error":{"message":"Request too large for the limit on tokens per minute."}}`)
		must(t, r.pool(Config{Budget: budgetOf(1)}), chat("groq:openai/gpt-oss-20b"))
		if last.MaxTokens != ampleLimit/2 {
			t.Error(last.MaxTokens)
		}
	})
}

func TestAModelThatRefusesASchemaAndAnEffortStillJudges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, req := newRig(t, options{}).pool(Config{}), judging("groq:llama-3.3-70b-versatile")
		req.Model.Effort = "none"
		if reply := must(t, p, req); reply.Text != goodJSON || len(p.Warnings()) != 2 {
			t.Error(reply.Text, p.Warnings())
		}
	})
}
