package providers

import (
	"net/http"
	"sync"
)

// A service is one provider's connections, limiter and learnt quirks.
type service struct {
	endpoint
	http    *http.Client
	limiter *limiter

	mu     sync.Mutex
	quirks map[variant]quirks
}

// A variant is a model at one effort: what it refuses depends on both.
type variant struct{ name, effort string }

func newService(e endpoint) *service {
	return &service{endpoint: e, http: newHTTPClient(e.Concurrency), limiter: newLimiter(e.Endpoint), quirks: map[variant]quirks{}}
}

func (s *service) quirksOf(m Model) quirks {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.quirks[variant{m.Name, m.Effort}]
}

func (s *service) learn(m Model, q quirks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := variant{m.Name, m.Effort}
	s.quirks[v] = s.quirks[v].merge(q)
}
