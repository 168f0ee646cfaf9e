package cmd_test

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/runner/dataset"
)

// A track times real programs in a folder of its own. docs/performance.md has the method.
type track struct {
	*workspace
	b   *testing.B
	exp string
}

func prose(rng *rand.Rand, size int) string {
	words := strings.Fields("the a river of light moves past old stone bridges, while boats carry grain. and people talk about weather prices harvest")
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(words[rng.IntN(len(words))] + " ")
	}
	return b.String()
}

// newTrack sets up the same job for exp and for promptfoo: episodes of 4 KB, two
// prompts, and for each output one generation of 4 KB and one judge call.
func newTrack(b *testing.B, exp string, episodes int, server providertest.Options) track {
	rng := rand.New(rand.NewPCG(5, 5))
	answer := prose(rng, 4096)
	reply := func(req providertest.Request) providertest.Reply {
		hash := crc32.ChecksumIEEE([]byte(req.Prompt))
		switch {
		case req.Schema != "" && !strings.Contains(req.Schema, `"useful"`):
			return providertest.Reply{}
		case req.Schema != "":
			return providertest.Reply{Text: fmt.Sprintf(`{"useful":{"quote":"the","reason":"It is of some use.","level":%d}}`, 1+hash%5)}
		case strings.Contains(req.Prompt, "<Rubric>"):
			return providertest.Reply{Text: `{"reason":"It is of some use.","pass":true,"score":0.8}`}
		}
		return providertest.Reply{Text: fmt.Sprint(hash, " ", answer)}
	}
	if server.Reply == nil {
		server.Reply = reply
	}
	fake := providertest.Start(server)
	b.Cleanup(fake.Close)
	w := &workspace{TB: b, dir: b.TempDir()}
	w.env = append(fake.Env("openai"), "OPENAI_API_KEY="+fakeSecret, "PATH="+os.Getenv("PATH"), "HOME="+w.dir, "EXP_CACHE_DIR="+filepath.Join(w.dir, "cache"),
		"PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1")
	var data, tests strings.Builder
	for i := range episodes {
		input := prose(rng, 4096)
		fmt.Fprintf(&data, `{"id":%d,"input":%q}`+"\n", i, input)
		if episodes <= mostForPromptfoo {
			fmt.Fprintf(&tests, `{"vars":{"input":%q}}`+"\n", input)
		}
	}
	w.write("d.jsonl", data.String())
	w.write("tests.jsonl", tests.String())
	w.write("a.md", "Summarise: {{input}}")
	w.write("b.md", "Summarise well: {{input}}")
	w.write("r.yaml", "context: []\ndimensions: [{name: useful, anchors: {1: No., 2: Hardly., 3: Partly., 4: Mostly., 5: Yes.}}]")
	w.write("promptfooconfig.yaml", `{prompts: ["file://a.md", "file://b.md"], providers: ["openai:chat:gpt-4.1-mini"], tests: "file://tests.jsonl",
  defaultTest: {options: {provider: "openai:chat:gpt-4.1-mini"}, assert: [{type: llm-rubric, value: It is useful.}]}}`)
	return track{w, b, exp}
}

const mostForPromptfoo = 1000

var speedJob = strings.Fields("run prompt_ab --data d.jsonl --prompt-a a.md --prompt-b b.md --rubric r.yaml --model openai:gpt-4.1-mini")

// run returns the wall time and the peak memory. GNU time measures the latter,
// since the kernel would count this process's memory towards a direct child.
func (t track) run(path string, args ...string) (seconds, mib float64) {
	t.Helper()
	peak := filepath.Join(t.dir, "peak")
	c := exec.Command(program(t, "time"), append([]string{"-f", "%M %U %S", "-o", peak, path}, args...)...)
	c.Dir, c.Env = t.dir, t.env
	start := time.Now()
	if out, err := c.CombinedOutput(); err != nil {
		t.Fatalf("%s %v: %v\n%.2000s", path, args, err, out)
	}
	return time.Since(start).Seconds(), t.measured(0) / 1024
}

// measured is one of the last run's figures: KiB, then seconds of the program's and of the system's.
func (t track) measured(i int) float64 {
	text, _ := os.ReadFile(filepath.Join(t.dir, "peak"))
	figure, _ := strconv.ParseFloat(strings.Fields(string(text))[i], 64)
	return figure
}

func (t track) report(name string, seconds, mib float64) {
	t.b.ReportMetric(0, "ns/op")
	t.b.ReportMetric(seconds, name+"-s")
	t.b.ReportMetric(mib, name+"-MiB")
}

