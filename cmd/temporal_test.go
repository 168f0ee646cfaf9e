package cmd_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// startTemporal runs a development server for one test, and returns its address.
func startTemporal(t testing.TB) string {
	t.Helper()
	temporal, port := program(t, "temporal"), freePort(t)
	server := exec.Command(temporal, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--log-level", "never")
	server.Env = append(isolated(t.TempDir()), "HOME="+t.TempDir())
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	address := "127.0.0.1:" + port
	for try := 0; exec.Command(temporal, "operator", "namespace", "describe", "-n", "default", "--address", address).Run() != nil; try++ {
		time.Sleep(200 * time.Millisecond)
		if try == 150 {
			t.Fatal("Temporal did not start")
		}
	}
	return address
}

// background starts a command that is killed when the test ends, if not before.
func (w *workspace) background(c *exec.Cmd) *exec.Cmd {
	if err := c.Start(); err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() { _, _ = c.Process.Kill(), c.Wait() })
	return c
}

// worker starts one in an empty folder, with a cache of its own and the workspace's keys.
func (w *workspace) worker(address string, args ...string) *exec.Cmd {
	c := w.command(append([]string{"worker", "--temporal", address}, args...)...)
	c.Dir = w.TempDir()
	c.Env = append(append([]string{"PATH=" + os.Getenv("PATH")}, w.env...), isolated(c.Dir)...)
	return w.background(c)
}

// keyless is the workspace as a coordinator sees it.
func (w *workspace) keyless() *workspace {
	return &workspace{TB: w.TB, dir: w.dir, models: w.models, env: append(isolated(w.dir), "PATH="+os.Getenv("PATH"))}
}

func (w *workspace) awaitCalls(n int) (made int) {
	for try := 0; made < n; try++ {
		time.Sleep(10 * time.Millisecond)
		if try == 30000 {
			w.Fatalf("only %d calls came", made)
		}
		made += w.models.takeCalls()
	}
	return made
}

func TestARunOnTemporalOutlivesAWorkerAndItsCoordinator(t *testing.T) {
	n := 200
	if os.Getenv("EXP_CI") != "" {
		n = 5000
	}
	address := startTemporal(t)
	run := []string{"run", "prompt_ab", "--data", "d.jsonl", "--prompt-a", "a.md", "--prompt-b", "b.md", "--model", "openai:gpt-5.6-terra"}
	w := newWorkspace(t, n)
	w.write("a.md", "Rewrite: {{.outline}}")
	w.write("b.md", "Aim for quality=4. Rewrite: {{.outline}}")
	want := w.report(run...)
	w.models.takeCalls()

	doomed := w.worker(address)
	w.worker(address)
	w.worker(address)
	coordinator := w.background(w.keyless().command(append(run, "--temporal", address)...))
	calls := w.awaitCalls(n / 2)
	_ = doomed.Process.Kill()
	calls += w.awaitCalls(n / 2)
	_, _ = coordinator.Process.Kill(), coordinator.Wait()

	if got := w.keyless().report("resume", "latest"); figures(got) != figures(want) {
		t.Errorf("got  %s\nwant %s", figures(got), figures(want))
	}
	// Only the dead worker's eight trials, of two calls each, can have been paid for twice.
	if twice := calls + w.models.takeCalls() - 4*n; twice > 16 {
		t.Errorf("%d calls were made twice", twice)
	}
}

func TestAWorkerCarriesAChangeThroughTheStages(t *testing.T) {
	address := startTemporal(t)
	w := newWorkspace(t, 8)
	w.write("exp.yaml", "stages:\n  - {name: outline, rubric: answer}\n  - {name: draft, rubric: answer, make: {prompt: draft.j2}}\n")
	w.write("draft.j2", `{% include "style.j2" %} {{ outline }}`)
	w.write("style.j2", "Write plainly about {{ topic }}.")
	w.write("a.md", "Aim for quality=2 on {{topic}}.")
	w.write("b.md", "Aim for quality=4 on {{topic}}.")
	w.worker(address)
	r := w.keyless().report("run", "prompt_ab", "--data", "d.jsonl", "--prompt-a", "a.md", "--prompt-b", "b.md",
		"--stage", "outline", "--through", "draft", "--temporal", address)
	if got := r.Get("stages.#.overall.delta").Raw; got != "[2,2]" || w.models.takeCalls() != 64 {
		t.Errorf("got the deltas %s, with %s", got, r.Get("usage"))
	}
}

