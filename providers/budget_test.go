package providers

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	fake "github.com/exp/exp/providers/providertest"
)

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func TestTokenKindsNeverOverlapAndEachHasItsPrice(t *testing.T) {
	for service, want := range map[string]float64{
		"openai": 600*2 + 400*0.2 + 300*12, "gemini": 600*1.5 + 400*0.15 + 300*7.5, "ollama:small": 0,
		"deepseek": (600*1.32 + 400*0.044 + 300*3.96) / 2, // the simulated clock starts on a Saturday
	} {
		simulate(t, service, func(t *testing.T) {
			p := newRig(t, options{Reply: func(asked) told {
				return told{Usage: fake.Usage{Input: 1000, Cached: 400, Output: 300, Reasoning: 200}}
			}}).pool(Config{})
			call := must(t, p, chat(service)).Calls[0]
			if call.Tokens != (Tokens{Input: 600, CachedInput: 400, Output: 100, Reasoning: 200}) || !near(*call.Cost, want/1e6) || spent(p) != *call.Cost {
				t.Errorf("%+v cost %v", call.Tokens, *call.Cost)
			}
		})
	}
}

func TestOddUsageIsReadSoundly(t *testing.T) {
	for usage, want := range map[string]Tokens{
		`{"prompt_tokens":10,"prompt_tokens_details":{"cached_tokens":3,"cache_write_tokens":4}}`:       {Input: 3, CachedInput: 3, CacheWrite: 4},
		`{"prompt_tokens":10,"completion_tokens":-5,"prompt_tokens_details":{"cached_tokens":99}}`:      {CachedInput: 10},
		`{"prompt_tokens":1,"completion_tokens":2,"completion_tokens_details":{"reasoning_tokens":99}}`: {Input: 1, Reasoning: 2},
		`{"prompt_tokens":0,"completion_tokens":7}`:                                                     {},
	} {
		if got := readUsage(gjson.Parse(usage)); got != want {
			t.Errorf("%s gave %+v", usage, got)
		}
	}
}

func TestPricesComeFromSettingsThenTheList(t *testing.T) {
	p := NewPool(Config{Getenv: envOf(), Prices: map[string]Price{"Google:gemini-3.8-flash": {Input: 1, Output: 2}, "mine": {Input: 3, Cached: new(1.0)}}})
	for _, c := range []struct {
		model  string
		tokens Tokens
		want   float64 // -1 is unknown
	}{
		{"gemini", Tokens{Input: 1e6, CachedInput: 1e6, Reasoning: 1e6}, 4},
		{"ollama:mine", Tokens{CachedInput: 1e6, CacheWrite: 1e6}, 4},
		{"openai", Tokens{CacheWrite: 1e5}, 0.25},
		{"openai", Tokens{Input: 1e6, Output: 1e6}, 4 + 18},
		{"openai:gpt-4.1-mini-2025-04-14", Tokens{Input: 1e6}, 0.4},
		{"openai:gpt-new", Tokens{Input: 1e6}, -1},
	} {
		if got, known := p.Cost(model(c.model), c.tokens); known != (c.want >= 0) || known && !near(got, c.want) {
			t.Errorf("%+v: %v, %v", c, got, known)
		}
	}
}

func TestAnUnknownCostStaysUnknownAndCannotBeBudgeted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, failing(fake.NoUsage, 1))
		p := r.pool(Config{})
		if call := must(t, p, chat("openai")).Calls[0]; call.Cost != nil || call.Estimate == 0 || spent(p) != call.Estimate {
			t.Errorf("with no usage: %+v", call)
		}
		if call := must(t, p, chat("openai:gpt-new")).Calls[0]; call.Cost != nil {
			t.Errorf("with no price: %+v", call)
		}
		_, err := r.pool(Config{Budget: budgetOf(1)}).Call(t.Context(), chat("openai:gpt-new"))
		if kind(err) != Halted || !strings.Contains(err.Error(), "prices:") || r.Counts().Requests != 2 {
			t.Error(err)
		}
	})
}

func TestTheBudgetIsNeverPassedYetMostlyUsed(t *testing.T) {
	for seed := range uint64(12) {
		limit := []float64{0.5, 2, 10}[seed%3]
		simulate(t, fmt.Sprint(seed), func(t *testing.T) {
			var mu sync.Mutex
			rng, billed := rand.New(rand.NewPCG(seed, 0)), 0.0
			r := newRig(t, options{Reply: func(asked) told {
				mu.Lock()
				defer mu.Unlock()
				output := 500 + rng.IntN(2500)
				return told{Delay: time.Duration(output) * time.Millisecond, Usage: fake.Usage{Input: 1000, Output: output}}
			}, Bill: func(_ asked, u fake.Usage) {
				mu.Lock()
				defer mu.Unlock()
				billed += float64(u.Input*2+u.Output*12) / 1e6
			}})
			p, req := r.pool(Config{Budget: NewBudget(limit+1, Spending{Billed: 1, Bound: 1}, nil)}), chat("openai")
			req.Prompt = strings.Repeat("word", 1000)
			ends := crowd(t, p, 600, req)
			if billed > limit || billed < 0.9*limit || !near(spent(p), billed+1) || ends[0]+ends[OverBudget] != 600 {
				t.Errorf("$%.3f of $%g billed, $%.3f counted: %v", billed, limit, spent(p)-1, ends)
			}
			if limit == 10 && r.Counts().Peak < 32 {
				t.Errorf("only %d calls went at once", r.Counts().Peak)
			}
		})
	}
}

