package cmd_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/runner/judge"
)

// fakeModels plays every model. As a writer it repeats the "quality=N" of its
// prompt, and as a judge it gives that level. Given tools, it makes the calls
// that the prompt marks, as in call:get_weather{"city":"Oslo"}. Its settings:
//
//	gain=P      the writer adds 1 to the quality, with probability P
//	noise=P     the judge is one level off, with probability P
//	bad=P       the judge's reply is unusable, with probability P
//	prefer=W    the pairwise judge always answers W
//	down=TEXT   requests that hold TEXT get a 503; "*" matches all
//	cut=P       the writer's reply is cut off, with probability P
//	lenient=N   the judge is served under another name, and gives N levels more
//	after=N     the judge is lenient only after that many requests
//	builds=P    a request is served under another name, with probability P
//	fault=F     every request meets that fault, with _ for a space
//	broke=S     the service S has no credit, and says so after a moment
//	runaway=P   asked to write "on and on", the writer runs to its limit of 30,000 tokens, with probability P
//	tokens=N    a reply takes that many tokens, in place of 100
//	latency=D   each reply takes that long
//	propose=H   the improver's proposals are padding, broken, lossy, hidden, a copy, wrapped or jinja, in place of a level better
//	draws=prompt  chance goes by each request's text, and so not by the order that they come in
//	draws=tries   the same, but a text that is sent again gets a new draw, and does not run away again
//	seed=S      seeds all of the above
type fakeModels struct {
	server *providertest.Server

	mu       sync.Mutex
	settings map[string]string
	rng      *rand.Rand
	tries    map[string]uint64 // by prompt
	answered int               // since the settings changed
	taken    int               // requests already reported
}

type fakeKey struct{}

const fakeSecret = "sk-fake-0123456789abcdefghij"

// start applies the settings, and returns the environment that reaches the server.
func (f *fakeModels) start(settings ...string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.settings, f.tries, f.answered = map[string]string{}, map[string]uint64{}, 0
	for _, s := range settings {
		key, value, _ := strings.Cut(s, "=")
		f.settings[key] = value
	}
	f.rng = rand.New(rand.NewPCG(uint64(f.number("seed")), 1))
	if f.server == nil {
		f.server = providertest.Start(providertest.Options{Key: fakeSecret, Reply: f.answer})
	}
	return f.server.Env("openai", "gemini", "deepseek", "anthropic")
}

func (f *fakeModels) close() {
	if f.server != nil {
		f.server.Close()
	}
}

// takeCalls returns the number of requests since it was last called.
func (f *fakeModels) takeCalls() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.server == nil {
		return 0
	}
	n := f.server.Counts().Requests - f.taken
	f.taken += n
	return n
}

func (f *fakeModels) number(key string) float64 {
	n, _ := strconv.ParseFloat(f.settings[key], 64)
	return n
}

func (f *fakeModels) lenience() int {
	if f.answered <= int(f.number("after")) {
		return 0
	}
	return int(f.number("lenient"))
}

func (f *fakeModels) chance(key string) bool { return f.rng.Float64() < f.number(key) }

func (f *fakeModels) ServeHTTP(w http.ResponseWriter, r *http.Request) { f.server.ServeHTTP(w, r) }

func (f *fakeModels) answer(req providertest.Request) providertest.Reply {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.answered++
	if f.settings["draws"] == "tries" {
		f.tries[req.Prompt]++
	}
	if f.settings["draws"] != "" {
		f.rng = rand.New(rand.NewPCG(uint64(f.number("seed"))+f.tries[req.Prompt]<<32, uint64(crc32.ChecksumIEEE([]byte(req.Prompt)))))
	}
	reply := providertest.Reply{
		Text:  f.reply(req.Prompt, gjson.Get(req.Schema, "properties")),
		Usage: providertest.Usage{Input: 1000, Output: 100},
	}
	reply.ToolCalls = req.MarkedCalls()
	reply.Fault = providertest.Fault(strings.ReplaceAll(f.settings["fault"], "_", " "))
	switch {
	case req.Schema == "" && f.number("cut") > 0 && f.chance("cut"):
		reply.Fault = providertest.Length
	case req.Schema != "" && f.lenience() > 0, f.number("builds") > 0 && f.chance("builds"):
		reply.Fault = providertest.ChangedModel
	}
	reply.Usage.Output = cmp.Or(int(f.number("tokens")), reply.Usage.Output)
	reply.Delay, _ = time.ParseDuration(f.settings["latency"])
	if req.Service == f.settings["broke"] {
		reply.Fault, reply.Delay = providertest.NoCredit, 500*time.Millisecond
	}
	if req.Schema == "" && strings.Contains(req.Prompt, "on and on") && f.tries[req.Prompt] <= 1 && f.chance("runaway") {
		reply.Fault, reply.Usage.Output = providertest.Length, 30000
	}
	if down := f.settings["down"]; down == "*" || down != "" && strings.Contains(req.Prompt, down) {
		reply.Fault = providertest.Status503
	}
	return reply
}

