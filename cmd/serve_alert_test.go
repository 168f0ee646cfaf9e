package cmd_test

import (
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/exp/exp/results/alert/alerttest"
)

func TestATraceThatAKillLeftUnscoredIsScoredPingedAndReported(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("there is no way to send SIGTERM")
	}
	w, webhook := newWorkspace(t, 0, "down=*"), alerttest.New()
	defer webhook.Close()
	w.env = append(w.env, "SLACK_WEBHOOK_URL="+webhook.URL)
	w.write("exp.yaml", "monitors: [{rubric: call.yaml, model: 'openai:gpt-4.1-mini'}]\nslack: {threshold: 25, mention: [here]}")
	w.write("call.yaml", "dimensions: [{name: listening, points: 30, anchors: {1: a, 5: e}}]")
	c, url := w.startReplica()
	if !acknowledged(url+"/v1/submit", `{"id":"t1","operation":"call","output":"Hi, quality=3."}`) || c.Process.Kill() != nil || c.Wait() == nil {
		t.Fatal("the server took no trace, or outlived its kill")
	}
	w.models.start("down=")
	for range 2 {
		c, _ = w.startReplica()
		if err := c.Process.Signal(syscall.SIGTERM); err != nil || c.Wait() != nil {
			t.Fatal(err, c.Stderr)
		}
	}
	if posts := webhook.Take(); len(posts) != 1 || !strings.Contains(posts[0].Text, "t1 scored 18 / 30, under 25") {
		t.Errorf("got %+v", posts)
	}
	show := w.command("traces", "t1")
	show.Stdout = nil
	if out, err := show.Output(); err != nil || !strings.Contains(string(out), "listening: 18 / 30, level 3 of 5\n  As marked.") || strings.Count(string(out), "As marked") != 1 {
		t.Errorf("%v\n%s", err, out)
	}
	if r := w.report("traces", "t1"); r.Get("scorecards.0.marks.0.value").Int() != 18 || r.Get("episode").Str != "t1" {
		t.Errorf("got %s", r)
	}
}
