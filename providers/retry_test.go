package providers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	fake "github.com/exp/exp/providers/providertest"
)

// refuse makes the rig give its first n requests this response. Headers come as name, value.
func (r *rig) refuse(n int32, status int, body string, headers ...string) *atomic.Int32 {
	seen := new(atomic.Int32)
	r.handler = func(w http.ResponseWriter, req *http.Request) {
		if seen.Add(1) > n {
			r.ServeHTTP(w, req)
			return
		}
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
	return seen
}

func TestTheServicesWaitIsHonouredInEachSpelling(t *testing.T) {
	for name, c := range map[string]struct {
		status  int
		body    string
		headers []string
	}{
		"seconds":      {429, "", []string{"Retry-After", "30"}},
		"fraction":     {503, "", []string{"Retry-After", "30.5"}},
		"milliseconds": {429, "", []string{"Retry-After-Ms", "30000", "Retry-After", "90"}},
		"date":         {429, "", []string{"Retry-After", "Sat, 01 Jan 2000 00:00:30 GMT"}}, // the simulated clock starts at midnight
		"gemini":       {429, `[{"error":{"details":[{"violations":[]},{"retryDelay":"30.2s"}]}}]`, nil},
		"credit":       {402, "", []string{"Retry-After", "30"}},
	} {
		simulate(t, name, func(t *testing.T) {
			r := newRig(t, options{})
			r.refuse(1, c.status, c.body, c.headers...)
			start := time.Now()
			reply := must(t, r.pool(Config{}), chat("deepseek"))
			if took := time.Since(start); took.Truncate(time.Second) != 30*time.Second || reply.Calls[0].Latency != roundTrip {
				t.Errorf("took %v, with a latency of %v", took, reply.Calls[0].Latency)
			}
		})
	}
}

func TestSomeRefusalsAreNeverRetried(t *testing.T) {
	for name, c := range map[string]struct {
		want    Kind
		status  int
		body    string
		headers []string
	}{
		"an hour's wait": {Halted, 429, "", []string{"Retry-After", "3600"}},
		"told not to":    {Outage, 500, "", []string{"X-Should-Retry", "false"}},
		"redirect":       {Halted, 307, "", []string{"Location", "http://127.0.0.1:2/v1"}},
		"moderation":     {Refused, 403, `{"error":{"message":"Flagged by moderation."}}`, nil},
		"no credit, 200": {Halted, 200, `{"error":{"code":402,"message":"Pay."}}`, nil},
		"over the TPM":   {BadRequest, 429, `{"error":{"message":"Request too large for this model."}}`, nil},
		"huge":           {Outage, 200, strings.Repeat(" ", maxReplyBytes+1), nil},
	} {
		simulate(t, name, func(t *testing.T) {
			r := newRig(t, options{})
			seen := r.refuse(always, c.status, c.body, c.headers...)
			if _, err := r.pool(Config{}).Call(t.Context(), chat("openai")); kind(err) != c.want || seen.Load() != 1 {
				t.Errorf("%d requests, kind %d: %v", seen.Load(), kind(err), err)
			}
		})
	}
}

func TestADeadServiceIsNotSentTheWholeQueue(t *testing.T) {
	for fault, most := range map[fake.Fault]int{fake.BadKey: 8, fake.NoCredit: 8, fake.Status503: 100, fake.RateLimit: 100, fake.Hang: 100} {
		simulate(t, string(fault), func(t *testing.T) {
			r := newRig(t, failing(fault, always))
			p := r.pool(Config{Concurrency: 8})
			if ends := crowd(t, p, 1000, chat("openai")); ends[Halted] < 950 || ends[0] > 0 || r.Counts().Requests > most {
				t.Errorf("%v after %d requests", ends, r.Counts().Requests)
			}
		})
	}
}

func TestAServiceThatIsNotListeningHaltsAndIsNamed(t *testing.T) {
	t.Parallel()
	server := fake.Start(options{})
	server.Close()
	_, err := NewPool(Config{Getenv: envAt(server.URL)}).Call(t.Context(), chat("ollama:small"))
	if kind(err) != Halted || !strings.Contains(err.Error(), "cannot reach "+server.URL) {
		t.Error(err)
	}
}

func TestAShortOutageOrAFlakyServiceLosesNothing(t *testing.T) {
	for name, broken := range map[string]func(n int32, since time.Duration) bool{
		"two seconds": func(_ int32, since time.Duration) bool { return since < 2*time.Second },
		"one in 20":   func(n int32, _ time.Duration) bool { return n%20 == 0 },
	} {
		simulate(t, name, func(t *testing.T) {
			var n atomic.Int32
			start := time.Now()
			r := newRig(t, options{Reply: func(asked) told {
				if broken(n.Add(1), time.Since(start)) {
					return told{Fault: fake.Status503}
				}
				return told{Delay: time.Second}
			}})
			if ends := crowd(t, r.pool(Config{}), 300, chat("openai")); ends[0] != 300 {
				t.Error(ends)
			}
		})
	}
}

func TestOneFailingRequestOrProviderHaltsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newRig(t, options{Reply: func(req asked) told {
			return told{Fault: map[string]fake.Fault{"poison": fake.Status500, "broke": fake.NoCredit}[req.Prompt]}
		}}).pool(Config{})
		_, outage := p.Call(t.Context(), Request{Model: model("openai"), Prompt: "poison"})
		_, halted := p.Call(t.Context(), Request{Model: model("deepseek"), Prompt: "broke"})
		if kind(outage) != Outage || kind(halted) != Halted {
			t.Error(outage, halted)
		}
		must(t, p, chat("openai"))
	})
}

