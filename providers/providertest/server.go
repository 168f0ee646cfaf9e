// Package providertest is a fake model service for tests and benchmarks. It
// speaks OpenAI-compatible chat, responses and embeddings on loopback, refuses
// what each real service refuses, and misbehaves on request: see [Fault].
package providertest

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"
)

// Options set how a [Server] behaves. With the zero value it answers at once.
type Options struct {
	// Reply chooses each answer. It is called concurrently, and only for
	// requests that pass the key, the service's rules and the limits.
	Reply func(Request) Reply
	// Latency is the time that each answer takes.
	Latency time.Duration
	// Bill, if set, is told the usage of each request that the service worked on,
	// also where the answer never arrived. It is called concurrently.
	Bill func(Request, Usage)
	// Key, if set, must come as the bearer token.
	Key string

	// Requests past any of these limits get a 429 at once. Zero means no limit.
	MaxInFlight, RequestsPerMinute, TokensPerMinute int
	// Window is the sliding span over which the rates hold, a minute by default.
	// With a second, each second admits a sixtieth of them.
	Window time.Duration
	// RetryAfter makes a 429 say how long to wait, in whole seconds.
	RetryAfter bool
}

// A Reply is how to answer one request. The zero value is a good answer.
type Reply struct {
	// Text defaults to a sentence or, if there is a schema, to its [Example].
	Text string
	// ToolCalls are made if the request has tools. Text then has no default.
	ToolCalls []ToolCall
	Fault     Fault
	// Delay is added to the server's latency.
	Delay time.Duration
	// Usage defaults to a token for every four bytes. Unless it has an Input, the service's prompt cache splits that up.
	Usage Usage
	// Standard serves a request for the flex tier at the standard one.
	Standard bool
}

// Usage counts tokens. Cached and Written are parts of Input, and Reasoning is part of Output.
type Usage struct {
	Input, Cached, Output, Reasoning int
	// Written went into the prompt cache, at a surcharge.
	Written int
	// Flex reports that the half-price tier served the request.
	Flex bool
}

// Counts says what a server has seen.
type Counts struct {
	// Requests counts all, and Throttled those that a limit turned away.
	Requests, Throttled int
	// Peak is the most requests that were being answered at once.
	Peak int
}

// A Server is the fake service.
type Server struct {
	// URL is the root, without a path. It is empty for a server from [New].
	URL string

	opts Options
	http *httptest.Server
	done chan struct{}

	mu               sync.Mutex
	counts           Counts
	inFlight         int
	requests, tokens window
	prompts          map[uint64]time.Time // when each cached prefix expires
}

// New returns a server that does not listen, for use as an [http.Handler].
func New(opts Options) *Server {
	return &Server{
		opts: opts, done: make(chan struct{}), prompts: map[uint64]time.Time{},
		requests: newWindow(opts.RequestsPerMinute, opts.Window), tokens: newWindow(opts.TokensPerMinute, opts.Window),
	}
}

// Start returns a server that listens on a free loopback port until it is closed.
func Start(opts Options) *Server {
	s := New(opts)
	s.http = httptest.NewServer(s)
	s.URL = s.http.URL
	return s
}

// Close ends the requests that hang, and stops the server. Call it once.
func (s *Server) Close() {
	close(s.done)
	if s.http != nil {
		s.http.Close()
	}
}

// BaseURL returns the URL at which the server plays the named service.
func (s *Server) BaseURL(service string) string {
	if service == "vertex" {
		return s.URL + "/vertex/v1" + vertexPath
	}
	return s.URL + "/" + service + "/v1"
}

// Env returns the NAME=VALUE pairs that point the named providers at the server.
func (s *Server) Env(services ...string) []string {
	var env []string
	for _, service := range services {
		name := strings.ToUpper(service)
		env = append(env, name+"_BASE_URL="+s.BaseURL(service), name+"_API_KEY="+s.opts.Key)
	}
	return env
}

// Counts returns what the server has seen so far.
func (s *Server) Counts() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts
}

// ServeHTTP answers at any path that ends in /chat/completions, /responses or /embeddings.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.counts.Requests++
	s.mu.Unlock()
	req, refusal := readRequest(r)
	a := answer{req: req, problem: refusal}
	switch {
	case s.opts.Key != "" && req.key() != s.opts.Key:
		faults[BadKey](&a)
	case refusal.status == 0:
		s.answer(r, &a)
	}
	a.write(w)
}

func (s *Server) answer(r *http.Request, a *answer) {
	input := a.req.inputTokens()
	if wait := s.admit(input); wait > 0 {
		if !s.opts.RetryAfter {
			wait = 0
		}
		a.problem = rateLimited(a.req.Service, wait)
		return
	}
	var reply Reply
	if s.opts.Reply != nil {
		reply = s.opts.Reply(a.req)
	}
	if reply.Usage.Input == 0 {
		reply.Usage.Input = input
		reply.Usage.Cached, reply.Usage.Written = s.readCache(a.req)
	}
	a.fill(reply)
	if s.opts.Bill != nil && a.problem.status == 0 {
		s.opts.Bill(a.req, a.usage)
	}
	defer s.leave(a.usage.Input + a.usage.Output - input)
	if delay := s.opts.Latency + reply.Delay + a.stall; delay > 0 {
		select {
		case <-time.After(delay):
		case <-r.Context().Done():
			a.cut = true
		case <-s.done:
			a.cut = true
		}
	}
	if a.problem.status == 0 {
		s.writeCache(a.req)
	}
}