// promptfoo calls home even with telemetry off, so it runs only where there is no way out.
func promptfoo(b *testing.B) string {
	path := os.Getenv("EXP_PROMPTFOO")
	interfaces, _ := net.Interfaces()
	for _, i := range interfaces {
		if path != "" && i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp {
			b.Fatal("run promptfoo in a network namespace with only loopback")
		}
	}
	return path
}

// BenchmarkJob runs each job once: give it -benchtime 1x, and -count to repeat.
func BenchmarkJob(b *testing.B) {
	exp := buildExp(b)
	for _, job := range []struct {
		name     string
		episodes int
		server   providertest.Options
		inFlight string
		cached   bool
	}{
		{name: "start-up"},
		{name: "1000", episodes: 1000, inFlight: "32"},
		{name: "1000-cached", episodes: 1000, inFlight: "32", cached: true},
		{name: "10000", episodes: 10_000, inFlight: "32"},
		{name: "100000", episodes: 100_000, inFlight: "32"},
		{name: "40-slow", episodes: 40, server: providertest.Options{Latency: time.Second}},
		{name: "40-throttled", episodes: 40, server: providertest.Options{Latency: time.Second / 2, MaxInFlight: 8, RetryAfter: true}},
	} {
		b.Run(job.name, func(b *testing.B) {
			t := newTrack(b, exp, job.episodes, job.server)
			ours, theirs := speedJob, []string{"eval", "--no-table", "--no-progress-bar"}
			if job.episodes == 0 {
				ours, theirs = []string{"--help"}, []string{"--help"}
			} else if job.inFlight != "" {
				ours, theirs = append(ours, "--concurrency", job.inFlight), append(theirs, "-j", job.inFlight)
			}
			measure := func(name, path string, args []string) {
				if job.cached || job.episodes == 0 {
					t.run(path, args...)
				}
				seconds, mib := t.run(path, args...)
				t.report(name, seconds, mib)
			}
			measure("exp", exp, ours)
			if path := promptfoo(b); path != "" && job.episodes <= mostForPromptfoo {
				measure("promptfoo", path, theirs)
			}
		})
	}
}

// BenchmarkAudit audits the built-in sample against a judge that takes 4 s a call.
func BenchmarkAudit(b *testing.B) {
	t := newTrack(b, buildExp(b), 0, providertest.Options{Latency: 4 * time.Second})
	seconds, mib := t.run(t.exp, "eval", "--model", "openai:gpt-4.1-mini")
	t.report("exp", seconds, mib)
}

// BenchmarkEdit times a whole offline run of a user's experiment, just after an edit.
func BenchmarkEdit(b *testing.B) {
	t := newTrack(b, buildExp(b), 0, providertest.Options{})
	t.env = append(os.Environ(), isolated(t.dir)...)
	run := []string{"run", "mine", "--offline"}
	for _, args := range [][]string{{"init"}, {"new", "mine"}, run} {
		t.run(t.exp, args...)
	}
	source, _ := os.ReadFile(filepath.Join(t.dir, "experiments", "mine.go"))
	t.write("experiments/mine.go", fmt.Sprintf("%s\nfunc init() { println(%d) }\n", source, time.Now().UnixNano()))
	seconds, mib := t.run(t.exp, run...)
	t.report("exp", seconds, mib)
}

// BenchmarkCommands times the other commands on the archives and data of the same job.
func BenchmarkCommands(b *testing.B) {
	exp := buildExp(b)
	for _, episodes := range []int{40, 10_000} {
		t := newTrack(b, exp, episodes, providertest.Options{})
		t.run(exp, speedJob...)
		t.run(exp, speedJob...)
		runs, _ := filepath.Glob(filepath.Join(t.dir, "results", "*", "*"))
		stored := "--data d.jsonl --stage input --rubric r.yaml --model openai:gpt-4.1-mini"
		for _, command := range [][2]string{
			{"dry-run", strings.Join(speedJob, " ") + " --dry-run"},
			{"list", "list"},
			{"show", "show latest"},
			{"show-episode", "show latest --episode 7"},
			{"diff", "diff " + strings.Join(runs, " ")},
			{"trend", "trend"},
			{"export-sheet", "calibrate latest --export sheet.csv"},
			{"rejudge", "rejudge latest --model openai:gpt-4.1-mini"},
			{"eval", "eval " + stored},
			{"calibrate", fmt.Sprint("calibrate --repeats 2 --episodes ", episodes, " ", stored)},
		} {
			b.Run(fmt.Sprint(command[0], "/", episodes), func(b *testing.B) {
				seconds, mib := t.run(exp, strings.Fields(command[1])...)
				track{b: b}.report("exp", seconds, mib)
			})
		}
	}
}

