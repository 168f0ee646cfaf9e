package cmd_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers/providertest"
)

// A shop is a project whose fake service keeps a bill, at the default model's prices.
type shop struct {
	*testing.T
	dir string
	env []string

	mu    sync.Mutex
	bills map[string]bill // of "judge" and "writer"
}

// A bill is in US dollars. Its list price has no caching and no tier.
type bill struct {
	calls, flexed int
	paid, list    float64
}

func filler(seed string, tokens int) string {
	line := fmt.Sprintf("%08x and so the story of the sea goes on.\n", crc32.ChecksumIEEE([]byte(seed)))
	return strings.Repeat(line, 4*tokens/len(line))
}

// newShop has 40 episodes, with 8,000 tokens of background and 1,000 in each output and reply.
func newShop(t *testing.T, latency time.Duration) *shop {
	s := &shop{T: t, dir: t.TempDir(), bills: map[string]bill{}}
	server := providertest.Start(providertest.Options{Key: fakeSecret, Latency: latency, Bill: s.charge, Reply: func(req providertest.Request) providertest.Reply {
		reply := providertest.Reply{Usage: providertest.Usage{Output: 1000}}
		if req.Schema == "" {
			reply.Text = filler(req.Prompt+time.Now().String(), 1000)
		}
		return reply
	}})
	t.Cleanup(server.Close)
	s.env = slices.Concat(os.Environ(), isolated(s.dir), server.Env("openai", "gemini", "anthropic"))
	var data []byte
	for i := range 40 {
		id := fmt.Sprint("e", i)
		line, _ := json.Marshal(map[string]string{"id": id, "topic": id, "notes": filler(id, 8000), "answer": filler(id+"!", 1000)})
		data = append(append(data, line...), '\n')
	}
	const levels = "dimensions:\n  - name: depth\n    anchors: {1: Thin., 2: Slight., 3: Fair., 4: Good., 5: Deep.}\n"
	files := map[string]string{
		"d.jsonl": string(data), "short.yaml": "description: How deep it goes.\n" + levels,
		"long.yaml":  fmt.Sprintf("description: %q\n", filler("rubric", 3000)) + levels,
		"suite.yaml": "target: {prompt: p1.md}\ncases:\n  - input: Hello.\n    vars: {topic: sea}\n    assert: [{type: latency, threshold: 60000}, {type: llm-rubric, value: Is deep.}]\n",
	}
	for i := 1; i <= 4; i++ {
		files[fmt.Sprintf("p%d.md", i)] = fmt.Sprintf("Write in style %d about {{topic}}.", i)
		files[fmt.Sprintf("notes%d.md", i)] = fmt.Sprintf("{{notes}}\nWrite in style %d.", i)
		files[fmt.Sprintf("guide%d.md", i)] = filler(fmt.Sprint(i), 3000) + "Write about {{topic}}."
	}
	for name, text := range files {
		if err := writeFile(filepath.Join(s.dir, name), text); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func (s *shop) charge(req providertest.Request, u providertest.Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	role := "judge"
	if req.Schema == "" {
		role = "writer"
	}
	b := s.bills[role]
	list := float64(2*u.Input+12*u.Output) / 1e6
	paid := list + (0.5*float64(u.Written)-1.8*float64(u.Cached))/1e6
	if u.Flex {
		paid, b.flexed = paid/2, b.flexed+1
	}
	s.bills[role] = bill{b.calls + 1, b.flexed, b.paid + paid, b.list + list}
}

func (s *shop) command(args string) *exec.Cmd {
	command := exec.CommandContext(s.Context(), cmp.Or(os.Getenv("EXP_BILLED"), "exp"), strings.Fields(args)...)
	command.Dir, command.Env = s.dir, s.env
	return command
}

// run returns what a command prints, and starts the bill anew.
func (s *shop) run(args string) (output string, judge, writer bill) {
	s.Helper()
	var notices strings.Builder
	command := s.command(args)
	command.Stderr = &notices
	start := time.Now()
	out, err := command.Output()
	if status := exitStatus(err); status != 0 && (status != 3 || !strings.Contains(args, "--max-cost")) {
		s.Fatalf("%s: %v\n%s%s", args, err, out, &notices)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer clear(s.bills)
	s.Logf("%s: %+v in %v", args, s.bills, time.Since(start))
	return string(out), s.bills["judge"], s.bills["writer"]
}

const (
	judged  = " --data d.jsonl --stage answer --model openai:gpt-5.6-terra --format json"
	onNotes = judged + " --rubric short.yaml --context notes"
	twoArms = "run grid --prompt p1.md --prompt p2.md"
	grid    = "run grid --prompt p?.md" + onNotes
)

func TestNoRunPaysOverTheListPriceAndSharedPrefixesPayLess(t *testing.T) {
	for name, c := range map[string]struct {
		args string
		// judge and writer are the most that each may pay, as a share of the list price.
		judge, writer float64
	}{
		"grid":          {grid, 0.7, 1},
		"flex":          {grid + " --flex", 0.35, 0.5},
		"two arms":      {twoArms + onNotes, 0.85, 1},
		"pairwise":      {twoArms + onNotes + " --pairwise", 0.85, 1},
		"audit":         {"eval" + onNotes, 1, 1},
		"repeats":       {"eval --repeats 3" + onNotes, 0.75, 1},
		"rubric":        {"eval --rubric long.yaml --concurrency 4" + judged, 0.8, 1},
		"rubric, once":  {"eval --rubric long.yaml" + judged, 1, 1},
		"writers":       {"run grid --prompt notes?.md" + onNotes, 0.7, 0.7},
		"writers' text": {"run grid --prompt guide?.md --concurrency 4" + onNotes, 0.7, 0.8},
		"cap":           {grid + " --max-cost 20", 0.7, 1},
	} {
		t.Run(name, func(t *testing.T) {
			out, judge, writer := newShop(t, 30*time.Millisecond).run(c.args)
			const rounding = 1e-6
			if judge.calls == 0 || judge.paid > c.judge*judge.list+rounding || writer.paid > c.writer*writer.list+rounding {
				t.Errorf("judge %+v, writer %+v", judge, writer)
			}
			cost, saved := gjson.Get(out, "usage.cost_usd").Num, gjson.Get(out, "saved.prompt_caching_usd").Num+gjson.Get(out, "saved.tier_usd").Num
			if math.Abs(cost-judge.paid-writer.paid) > rounding || math.Abs(cost+saved-judge.list-writer.list) > rounding {
				t.Errorf("reported $%g and $%g saved", cost, saved)
			}
			// No arm looks cheaper for having come second.
			if costs := gjson.Get(out, "ranking.#.cost_per_1000_usd").Array(); len(costs) > 0 && math.Abs(costs[0].Num*0.16-writer.list) > 0.01 {
				t.Errorf("arms cost %v", costs)
			}
		})
	}
}

func TestAnArmThatIsAddedLaterWritesNoPrefix(t *testing.T) {
	s := newShop(t, 300*time.Millisecond)
	s.run(twoArms + " --prompt p3.md --flex" + onNotes)
	if _, judge, _ := s.run(grid); judge.calls != 40 || judge.paid > judge.list+1e-6 {
		t.Errorf("%+v", judge)
	}
}

func TestTwoRunsAtOncePayOnce(t *testing.T) {
	s := newShop(t, 300*time.Millisecond)
	var both sync.WaitGroup
	var reported [2]int64
	for i := range reported {
		both.Go(func() {
			out, _ := s.command(grid).Output()
			reported[i] = gjson.GetBytes(out, "usage.calls").Int()
		})
	}
	both.Wait()
	if _, judge, writer := s.run(grid); judge.calls+writer.calls != 320 || reported[0]+reported[1] != 320 {
		t.Errorf("%+v, %+v, reported as %v", judge, writer, reported)
	}
}

func TestAKilledRunHoldsUpNoOther(t *testing.T) {
	s := newShop(t, 300*time.Millisecond)
	killed := s.command(grid)
	if err := killed.Start(); err != nil {
		t.Fatal(err)
	}
	for asked := 0; asked == 0; time.Sleep(5 * time.Millisecond) {
		s.mu.Lock()
		asked = len(s.bills)
		s.mu.Unlock()
	}
	time.AfterFunc(200*time.Millisecond, func() { _ = killed.Process.Kill() })
	out, _, _ := s.run(grid)
	if killed.Wait() == nil || gjson.Get(out, "status").Str != "complete" {
		t.Error(out)
	}
}

func TestFlexIsForecastCappedAndKeptOnResume(t *testing.T) {
	s := newShop(t, 0)
	standard, _, _ := s.run(grid + " --dry-run")
	flex, _, _ := s.run(grid + " --dry-run --flex")
	if x, y := gjson.Get(standard, "usage.cost_usd").Num, gjson.Get(flex, "usage.cost_usd").Num; x == 0 || math.Abs(x-2*y) > 0.001 {
		t.Errorf("forecast $%g, and $%g with --flex", x, y)
	}
	if _, judge, writer := s.run(grid + " --flex --max-cost 1"); judge.calls == 0 || judge.paid+writer.paid > 1 {
		t.Errorf("%+v, %+v", judge, writer)
	}
	out, judge, _ := s.run("resume latest --max-cost 50")
	if judge.calls == 0 || judge.flexed != judge.calls || !strings.Contains(out, "by prompt caching, $") || !strings.Contains(out, "by the flex tier") {
		t.Errorf("%+v\n%s", judge, out)
	}
	out, _, _ = s.run("eval --data d.jsonl --stage answer --rubric short.yaml --episodes 2 --flex --model anthropic")
	if !strings.Contains(out, "anthropic:claude-sonnet-5-5 has no flex tier") {
		t.Error(out)
	}
}

func TestALatencyCheckTimesTheStandardTier(t *testing.T) {
	s := newShop(t, 0)
	out, _ := s.command("test suite.yaml --flex --model openai").CombinedOutput() // the fake grader may fail the case
	if _, judge, writer := s.run("list"); writer.calls != 1 || writer.flexed != 0 || judge.flexed != 1 {
		t.Errorf("%+v, %+v\n%s", judge, writer, out)
	}
}
