package cmd_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/results"
)

// verdictsFile holds, beside each config, what promptfoo itself gave for each case and target.
const verdictsFile = "verdicts.txt"

// requestsFile holds what promptfoo sent, beside the configs that leave nothing to its defaults.
const requestsFile = "requests.txt"

// eachConfig runs a test in a copy of each config's folder, whose models are on loopback. The test returns the verdicts.
// With freeze, a file of verdicts or requests that is missing is written.
func eachConfig(t *testing.T, freeze bool, test func(t *testing.T, w *workspace) []string) {
	both := []string{"node", "python3"}
	for name, interpreters := range map[string][]string{
		"text": nil, "weights": nil, "files": nil, "models": nil, "graded": nil, "sets": nil,
		"javascript": {"node"}, "retrieval": {"node"}, "python": {"python3"}, "transforms": both,
		"programs": both, "http": {"node"}, "settings": {"node"}, "prompts": both, "forms": {"node"}, "filters": nil, "generated": both,
		"overlap": nil, "loose": both, "extensions": both,
	} {
		t.Run(name, func(t *testing.T) {
			for _, interpreter := range interpreters {
				program(t, interpreter)
			}
			service := &recorder{models: providertest.New(providertest.Options{Reply: answerOnly})}
			server := httptest.NewServer(service)
			defer server.Close()
			source := filepath.Join("testdata", "promptfoo", name)
			w := copyOf(t, source, "promptfooconfig.yaml", "http://127.0.0.1:9/v1", server.URL+"/local/v1")
			w.env = append(w.env, "PATH="+os.Getenv("PATH"), "OPENAI_BASE_URL="+server.URL+"/openai/v1", "OPENAI_API_KEY="+fakeSecret,
				"WRITER_MODEL=openai:gpt-4.1-mini", "APP="+server.URL+"/app", "APP_TOKEN=token-of-the-app", "GREETING=hello")
			sameLines(t, filepath.Join(source, verdictsFile), test(t, w), freeze)
			if slices.Contains([]string{"http", "settings", "prompts", "filters"}, name) {
				slices.Sort(service.requests)
				sameLines(t, filepath.Join(source, requestsFile), slices.Compact(service.requests), freeze)
			}
		})
	}
}

// answerOnly replies to "only X" with X, or with just the calls in it.
func answerOnly(req providertest.Request) providertest.Reply {
	reply := answerSuite(req)
	if text, ok := strings.CutPrefix(req.Prompt, "only "); ok {
		reply.Text = text
		if reply.ToolCalls != nil && req.Tools != nil {
			reply.Text = ""
		}
	}
	return reply
}

// A recorder notes each request. Under /app it answers with what it was sent, and elsewhere as the models.
type recorder struct {
	models   http.Handler
	mu       sync.Mutex
	requests []string
}

// These give one spelling to what OpenAI's API has two for: an input of one message, the limit, and a whole reply.
var (
	loneInput = regexp.MustCompile(`"input":("(?:[^"\\]|\\.)*")`)
	respell   = strings.NewReplacer(`"max_completion_tokens"`, `"max_tokens"`, `,"stream":false}`, "}", `"stream":false,`, "")
)

func (s *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	if strings.HasSuffix(r.URL.Path, "/responses") {
		data = loneInput.ReplaceAll(data, []byte(`"input":[{"role":"user","content":$1}]`))
	}
	var body any = string(data)
	_ = json.Unmarshal([]byte(respell.Replace(string(data))), &body) // which sorts its members
	key := strings.ReplaceAll(r.Header.Get("Authorization"), fakeSecret, "OPENAI_API_KEY")
	s.mu.Lock()
	s.requests = append(s.requests, fmt.Sprintf("%s %s?%s %q %q %q %s\n",
		r.Method, r.URL.Path, r.URL.Query().Encode(), r.Header.Get("Content-Type"), key, r.Header.Get("X-User"), toJSON(body)))
	s.mu.Unlock()
	if !strings.HasPrefix(r.URL.Path, "/app/") {
		r.Body = io.NopCloser(bytes.NewReader(data))
		s.models.ServeHTTP(w, r)
		return
	}
	if r.URL.Path == "/app/refuse" {
		w.WriteHeader(http.StatusUnprocessableEntity)
	}
	fmt.Fprintf(w, `{"body": %s, "query": {"q": %s}}`, toJSON(body), toJSON(r.URL.Query().Get("q")))
}