// BenchmarkLarge runs the jobs whose input is large. It also gives processor time, and the archive's size over the input's.
func BenchmarkLarge(b *testing.B) {
	exp, rng := buildExp(b), rand.New(rand.NewPCG(7, 7))
	megabyte := func(i int) string { return fmt.Sprintf(`{"id":%d,"input":%q}`, i, prose(rng, 1e6)) }
	sample, _ := os.ReadFile("../experiments/podcast/sample.jsonl")
	lengthened := func(i int) string {
		e, _ := dataset.Parse([]byte(strings.Split(string(sample), "\n")[i]))
		for _, field := range []string{"outline", "dialogue", "draft_script", "final_script"} {
			raw := string(e.Raw(field))
			inner, between := raw[1:len(raw)-1], map[byte]string{'[': ",", '"': `\n`}[raw[0]]
			e = e.With(field, []byte(raw[:1]+strings.Repeat(inner+between, 25_000/len(raw))+raw[1:]))
		}
		return string(e.JSON())
	}
	eval := strings.Fields("eval --data d.jsonl --stage input --rubric r.yaml --model openai:gpt-4.1-mini")
	for _, job := range []struct {
		name    string
		records int
		record  func(i int) string
		args    []string
	}{
		{"run-40", 40, megabyte, speedJob},
		{"run-400", 400, megabyte, speedJob},
		{"eval-40", 40, megabyte, eval},
		{"eval-400", 400, megabyte, eval},
		{"offline", 40, lengthened, strings.Fields("eval --offline --data d.jsonl")},
		{"cases", 50_000, func(i int) string {
			return fmt.Sprintf(`{"input":"Question %d?","response":"The answer is %[1]d and here is a sentence that explains it.",`+
				`"must_include":["answer"],"must_not_include":["sorry"],"assert":[{"type":"regex","value":"\\d+"}]}`, i)
		}, []string{"test", "d.jsonl"}},
	} {
		b.Run(job.name, func(b *testing.B) {
			t := newTrack(b, exp, 0, providertest.Options{})
			var data strings.Builder
			for i := range job.records {
				data.WriteString(job.record(i) + "\n")
			}
			t.write("d.jsonl", data.String())
			seconds, mib := t.run(exp, job.args...)
			t.report("exp", seconds, mib)
			b.ReportMetric(t.measured(1)+t.measured(2), "cpu-s")
			var archived int64
			files, _ := filepath.Glob(filepath.Join(t.dir, "results", "*", "*", "*"))
			for _, file := range files {
				if info, err := os.Stat(file); err == nil {
					archived += info.Size()
				}
			}
			b.ReportMetric(float64(archived)/float64(data.Len()), "archive-times")
		})
	}
}

// The same seven intervals in SciPy, timed without its imports or the reading of the file.
const scipyBootstrap = `
import sys, time, pandas, scipy.stats
t = pandas.read_csv("s.csv").pivot(index="episode", columns=["arm", "dimension"], values="score")
d = t["B"] - t["A"]
d["overall"] = d.mean(axis=1)
start = time.perf_counter()
for name in d:
    scipy.stats.bootstrap((d[name].to_numpy(),), lambda x, axis: x.mean(axis), n_resamples=int(sys.argv[1]), method="percentile", batch=500)
open("seconds", "w").write(str(time.perf_counter() - start))`

// BenchmarkCompare runs SciPy beside exp if EXP_PYTHON names a Python that has it and pandas.
func BenchmarkCompare(b *testing.B) {
	exp := buildExp(b)
	for _, episodes := range []int{40, 100_000} {
		b.Run(fmt.Sprint(episodes), func(b *testing.B) {
			t, rng := newTrack(b, exp, 0, providertest.Options{}), rand.New(rand.NewPCG(6, 6))
			var table strings.Builder
			table.WriteString("episode,arm,dimension,score\n")
			for row := range episodes * 12 {
				fmt.Fprintf(&table, "%d,%c,d%d,%d\n", row/12, "AB"[row%2], row/2%6, 1+rng.IntN(5))
			}
			t.write("s.csv", table.String())
			t.run(exp, "--help")
			seconds, mib := t.run(exp, "compare", "s.csv", "--a", "A", "--b", "B")
			t.report("exp", seconds, mib)
			if python := os.Getenv("EXP_PYTHON"); python != "" {
				whole, mib := t.run(python, "-c", scipyBootstrap, "9999")
				text, _ := os.ReadFile(filepath.Join(t.dir, "seconds"))
				seconds, _ = strconv.ParseFloat(string(text), 64)
				t.report("scipy", seconds, mib)
				b.ReportMetric(whole, "python-s")
			}
		})
	}
}
