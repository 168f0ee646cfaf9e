package providers

import (
	"net/http"
	"sync"
	"time"
)

// A service is one provider's connections and limiter, and what has been learnt of its models.
type service struct {
	endpoint
	http    *http.Client
	limiter *limiter
	leaders leaders
	// ready guards what is left until first use: finding the base URL and the credentials.
	ready sync.Once
	login *login // nil if the service takes a key

	mu     sync.Mutex
	quirks map[variant]quirks
	models map[string]modelRecord // by name
	outage *outage
}

// A variant is a model at one effort: what it refuses depends on both.
type variant struct{ name, effort string }

type modelRecord struct {
	answers int
	// worked is the last request that it answered, probes aside.
	worked *Request
	// caching is the most that it has taken.
	caching caching
	// reasoning is the most reasoning tokens that an answer took.
	reasoning int
	// refusedLimit is the lowest output limit that the model refused as too high, or 0.
	refusedLimit int
}

func newService(e endpoint) *service {
	return &service{
		endpoint: e, http: newHTTPClient(e.Concurrency), limiter: newLimiter(e.Endpoint),
		leaders: leaders{prefixes: map[string]*prefixState{}, slowest: map[string]time.Duration{}},
		quirks:  map[variant]quirks{}, models: map[string]modelRecord{},
	}
}

func (s *service) quirksOf(m Model) quirks {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.quirks[variant{m.Name, m.Effort}]
	q.publisher = s.publisher
	return q
}

func (s *service) learn(m Model, q quirks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := variant{m.Name, m.Effort}
	s.quirks[v] = s.quirks[v].merge(q)
}

func (s *service) recordOf(m Model) modelRecord {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.models[m.Name]
}

func (s *service) noteAnswer(req Request, a *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	record := s.models[req.Model.Name]
	record.answers++
	record.reasoning = max(record.reasoning, a.tokens.Reasoning)
	record.caching = max(record.caching, a.sent.caching)
	if req.Step != probeStep {
		record.worked = &req
	}
	s.models[req.Model.Name] = record
}

func (s *service) noteRefusedLimit(m Model, limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	record := s.models[m.Name]
	record.refusedLimit = lowest(record.refusedLimit, limit)
	s.models[m.Name] = record
}

func (s *service) hasAnswered() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, record := range s.models {
		if record.answers > 0 {
			return true
		}
	}
	return false
}
