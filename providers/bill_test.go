package providers

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	fake "github.com/exp/exp/providers/providertest"
)

const replyTime = 10 * time.Second

// judged is one of some requests that share an episode's background of 5,000 tokens.
func judged(m string, episode, arm, arms int) Request {
	background := strings.Repeat(fmt.Sprintf("Episode %10d.\n", episode), 1000)
	return Request{Model: model(m), Prompt: fmt.Sprint(background, "Output ", arm), Shared: Prefix{len(background), arms}}
}

// A till adds up what the server bills.
type till struct {
	mu sync.Mutex
	fake.Usage
	calls int
}

func (b *till) add(_ asked, u fake.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.Cached, b.Written, b.calls = b.Cached+u.Cached, b.Written+u.Written, b.calls+1
}

func billed(t *testing.T, opts options) (*rig, *till) {
	b := &till{}
	opts.Bill, opts.Latency = b.add, replyTime
	return newRig(t, opts), b
}

func TestOneCallGoesAheadWhereAServiceCaches(t *testing.T) {
	for m, want := range map[string]struct{ read, written, rounds int }{
		"openai": {3, 1, 2}, "openai:gpt-4.1": {3, 0, 2}, "gemini": {3, 0, 2}, "deepseek": {3, 0, 2}, "anthropic": {0, 0, 1},
	} {
		for _, responses := range []bool{false, strings.HasPrefix(m, "openai")} {
			simulate(t, m, func(t *testing.T) {
				r, b := billed(t, options{})
				start := time.Now()
				ends := crowdOf(t, r.pool(Config{}), 4, func(i int) Request {
					req := judged(m, 0, i, 4)
					req.Responses = responses
					return req
				})
				if ends[0] != 4 || b.Cached/4900 != want.read || b.Written/4900 != want.written || int(time.Since(start)/replyTime) != want.rounds {
					t.Errorf("%v, %+v in %v", ends, b.Usage, time.Since(start))
				}
			})
		}
	}
}

func TestMarksLeaveThePromptAsItIs(t *testing.T) {
	simulate(t, "", func(t *testing.T) {
		req := judged("openai", 0, 0, 2)
		req.System = strings.Repeat("海は広い。\n", 400)
		req.Common, req.Shared.Size = Prefix{len(req.System), 1000}, len(req.System)+req.Shared.Size
		must(t, newRig(t, options{Reply: func(got asked) told {
			if got.System != req.System || got.Prompt != req.Prompt || strings.Count(got.Body, "prompt_cache_breakpoint") != 2 {
				t.Error(got.Body)
			}
			return told{}
		}}).pool(Config{}), req)
	})
}

func TestAFailedFirstCallStallsNoOther(t *testing.T) {
	for _, fault := range []fake.Fault{fake.Status500, fake.RateLimit, fake.TooLong, fake.Refusal, fake.Drop, fake.Hang} {
		simulate(t, string(fault), func(t *testing.T) {
			r, b := billed(t, failing(fault, 1))
			crowded := make(chan map[Kind]int)
			go func() {
				crowded <- crowdOf(t, r.pool(Config{}), 4, func(i int) Request { return judged("openai", 0, i, 4) })
			}()
			time.Sleep(unseenWait + 2*replyTime)
			b.add(asked{}, fake.Usage{}) // for its lock
			if n := r.Counts().Requests; n < 4 || fault != fake.Hang && b.Cached == 0 {
				t.Errorf("%d requests, %+v", n, b.Usage)
			}
			if ends := <-crowded; ends[0] < 3 {
				t.Error(ends)
			}
		})
	}
}

func TestGoingAheadKeepsALongRunNearItsFloor(t *testing.T) {
	const episodes, arms = 40, 4
	for name, c := range map[string]struct {
		limits Endpoint
		floor  time.Duration
	}{
		"slots": {Endpoint{Concurrency: 32}, episodes * arms / 32 * replyTime},
		"rate":  {Endpoint{RequestsPerMinute: 60}, 2*time.Minute + replyTime},
	} {
		simulate(t, name, func(t *testing.T) {
			r, b := billed(t, options{})
			start := time.Now()
			crowdOf(t, r.pool(Config{Endpoints: map[string]Endpoint{"openai": c.limits}}), episodes*arms, func(i int) Request { return judged("openai", i/arms, i, arms) })
			ratio := float64(time.Since(start)) / float64(c.floor)
			t.Logf("%.2f times the floor", ratio)
			if ratio > 1.25 || b.Cached != 3*b.Written || b.Written < episodes*5000 {
				t.Errorf("%.2f times the floor, %+v", ratio, b.Usage)
			}
		})
	}
}

