package providers

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/exp/exp/providers/providertest"
)

const (
	testKey = "sk-test-0123456789abcdefghij"
	schema  = `{"type":"object","properties":{"reason":{"type":"string","maxLength":80},"level":{"type":"integer","minimum":1,"maximum":5}},` +
		`"required":["reason","level"],"additionalProperties":false}`
	goodJSON = `{"reason":"","level":1}`
)

type (
	options = providertest.Options
	asked   = providertest.Request
	told    = providertest.Reply
)

// simulate runs a subtest on a simulated clock, so the real waits cost nothing.
func simulate(t *testing.T, name string, f func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

// A rig is the fake server behind HTTP over pipes, which a simulated clock needs.
type rig struct {
	testing.TB
	*providertest.Server
	transport *http.Transport
	// handler answers in place of the server, if set before the first call.
	handler http.HandlerFunc
}

// roundTrip is the time that the network adds to each request.
const roundTrip = 20 * time.Millisecond

func newRig(t testing.TB, opts options) *rig {
	r := &rig{TB: t, Server: providertest.New(opts)}
	r.handler = r.ServeHTTP
	transport, stop := providertest.Pipes(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		time.Sleep(roundTrip)
		r.handler(w, req)
	}))
	r.transport = transport
	t.Cleanup(func() {
		r.Close()
		time.Sleep(2 * roundTrip)
		stop()
	})
	return r
}

// pool returns a pool whose every provider is the rig.
func (r *rig) pool(cfg Config) *Pool {
	if cfg.Getenv == nil {
		cfg.Getenv = envAt("http://127.0.0.1:1")
	}
	cfg.Transport = r.transport
	return NewPool(cfg)
}

func envAt(root string) func(string) string {
	return func(name string) string {
		if provider, ok := strings.CutSuffix(name, "_BASE_URL"); ok {
			return root + "/" + strings.ToLower(provider) + "/v1"
		}
		return testKey
	}
}

func envOf(pairs ...string) func(string) string {
	return func(name string) string {
		for _, pair := range pairs {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

// model reads "provider:name", or a provider with its default model.
func model(s string) Model {
	m, _ := ParseModel(s)
	if m.Name == "" {
		m.Name = DefaultModel(m.Provider)
	}
	return m
}

func chat(m string) Request { return Request{Model: model(m), Prompt: "Hello."} }

// judging is a request as a judge makes it.
func judging(m string) Request {
	req := chat(m)
	req.Schema, req.AskAgain = json.RawMessage(schema), true
	req.Accept = func(text string) error {
		var v struct {
			Reason *string
			Level  int
		}
		if json.Unmarshal([]byte(text), &v) != nil || v.Reason == nil || v.Level < 1 || v.Level > 5 {
			return errors.New("not a verdict")
		}
		return nil
	}
	return req
}

// failing gives the fault to the first n requests.
func failing(fault providertest.Fault, n int) options {
	var mu sync.Mutex
	return options{Reply: func(asked) told {
		mu.Lock()
		defer mu.Unlock()
		if n--; n < 0 {
			return told{}
		}
		return told{Fault: fault}
	}}
}

const always = 1 << 30

func kind(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return 0
}

func must(t testing.TB, p *Pool, req Request) Reply {
	t.Helper()
	reply, err := p.Call(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

// crowd makes n calls at once, and counts how they end. Kind 0 is success.
func crowd(t testing.TB, p *Pool, n int, req Request) map[Kind]int {
	return crowdOf(t, p, n, func(int) Request { return req })
}

func crowdOf(t testing.TB, p *Pool, n int, request func(i int) Request) map[Kind]int {
	var (
		mu    sync.Mutex
		group sync.WaitGroup
		ends  = map[Kind]int{}
	)
	for i := range n {
		group.Go(func() {
			_, err := p.Call(t.Context(), request(i))
			if err != nil && kind(err) == 0 {
				t.Error(err)
			}
			mu.Lock()
			defer mu.Unlock()
			ends[kind(err)]++
		})
	}
	group.Wait()
	return ends
}

func budgetOf(usd float64) *Budget { return NewBudget(usd, Spending{}, nil) }

func spent(p *Pool) float64 { return p.Budget().Spent().Billed }
