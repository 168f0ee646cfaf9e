package providers

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/oauth2/google"
)

// A Pool is the [Client] for every provider. One run uses one pool.
type Pool struct {
	budget *Budget
	*shared
}

// shared is all of a pool but its budget.
type shared struct {
	cfg      Config
	cache    cache
	forecast *forecast

	mu       sync.Mutex
	services map[string]*service
	secrets  []string
	warnings []string
}

// NewPool returns a pool with the given settings. It does no I/O.
func NewPool(cfg Config) *Pool {
	if cfg.Getenv == nil {
		cfg.Getenv = os.Getenv
	}
	cfg.Endpoints = respell(cfg.Endpoints, canonical)
	cfg.Prices = respell(cfg.Prices, func(name string) string {
		if provider, model, ok := strings.Cut(name, ":"); ok {
			return canonical(provider) + ":" + model
		}
		return name
	})
	p := &Pool{
		budget: cmp.Or(cfg.Budget, NewBudget(0, Spending{}, nil)),
		shared: &shared{cfg: cfg, cache: cache{cfg.CacheDir}, forecast: newForecast(cfg.Replies), services: map[string]*service{}},
	}
	// Redact must know the keys of providers that are never called, too.
	for _, preset := range presets {
		p.add(preset.name)
	}
	for name := range cfg.Endpoints {
		p.add(name)
	}
	return p
}

// respell returns a copy of m that also answers to each key's canonical spelling.
func respell[V any](m map[string]V, spell func(string) string) map[string]V {
	out := make(map[string]V, len(m))
	for name, v := range m {
		out[spell(name)] = v
	}
	for name, v := range m {
		out[name] = v
	}
	return out
}

// service returns a provider, ready for use. It contacts nothing.
func (p *Pool) service(provider string) *service {
	s := p.add(provider)
	s.ready.Do(func() {
		s.findAccount()
		p.hide(s.secrets...)
		if s.signsIn() {
			s.login = &login{endpoint: &s.endpoint, http: s.http, hide: p.hide, discover: google.FindDefaultCredentials}
		}
	})
	return s
}

func (p *Pool) add(provider string) *service {
	name := canonical(provider)
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.services[name]
	if s == nil {
		s = newService(resolve(name, p.cfg))
		if p.cfg.Serving {
			s.limiter.longestHold = servingPause
		}
		if p.cfg.Transport != nil {
			s.http.Transport = p.cfg.Transport
		}
		p.services[name] = s
		p.secrets = withSecrets(p.secrets, s.secrets)
	}
	return s
}

// Check reports why m cannot be called, and contacts nothing. The key is tested
// last, and its errors match [ErrNoKey].
func (p *Pool) Check(m Model) error {
	m = m.tidy()
	s := p.service(m.Provider)
	if s.err != nil {
		return s.err
	}
	if err := m.check(); err != nil {
		return err
	}
	if err := p.checkPrice(m); err != nil {
		return err
	}
	return s.keyErr
}

// SignIn gets a token for each model whose provider needs one, and reports credentials
// that are missing or refused. An outage is no error here: it is left to the calls.
func (p *Pool) SignIn(ctx context.Context, models ...Model) error {
	for _, m := range models {
		login := p.service(m.Provider).login
		if login == nil {
			continue
		}
		_, err := login.token(ctx)
		if errors.Is(err, ErrNoKey) {
			return missing(p.Redact(err.Error()))
		}
	}
	return nil
}

// Limit returns the ceiling of calls in flight to a provider.
func (p *Pool) Limit(provider string) int { return p.service(provider).Concurrency }

// Budget returns what the pool spends from.
func (p *Pool) Budget() *Budget { return p.budget }

// Under returns a pool that spends from another budget, and shares all else.
func (p *Pool) Under(b *Budget) *Pool { return &Pool{b, p.shared} }

// Warnings lists what went wrong without failing a call, each thing once.
func (p *Pool) Warnings() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(slices.Values(p.warnings))
}

func (p *Pool) warn(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Contains(p.warnings, message) {
		p.warnings = append(p.warnings, message)
	}
}

// Knows reports whether the provider is built in or has a base URL.
func (p *Pool) Knows(provider string) bool {
	s := p.add(provider)
	return s.preset.name != "" || s.givenURL != ""
}

// Halt fails every waiting and later call with [Halted]. Calls in flight go on,
// since they are paid for, and the cache still answers.
func (p *Pool) Halt(why string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.services {
		_ = s.limiter.halt(&Error{Halted, why}) // an earlier reason stands
	}
}
