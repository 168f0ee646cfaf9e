package online_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/results/alert"
	"github.com/exp/exp/results/alert/alerttest"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/online"
)

// counselling has a judge that gives listening the level that the output names, and empathy the top one.
func counselling(t *testing.T, slack string) *app {
	t.Parallel()
	a := newApp(t, "monitors: [{rubric: call.yaml}]\nslack: {threshold: 76, "+slack+"}", func(r providertest.Request) providertest.Reply {
		blocks := judge.Unfence(r.Prompt)
		return providertest.Reply{Text: fmt.Sprintf(`{"listening":{"quote":"","reason":"Private.","level":%s},"empathy":{"quote":"","reason":"","level":5}}`, blocks[len(blocks)-1].Text)}
	})
	rubric := "dimensions: [{name: listening, points: 60, anchors: {1: a, 5: b}}, {name: empathy, points: 40, anchors: {1: a, 5: b}}]"
	a.must(os.WriteFile(a.options.Config.Path("call.yaml"), []byte(rubric), 0o666))
	return a
}

func (a *app) withWebhook() *alerttest.Webhook {
	webhook := alerttest.New()
	a.Cleanup(webhook.Close)
	a.options.Getenv = func(name string) string { return map[string]string{"SLACK_WEBHOOK_URL": webhook.URL}[name] }
	return webhook
}

func TestALowScorePingsWithItsWeakestItemsAndALink(t *testing.T) {
	a := counselling(t, "mention: [U012AB3CD], trace_link: 'https://exp.example/trace?id={id}'")
	webhook := a.withWebhook()
	a.open().submit("at the threshold", "3")
	a.submit("<!channel> & co", "2")
	var posts []alerttest.Post
	a.until("pinged", func() bool { posts = webhook.Take(); return posts != nil })
	for _, want := range []string{"call: &lt;!channel&gt; &amp; co scored 64 / 100, under 76", "Weakest: listening 24 / 60\n", "empathy\n40 / 40"} {
		if !strings.Contains(posts[0].Text, want) || strings.Contains(posts[0].Text, "Private") {
			t.Errorf("no %q in %s", want, posts[0].Text)
		}
	}
	if want := []string{"<@U012AB3CD>", "<https://exp.example/trace?id=%3C%21channel%3E%20%26%20co|See the details>"}; !slices.Equal(posts[0].Active, want) {
		t.Errorf("active: %q", posts[0].Active)
	}
	if a.traces(); webhook.Take() != nil {
		t.Error("it was posted twice")
	}
}

func TestABurstIsOneMessageWhichShutdownSends(t *testing.T) {
	a := counselling(t, "")
	webhook := a.withWebhook()
	a.open()
	for i := range 60 {
		a.submit("", []string{"2", "5"}[i%2])
	}
	a.submit("worst", "1")
	a.traces()
	posts := webhook.Take()
	if len(posts) != 1 {
		t.Fatalf("got %+v", posts)
	}
	for _, want := range []string{"31 scores are under", "\n• worst: 52 / 100 in call, under 76; weakest: listening 12 / 60\n", "and 11 more", "/trace?id=worst"} {
		if !strings.Contains(posts[0].Text, want) {
			t.Errorf("no %q in %s", want, posts[0].Text)
		}
	}
}

func TestAFailingHookHoldsUpNothingAndLosesNoCount(t *testing.T) {
	for name, failure := range map[string]error{"refused": errors.New("no"), "unconfirmed": alert.ErrUnconfirmed} {
		t.Run(name, func(t *testing.T) {
			a, release := counselling(t, ""), make(chan struct{})
			var calls atomic.Int64
			var last online.LowScores
			a.options.Alert = func(_ context.Context, low online.LowScores) error {
				if calls.Add(1) == 1 {
					<-release
					return failure
				}
				last = low
				return nil
			}
			a.open().submit("first", "1")
			a.until("told", func() bool { return calls.Load() == 1 })
			a.submit("second", "2")
			a.until("scored meanwhile", func() bool { return a.Stats().Monitors[0].Scored == 2 })
			close(release)
			if a.traces(); last.Count+last.Unconfirmed != 2 || (last.Unconfirmed == 1) != (name == "unconfirmed") {
				t.Errorf("got %+v", last)
			}
		})
	}
}

func TestAnAlertThatAKillCutShortIsPostedOnceByTheNextStart(t *testing.T) {
	a := counselling(t, "")
	a.options.Alert = func(context.Context, online.LowScores) error {
		<-t.Context().Done()
		return nil
	}
	a.open().submit("t1", "2")
	a.until("scored", func() bool { return a.Stats().Monitors[0].Scored == 1 })
	left := t.TempDir() // what a kill would leave now
	a.must(os.CopyFS(left, os.DirFS(a.ResultsDir())))
	webhook := a.withWebhook()
	a.options.Results, a.options.Alert = left, nil
	for range 2 {
		a.must(a.open().Close(t.Context()))
	}
	if posts := webhook.Take(); len(posts) != 1 || !strings.Contains(posts[0].Text, "t1 scored 64 / 100, under 76") || !strings.Contains(posts[0].Text, "Weakest: listening 24 / 60") {
		t.Errorf("got %+v", posts)
	}
}