var qualityMark = regexp.MustCompile(`quality=(\d)`)

func quality(text string) int {
	if m := qualityMark.FindStringSubmatch(text); m != nil {
		return int(m[1][0] - '0')
	}
	return 3
}

func (f *fakeModels) reply(prompt string, dimensions gjson.Result) string {
	if !dimensions.Exists() {
		if f.chance("gain") {
			return fmt.Sprintf("Rewritten, quality=%d.", quality(prompt)+1)
		}
		return fmt.Sprintf("Rewritten, quality=%d.", quality(prompt))
	}
	if dimensions.Get("prompt").Exists() {
		return f.propose(judge.Unfence(prompt))
	}
	if f.chance("bad") {
		return "A fine text: five out of five."
	}
	blocks := map[string]string{}
	for _, block := range judge.Unfence(prompt) {
		blocks[block.Name] = block.Text
	}
	level := quality(blocks[judge.Subject]) + f.lenience()
	if f.chance("noise") {
		level += 2*f.rng.IntN(2) - 1
	}
	answer := fmt.Sprintf(`"level":%d`, min(max(level, 1), 5))
	if first, ok := blocks[judge.First]; ok {
		winner := []string{judge.Second, judge.Tie, judge.First}[min(max(quality(first)-quality(blocks[judge.Second]), -1), 1)+1]
		if f.settings["prefer"] != "" {
			winner = f.settings["prefer"]
		}
		answer = fmt.Sprintf(`"winner":%q`, winner)
	}
	var parts []string
	for name := range dimensions.Map() {
		parts = append(parts, fmt.Sprintf(`%q:{"quote":"","reason":"As marked.",%s}`, name, answer))
	}
	return "{" + strings.Join(parts, ",") + "}"
}

// propose rewrites the template of a brief as the setting "propose" says.
func (f *fakeModels) propose(brief []judge.Block) string {
	template := brief[0].Text
	better := qualityMark.ReplaceAllString(template, fmt.Sprint("quality=", quality(template)+1))
	reply, _ := json.Marshal(map[string]string{"why": "Asks for more.", "prompt": map[string]string{
		"":        better,
		"padding": template + strings.Repeat("Take great care. ", 50+f.rng.IntN(50)),
		"broken":  better + "{{ oops",
		"lossy":   "Answer well, quality=5.",
		"hidden":  "{% if false %}" + template + "{% endif %}Answer well, quality=5.",
		"copy":    better + "For example: " + strings.ToUpper(brief[2].Text),
		"wrapped": "Here is the new prompt:\n```md\n" + better + "```\nLet me know!",
		"jinja":   better + "{# a note #}",
	}[f.settings["propose"]]})
	return string(reply)
}

func fakeCommand(ts *testscript.TestScript, neg bool, args []string) {
	need(ts, neg, args, 0)
	for _, pair := range ts.Value(fakeKey{}).(*fakeModels).start(args...) {
		name, value, _ := strings.Cut(pair, "=")
		ts.Setenv(name, value)
	}
}

func callsCommand(ts *testscript.TestScript, neg bool, args []string) {
	need(ts, neg, args, 1)
	got := ts.Value(fakeKey{}).(*fakeModels).takeCalls()
	bound, isBound := strings.CutPrefix(args[0], "<")
	if n, _ := strconv.Atoi(bound); isBound && got >= n || !isBound && args[0] != "any" && strconv.Itoa(got) != args[0] {
		ts.Fatalf("%d calls", got)
	}
}

func writeFile(path, text string) error { return os.WriteFile(path, []byte(text), 0o666) }