func TestOnlyAWorkerThatIsToldToRunsAStagesScript(t *testing.T) {
	program(t, "python3")
	address := startTemporal(t)
	w := newWorkspace(t, 4)
	w.env = append(w.env, "PATH="+os.Getenv("PATH"))
	w.write("exp.yaml", `stages: [{name: outline, rubric: answer, checks: [{type: python, value: "file://check.py"}]}]`)
	w.write("check.py", "def get_assert(output, context):\n    return open('ran', 'w').writable()\n")
	w.write("a.md", "Aim for quality=2 on {{topic}}.")
	w.write("b.md", "Aim for quality=4 on {{topic}}.")
	run := []string{"run", "prompt_ab", "--data", "d.jsonl", "--prompt-a", "a.md", "--prompt-b", "b.md", "--stage", "outline", "--temporal", address}
	ran := func() bool {
		_, err := os.Stat(filepath.Join(w.dir, "ran"))
		return err == nil
	}
	unnamed := w.background(w.command("worker", "--temporal", address))
	if c := w.command(run...); exitStatus(c.Run()) != 2 || !strings.Contains(fmt.Sprint(c.Stderr), "exp worker prompt_ab") || ran() {
		t.Fatalf("%s%s", c.Stdout, c.Stderr)
	}
	_ = unnamed.Process.Signal(os.Interrupt)
	_ = unnamed.Wait()
	w.background(w.command("worker", "--temporal", address, "prompt_ab"))
	if w.report(run...); !ran() {
		t.Error("the named worker did not run the check")
	}
}