// copyOf copies a folder, and replaces old and new texts in one of its files.
func copyOf(t testing.TB, dir, file string, oldnew ...string) *workspace {
	w := &workspace{TB: t, dir: t.TempDir()}
	w.env = isolated(w.dir)
	if err := os.CopyFS(w.dir, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	w.write(file, strings.NewReplacer(oldnew...).Replace(mustRead(t, filepath.Join(w.dir, file))))
	return w
}

func mustRead(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// verdict names a case by its description and short vars, which tell apart the cases of one test.
func verdict(description string, vars gjson.Result, target int, outcome string) string {
	var short []string
	for name, v := range vars.Map() {
		if text := strings.TrimSpace(v.Str); text != "" && !strings.Contains(description, "from a file") && description != "a var with vars" {
			if gjson.Valid(text) { // promptfoo's export lays JSON out afresh
				text = gjson.Get(text, "@ugly").Raw
			}
			short = append(short, fmt.Sprintf("%s=%q", name, text))
		}
	}
	slices.Sort(short)
	return fmt.Sprintf("%s (%s), target %d: %s\n", description, strings.Join(short, " "), target+1, outcome)
}

func sameLines(t *testing.T, frozen string, lines []string, freeze bool) {
	slices.Sort(lines)
	if _, err := os.Stat(frozen); err != nil && freeze {
		if err := writeFile(frozen, strings.Join(lines, "")); err != nil {
			t.Fatal(err)
		}
	}
	if diff := udiff.Unified(frozen, "now", mustRead(t, frozen), strings.Join(lines, "")); diff != "" {
		t.Error(diff)
	}
}

func TestPromptfooConfigsPassAndFailAsInPromptfoo(t *testing.T) {
	eachConfig(t, false, func(t *testing.T, w *workspace) []string {
		r := w.report("test", "promptfooconfig.yaml", "--gate", "overall>=0")
		archive, err := results.Open(filepath.Join(w.dir, r.Get("archive").Str))
		if err != nil {
			t.Fatal(err)
		}
		cases, err := archive.Cases()
		if err != nil {
			t.Fatal(err)
		}
		episodes := mustRead(t, archive.Path(results.EpisodesFile))
		var lines []string
		for _, c := range cases {
			e := gjson.Get(episodes, fmt.Sprintf("..#(id==%q)", c.Episode))
			target := slices.IndexFunc(archive.Manifest.Arms, func(a results.Arm) bool { return a.Name == c.Arm })
			lines = append(lines, verdict(e.Get("description").Str, e.Get("vars"), target, string(c.Outcome)))
		}
		return lines
	})
}

func TestEveryServiceOfAPromptfooConfigGetsItsOwnKey(t *testing.T) {
	for _, s := range []struct{ id, model, name, keyVariable string }{
		{"openai", "gpt-4.1-mini", "openai", "OPENAI_API_KEY"},
		{"anthropic:messages", "claude-haiku-4-5", "anthropic", "ANTHROPIC_API_KEY"},
		{"google", "gemini-2.5-flash", "gemini", "GOOGLE_API_KEY"},
		{"vertex", "gemini-2.5-flash", "vertex", "VERTEX_API_KEY"},
		{"azure:chat", "deployed", "azure", "AZURE_OPENAI_API_KEY"},
		{"bedrock", "openai.gpt-oss-20b-1:0", "bedrock", "AWS_BEARER_TOKEN_BEDROCK"},
		{"deepseek", "deepseek-v4-pro", "deepseek", "DEEPSEEK_API_KEY"},
		{"openrouter", "maker/model", "openrouter", "OPENROUTER_API_KEY"},
		{"groq", "model", "groq", "GROQ_API_KEY"},
		{"mistral", "model", "mistral", "MISTRAL_API_KEY"},
		{"xai", "model", "xai", "XAI_API_KEY"},
		{"togetherai", "maker/model", "together", "TOGETHER_API_KEY"},
		{"ollama:chat", "model:8b", "ollama", "OLLAMA_API_KEY"},
		{"litellm", "model", "litellm", "LITELLM_API_KEY"},
		{"cerebras", "model", "cerebras", "CEREBRAS_API_KEY"},
		{"fireworks", "accounts/fireworks/models/m", "fireworks", "FIREWORKS_API_KEY"},
		{"perplexity", "sonar", "perplexity", "PERPLEXITY_API_KEY"},
		{"nvidia", "maker/model", "nvidia", "NVIDIA_API_KEY"},
		{"moonshot", "model", "moonshot", "MOONSHOT_API_KEY"},
		{"alibaba", "model", "dashscope", "DASHSCOPE_API_KEY"},
		{"hyperbolic", "maker/model", "hyperbolic", "HYPERBOLIC_API_KEY"},
		{"nscale", "maker/model", "nscale", "NSCALE_API_KEY"},
		{"aimlapi:chat", "model", "aimlapi", "AIML_API_KEY"},
		{"cometapi:chat", "model", "cometapi", "COMETAPI_KEY"},
		{"llamaapi", "model", "llamaapi", "LLAMA_API_KEY"},
		{"huggingface:chat", "maker/model", "huggingface", "HF_TOKEN"},
	} {
		t.Run(s.name, func(t *testing.T) {
			const key = "key-of-this-service"
			server := providertest.Start(providertest.Options{Key: key, Reply: func(req providertest.Request) providertest.Reply {
				return providertest.Reply{Text: req.Prompt + " to " + strings.TrimPrefix(req.Model, "google/")}
			}})
			defer server.Close()
			w := &workspace{TB: t, dir: t.TempDir()}
			w.env = append(isolated(w.dir), "OPENAI_API_KEY="+fakeSecret, s.keyVariable+"="+key, strings.ToUpper(s.name)+"_BASE_URL="+server.BaseURL(s.name))
			w.write("promptfooconfig.yaml", fmt.Sprintf(`{prompts: [hello], providers: ["%s:%s"], tests: [{assert: [{type: equals, value: "hello to %[2]s"}]}]}`, s.id, s.model))
			if r := w.report("test", "promptfooconfig.yaml"); r.Get("cases.targets.0.passed").Int() != 1 || server.Counts().Requests != 1 {
				t.Errorf("after %d requests: %s", server.Counts().Requests, r.Get("cases"))
			}
		})
	}
}

// TestFrozenVerdictsArePromptfoos runs the program that EXP_PROMPTFOO names, and
// writes any frozen file that is missing. See docs/promptfoo.md.
func TestFrozenVerdictsArePromptfoos(t *testing.T) {
	program := os.Getenv("EXP_PROMPTFOO")
	if program == "" {
		t.Skip("EXP_PROMPTFOO is not set")
	}
	links, err := net.Interfaces()
	if err != nil || slices.ContainsFunc(links, func(l net.Interface) bool { return l.Flags&net.FlagUp != 0 && l.Flags&net.FlagLoopback == 0 }) {
		t.Fatal("promptfoo calls home: run this in a network namespace that has only loopback")
	}
	eachConfig(t, true, func(t *testing.T, w *workspace) []string {
		c := exec.Command(program, "eval", "--no-cache", "--no-write", "--no-table", "--output", "out.json")
		c.Dir = w.dir
		c.Env = append(slices.DeleteFunc(w.env, func(v string) bool { return strings.Contains(v, "_PROXY=") }),
			"HOME="+w.dir, "PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1", "PROMPTFOO_DISABLE_SHARING=1")
		if out, err := c.CombinedOutput(); exitStatus(err) != 0 && exitStatus(err) != 100 {
			t.Fatalf("%v\n%s", err, bytes.TrimSpace(out))
		}
		var lines []string
		for _, r := range gjson.Get(mustRead(t, filepath.Join(w.dir, "out.json")), "results.results").Array() {
			outcome := map[int64]string{0: "passed", 1: "failed", 2: "undecided"}[r.Get("failureReason").Int()]
			if outcome == "passed" && !r.Get("testCase.assert.0").Exists() {
				outcome = string(results.Unchecked)
			}
			if message := r.Get("error").Str; strings.Contains(message, "it failed") || strings.Contains(message, "it broke") {
				outcome = "failed" // a program's own error counts against it
			}
			lines = append(lines, verdict(r.Get("testCase.description").Str, r.Get("vars"), int(r.Get("promptIdx").Int()), outcome))
		}
		return lines
	})
}