func TestTheBudgetStopsAServiceThatGivesNoUsageButNoFreeModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newRig(t, failing(fake.NoUsage, always)).pool(Config{Budget: budgetOf(0.1)})
		if ends := crowd(t, p, 100, chat("openai")); ends[0] == 0 || ends[OverBudget] == 0 || spent(p) > 0.1 {
			t.Error(ends, spent(p))
		}
		must(t, p, chat("ollama:small"))
	})
}

func TestAReplyThatTheBudgetCutsIsAskedAgainOrLeft(t *testing.T) {
	for limit, want := range map[float64]Kind{5: 0, 0.5: OverBudget} {
		simulate(t, fmt.Sprint(limit), func(t *testing.T) {
			r := newRig(t, options{Reply: func(asked) told { return told{Usage: fake.Usage{Input: 10, Output: 64000}} }})
			cfg, req := Config{Budget: budgetOf(limit), CacheDir: t.TempDir()}, chat("openai")
			req.KeepFailure = true
			p := r.pool(cfg)
			reply, err := p.Call(t.Context(), req)
			if kind(err) != want || !reply.Calls[0].Lost || spent(p) > limit || (len(entries(t, cfg.CacheDir)) > 0) != (want == 0) {
				t.Errorf("$%.2f spent on %d calls: %v", spent(p), len(reply.Calls), err)
			}
		})
	}
}

func TestAResumeRepeatsNoLimitThatCutAReplyAndCountsEachTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, options{Reply: func(asked) told { return told{Usage: fake.Usage{Input: 10, Output: 30000}} }})
		dir := t.TempDir()
		var before Spending
		for _, attempt := range []struct {
			limit    float64
			want     Kind
			requests int
		}{{0.5, OverBudget, 2}, {0.5, OverBudget, 2}, {5, 0, 3}, {5, 0, 3}} {
			p := r.pool(Config{Budget: NewBudget(attempt.limit, before, nil), CacheDir: dir, Payer: "run"})
			reply, err := p.Call(t.Context(), chat("openai"))
			if kind(err) != attempt.want || r.Counts().Requests != attempt.requests || len(reply.Calls) != attempt.requests || !reply.Calls[1].Lost {
				t.Fatalf("%+v: %d requests, %d calls, %v", attempt, r.Counts().Requests, len(reply.Calls), err)
			}
			before = p.Budget().Spent()
		}
		if calls := must(t, r.pool(Config{CacheDir: dir, Payer: "another"}), chat("openai")).Calls; len(calls) != 1 || !calls[0].Cached {
			t.Errorf("another run got %+v", calls)
		}
	})
}

func TestAReplyThatItsOwnSettingsOrTheModelCutIsTheArmsFailure(t *testing.T) {
	for name, reply := range map[string]told{"max_tokens": {Usage: fake.Usage{Input: 10, Output: 5000}}, "the model": {Fault: fake.Length}} {
		simulate(t, name, func(t *testing.T) {
			r, req := newRig(t, options{Reply: func(asked) told { return reply }}), chat("openai")
			if name == "max_tokens" {
				req.Model.MaxTokens = 300
			}
			if _, err := r.pool(Config{Budget: budgetOf(5)}).Call(t.Context(), req); kind(err) != BadReply || r.Counts().Requests != 1 {
				t.Error(r.Counts(), err)
			}
		})
	}
}

func TestACutThatComesAsAnErrorIsPaidForAndKeepsTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, options{})
		r.refuse(1, 400, `{"error":{"message":"The max_tokens or model output limit was reached."}}`)
		calls := must(t, r.pool(Config{Budget: budgetOf(500)}), chat("openai")).Calls
		if len(calls) != 2 || !calls[0].Lost || *calls[0].Cost == 0 || !strings.Contains(string(calls[1].Settings), "max_") {
			t.Errorf("got %+v", calls)
		}
	})
}

func TestAFailureWithoutAServedModelIsNeverStale(t *testing.T) {
	rules := Reuse{Served: map[string][]string{"groq:m": {"m-2"}}}
	if !rules.Allows("groq:m", "", time.Now()) || rules.Allows("groq:m", "m-1", time.Now()) {
		t.Error("only a reply of another model is stale")
	}
}

func TestALimitAboveTheModelsOwnIsLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, options{})
		seen := r.refuse(1, 400, `{"error":{"message":"max_tokens is too large: this model supports at most 4096 completion tokens."}}`)
		p := r.pool(Config{Budget: budgetOf(500)})
		for range 3 {
			if sent := must(t, p, chat("openai:gpt-4o")).Calls[0].Settings; strings.Contains(string(sent), "max_") {
				t.Errorf("sent %s", sent)
			}
		}
		if seen.Load() != 4 {
			t.Errorf("%d requests", seen.Load())
		}
	})
}

func TestALostTryCountsAtItsWorstAgainstTheCap(t *testing.T) {
	for _, fault := range []fake.Fault{fake.Drop, fake.CutConnection, fake.Hang} {
		simulate(t, string(fault), func(t *testing.T) {
			p := newRig(t, failing(fault, 1)).pool(Config{Budget: budgetOf(5)})
			calls := must(t, p, chat("openai")).Calls
			s := p.Budget().Spent()
			if !calls[0].Lost || calls[0].Estimate == 0 || !near(s.Billed, calls[0].Estimate+*calls[1].Cost) || s.Bound < unseenLimit*12/1e6 {
				t.Errorf("%+v after %+v", s, calls)
			}
		})
	}
}