func TestHaltLetsCallsInFlightEndAndTheCacheAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newRig(t, options{Latency: time.Minute}).pool(Config{Concurrency: 2, CacheDir: t.TempDir()})
		must(t, p, chat("openai"))
		time.AfterFunc(time.Second, func() { p.Halt("interrupted") })
		if ends := crowdOf(t, p, 10, func(i int) Request { return judged("openai", i, 0, 1) }); ends[0] != 2 || ends[Halted] != 8 {
			t.Error(ends)
		}
		must(t, p, chat("openai"))
	})
}

func TestACancelledCallGivesTheContextsErrorAndFreesItsSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newRig(t, failing(fake.Hang, 1)).pool(Config{Concurrency: 1})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := p.Call(ctx, chat("deepseek")); !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
		must(t, p, chat("deepseek"))
	})
}

func TestAServiceThatHasAnsweredIsWaitedFor(t *testing.T) {
	for _, fault := range []fake.Fault{fake.Status503, fake.Drop, fake.RateLimit, fake.Hang} {
		for down, want := range map[time.Duration]Kind{10 * time.Minute: 0, 2 * time.Hour: Halted} {
			simulate(t, fmt.Sprint(fault, down), func(t *testing.T) {
				start := time.Now()
				r := newRig(t, options{Latency: time.Second, Reply: func(asked) told {
					if since := time.Since(start); since > time.Second && since < down {
						return told{Fault: fault}
					}
					return told{}
				}})
				p := r.pool(Config{Patience: 15 * time.Minute, Endpoints: map[string]Endpoint{"openai": {Timeout: time.Minute}}})
				must(t, p, chat("openai"))
				waiting := make(chan string, 1)
				time.AfterFunc(5*time.Minute, func() { waiting <- p.Waiting() })
				ends := crowd(t, p, 300, chat("openai"))
				if said := <-waiting; ends[want] != 300 || r.Counts().Requests > 1200 || !strings.Contains(said, "waiting for openai") {
					t.Errorf("%v after %d requests and %v: %q", ends, r.Counts().Requests, time.Since(start), said)
				}
			})
		}
	}
}

func TestARequestThatAWorkingServiceFailsIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newRig(t, options{Reply: func(req asked) told {
			return told{Fault: map[string]fake.Fault{"poison": fake.Status500}[req.Prompt]}
		}}).pool(Config{Patience: 15 * time.Minute})
		must(t, p, chat("openai"))
		if _, err := p.Call(t.Context(), Request{Model: model("openai"), Prompt: "poison"}); kind(err) != Outage {
			t.Error(err)
		}
	})
}

func TestAnUnexplainedRefusalIsTheRequestsOnlyIfAnotherGetsThrough(t *testing.T) {
	for refusals, want := range map[int32]Kind{1: Refused, always: Halted} {
		simulate(t, fmt.Sprint(refusals), func(t *testing.T) {
			r := newRig(t, options{})
			r.refuse(refusals, 400, `{"error":{"message":"Your workspace is over its allowance."}}`)
			if _, err := r.pool(Config{}).Call(t.Context(), chat("anthropic")); kind(err) != want {
				t.Error(err)
			}
		})
	}
}