func TestEachTurnReadsTheOneBefore(t *testing.T) {
	simulate(t, "", func(t *testing.T) {
		p := newRig(t, options{}).pool(Config{})
		req, before := Request{Model: model("openai")}, 0
		for turn := range 3 {
			req.Messages, req.Continues = append(req.Messages, Message{Role: "user", Content: judged("openai", turn, 0, 1).Prompt}), turn < 2
			reply := must(t, p, req)
			used := reply.Calls[0].Tokens
			if used.CachedInput != before || (used.CacheWrite > 0) != req.Continues {
				t.Errorf("turn %d: %+v", turn, used)
			}
			req.Messages, before = append(req.Messages, reply.Message()), used.CachedInput+used.CacheWrite
		}
	})
}

func TestAGatewayThatRefusesCachingOrTheTierIsAskedWithout(t *testing.T) {
	for member, complaint := range map[string]string{"prompt_cache_options": "Bad request.", "prompt_cache_breakpoint": "Not a string.", "service_tier": "Invalid service_tier."} {
		simulate(t, member, func(t *testing.T) {
			r := newRig(t, options{})
			r.handler = func(w http.ResponseWriter, req *http.Request) {
				body, _ := io.ReadAll(req.Body)
				if req.Body = io.NopCloser(strings.NewReader(string(body))); strings.Contains(string(body), member) {
					http.Error(w, `{"error":{"message":"`+complaint+`"}}`, http.StatusBadRequest)
					return
				}
				r.ServeHTTP(w, req)
			}
			p := r.pool(Config{Flex: true})
			if ends := crowdOf(t, p, 4, func(i int) Request { return judged("openai", 0, i, 4) }); ends[0] != 4 || len(p.Warnings()) != 1 {
				t.Error(ends, p.Warnings())
			}
		})
	}
}

func TestACallIsPricedByTheTierThatServedIt(t *testing.T) {
	for name, c := range map[string]struct {
		model           string
		timed, standard bool
		share           float64
	}{
		"openai": {"openai", false, false, 0.5}, "gemini": {"gemini", false, false, 0.5}, "served otherwise": {"openai", false, true, 1},
		"timed": {"openai", true, false, 1}, "no tier": {"openai:gpt-4.1", false, false, 1},
	} {
		simulate(t, name, func(t *testing.T) {
			p := newRig(t, options{Reply: func(asked) told { return told{Standard: c.standard} }}).pool(Config{Flex: true})
			req := chat(c.model)
			req.Timed = c.timed
			call := must(t, p, req).Calls[0]
			list, _ := p.Cost(req.Model, call.Tokens)
			if math.Abs(spent(p)-c.share*list) > 1e-12 || math.Abs(*call.Cost+call.Saved.Tier-list) > 1e-12 || p.Warnings() != nil {
				t.Errorf("$%g of $%g: %+v %v", spent(p), list, call, p.Warnings())
			}
		})
	}
}

func TestFlexWaitsForRoomAndForSlowReplies(t *testing.T) {
	for _, fault := range []fake.Fault{fake.RateLimit, fake.Status503} {
		for patience, want := range map[time.Duration]Kind{time.Hour: 0, 10 * time.Minute: Halted} {
			simulate(t, string(fault), func(t *testing.T) {
				start := time.Now()
				p := newRig(t, options{Reply: func(asked) told {
					if time.Since(start) < 30*time.Minute {
						return told{Fault: fault}
					}
					return told{Delay: 20 * time.Minute}
				}}).pool(Config{Flex: true, Patience: patience})
				reply, err := p.Call(t.Context(), chat("openai"))
				if kind(err) != want || want == 0 && (len(reply.Calls) != 1 || spent(p) != *reply.Calls[0].Cost) || want != 0 && spent(p) != 0 {
					t.Error(reply, err)
				}
			})
		}
	}
}

func TestIdenticalRequestsInFlightArePaidOnce(t *testing.T) {
	simulate(t, "", func(t *testing.T) {
		r, b := billed(t, options{})
		dir := t.TempDir()
		var runs sync.WaitGroup
		for _, flex := range []bool{false, true} {
			runs.Go(func() { crowd(t, r.pool(Config{CacheDir: dir, Flex: flex}), 3, chat("openai")) })
		}
		runs.Wait()
		if b.calls != 1 {
			t.Errorf("%d calls", b.calls)
		}
	})
}

func TestAReplyToTheFormerPromptWillDo(t *testing.T) {
	simulate(t, "", func(t *testing.T) {
		p := newRig(t, options{}).pool(Config{CacheDir: t.TempDir()})
		then := Request{Model: model("openai"), Prompt: "Then.", Schema: json.RawMessage(schema)}
		must(t, p, then)
		now := then
		now.Prompt, now.FormerPrompt = "Now.", func() string { return then.Prompt }
		if !must(t, p, now).Calls[0].Cached {
			t.Error("paid again")
		}
	})
}