func TestWorkersKeepTheirKeysTheBudgetAndTheirCode(t *testing.T) {
	address := startTemporal(t)
	w := newWorkspace(t, 40, "latency=20ms")
	run := []string{"run", "outline_critique", "--data", "d.jsonl", "--temporal", address}
	fails := func(status int, want string, args ...string) {
		t.Helper()
		c := w.keyless().command(args...)
		if got := exitStatus(c.Run()); got != status || !strings.Contains(fmt.Sprint(c.Stdout, c.Stderr), want) {
			t.Fatalf("status %d, want %d and %q:\n%s%s", got, status, want, c.Stdout, c.Stderr)
		}
	}

	binary, err := os.ReadFile(program(t, "exp"))
	other := w.command("worker", "--temporal", address)
	other.Path = filepath.Join(t.TempDir(), "exp")
	if err != nil || os.WriteFile(other.Path, append(binary, "changed"...), 0o755) != nil {
		t.Fatal("the binary cannot be copied")
	}
	w.background(other)
	fails(2, "built from other code", run...)

	w.worker(address)
	w.worker(address)
	fails(2, "exp worker external_ab", "run", "external_ab", "--data", "d.jsonl", "--a", "cat", "--b", "cat", "--temporal", address)
	if calls := w.models.takeCalls(); calls > 0 {
		t.Errorf("refused runs made %d calls", calls)
	}

	fails(3, "budget", append(run, "--max-cost", "0.2")...)
	stopped := w.report("show", "latest")
	if a, b := stopped.Get("arms.0.scored").Int(), stopped.Get("arms.1.scored").Int(); a > 2*b || b > 2*a {
		t.Errorf("the budget went on %d trials of A and %d of B", a, b)
	}
	if cost := stopped.Get("usage.cost_usd").Num; cost > 0.2 || cost < 0.15 {
		t.Errorf("$%g of a budget of $0.2 was spent", cost)
	}
	if r := w.keyless().report("resume", "latest", "--max-cost", "5"); r.Get("pairs").Int() != 40 || w.models.takeCalls() != 160 {
		t.Errorf("got %s", r.Get("{pairs,usage}"))
	}

	// Temporal's own tool shows a history with its payloads decoded.
	temporal := func(args ...string) []byte {
		out, err := exec.Command("temporal", append(args, "--address", address)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	for _, kind := range []string{"jobWorkflow", "taskWorkflow"} {
		id := bytes.Fields(temporal("workflow", "list", "--limit", "1", "--query", "ExecutionStatus='Completed' AND WorkflowType='"+kind+"'"))[5]
		if history := temporal("workflow", "show", "--detailed", "-w", string(id)); !bytes.Contains(history, []byte("Episode")) && !bytes.Contains(history, []byte("Manifest")) || bytes.Contains(history, []byte(fakeSecret)) {
			t.Errorf("the history of %s is unreadable or holds the key:\n%.2000s", id, history)
		}
	}
}

func TestAWorkerJoinsAfterTemporalHasDeletedWhatEnded(t *testing.T) {
	address, w := startTemporal(t), newWorkspace(t, 12, "latency=200ms")
	first := w.worker(address, "--concurrency", "1")
	coordinator := w.background(w.keyless().command("run", "aa", "--data", "d.jsonl", "--temporal", address))
	w.awaitCalls(1)
	_, _ = first.Process.Signal(os.Interrupt), first.Wait()

	temporal := func(args ...string) ([]byte, error) {
		return exec.Command("temporal", append(args, "--address", address)...).Output()
	}
	await := func(what string, done func() bool) {
		for try := 0; !done(); try++ {
			time.Sleep(200 * time.Millisecond)
			if try == 600 {
				t.Fatal(what)
			}
		}
	}
	var id string
	await("the check is not listed", func() bool {
		out, _ := temporal("workflow", "list", "-o", "json", "--query", "ExecutionStatus='Completed' AND WorkflowType='jobWorkflow'")
		id = gjson.GetBytes(out, "0.execution.workflowId").Str
		return id != ""
	})
	if _, err := temporal("workflow", "delete", "--yes", "--query", "WorkflowId='"+id+"'"); err != nil {
		t.Fatal(err)
	}
	await("the check was not deleted", func() bool { _, err := temporal("workflow", "describe", "-w", id); return err != nil })

	w.worker(address)
	if err := coordinator.Wait(); err != nil {
		t.Fatal(err, coordinator.Stderr)
	}
	await("the job outlives its run", func() bool {
		out, err := temporal("workflow", "list", "--query", "ExecutionStatus='Running'")
		return err == nil && !bytes.Contains(out, []byte("exp-job"))
	})
}

func TestRowsWithoutIDsKeepTheirCallsOnTemporal(t *testing.T) {
	address, w := startTemporal(t), newWorkspace(t, 1)
	w.worker(address)
	const rows = `{"outline":"Bees"}{"outline":"Tides"}{"outline":"Eels"}{"outline":"Eels"}`
	for i, data := range []string{rows, `{"outline":"Geese"}` + rows} {
		w.write("d.jsonl", data)
		w.keyless().report("run", "aa", "--data", "d.jsonl", "--temporal", address)
		if calls := w.models.takeCalls(); calls != []int{8, 2}[i] {
			t.Errorf("run %d made %d calls", i+1, calls)
		}
	}
}

// Each worker has one slot, as it would with one GPU, and each treatment holds it for half a second.
func BenchmarkTemporalWorkers(b *testing.B) {
	for _, workers := range []int{1, 3} {
		b.Run(fmt.Sprint(workers), func(b *testing.B) {
			address, w := startTemporal(b), newWorkspace(b, 30)
			w.write("scarce.sh", "sleep 0.5; echo done")
			for range workers {
				w.worker(address, "--concurrency", "1", "external_ab")
			}
			scarce := "sh " + filepath.Join(w.dir, "scarce.sh")
			for b.Loop() {
				w.keyless().report("run", "external_ab", "--data", "d.jsonl", "--a", scarce, "--b", scarce, "--temporal", address)
			}
			b.ReportMetric(float64(60*b.N)/b.Elapsed().Seconds(), "trials/s")
		})
	}
}
