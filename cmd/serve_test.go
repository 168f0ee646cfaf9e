package cmd_test

import (
	"bufio"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/exp/exp/results"
)

// startReplica runs exp serve on a free port, and returns its URL.
func (w *workspace) startReplica() (*exec.Cmd, string) {
	c := w.command("serve", "--listen", "127.0.0.1:0")
	c.Stdout = nil
	out, err := c.StdoutPipe()
	if err != nil || c.Start() != nil {
		w.Fatal("exp serve did not start: ", err)
	}
	w.Cleanup(func() { _, _ = c.Process.Kill(), c.Wait() }) // it may have ended
	url, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		w.Fatal(c.Wait(), c.Stderr)
	}
	return c, strings.TrimSpace(url)
}

func acknowledged(url, body string) bool {
	resp, err := http.Post(url, "application/json", strings.NewReader(body))
	return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
}

func TestAcknowledgedTracesOfTwoReplicasSurviveAKill(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, 0)
	w.write("exp.yaml", "monitors: [{check: pii}]")
	var acked sync.Map
	var group sync.WaitGroup
	for replica := range 2 {
		c, url := w.startReplica()
		var count atomic.Int64
		for client := range 4 {
			group.Go(func() {
				for i := range 1000 {
					id := fmt.Sprint(replica, "-", client, "-", i)
					if !acknowledged(url+"/v1/submit", fmt.Sprintf(`{"id":%q,"operation":"answer","output":%q}`, id, strings.Repeat("word ", 2000))) {
						return
					}
					acked.Store(id, true)
					if count.Add(1) == 100 {
						_ = c.Process.Kill() // the count below shows that it worked
					}
				}
			})
		}
	}
	group.Wait()
	var stored int
	for trace, err := range results.ReadTraces(filepath.Join(w.dir, "results"), results.Period{}) {
		if err != nil {
			t.Fatal(err)
		}
		stored++
		acked.Delete(trace.Episode)
	}
	for id := range acked.Range {
		t.Errorf("%v was acknowledged and lost", id)
	}
	if runs := w.report("list").Array(); stored < 200 || stored > 4000 || len(runs) < 2 {
		t.Errorf("%d traces in %d archives", stored, len(runs))
	}
}

func TestServeFinishesItsScoringBeforeItStops(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("there is no way to send SIGTERM")
	}
	w := newWorkspace(t, 0, "latency=200ms")
	w.write("exp.yaml", "monitors: [{rubric: tone.yaml, model: 'openai:gpt-4.1-mini'}]")
	w.write("tone.yaml", "dimensions: [{name: warm, anchors: {1: a, 2: b, 3: c, 4: d, 5: e}}]")
	c, url := w.startReplica()
	if !acknowledged(url+"/v1/submit", `{"id":"t1","operation":"answer","output":"Hi, quality=4."}`) || w.report("show", "traces").Get("status").Str != "running" {
		t.Fatal("the trace is not in a live archive")
	}
	if err := c.Process.Signal(syscall.SIGTERM); err != nil || c.Wait() != nil {
		t.Fatal(err, c.Stderr)
	}
	if r := w.report("show", "traces"); r.Get("status").Str != "complete" || r.Get("arms.0.scored").Int() != 1 {
		t.Errorf("got %s", r)
	}
}
