package online

import (
	"context"
	"errors"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

// A call is one invocation of a wrapped function.
type call struct {
	*record
	service *Service
	models  score.Caller

	mu       sync.Mutex
	reported []results.Call
}

type (
	callKey struct{}
	idKey   struct{}
)

// A reservedID is an id that one call may take.
type reservedID struct {
	id    string
	taken atomic.Bool
}

// WithTraceID returns the id that the trace of the next wrapped call with the
// new context will have. Keep it for [Service.Feedback].
func WithTraceID(ctx context.Context) (context.Context, string) {
	p := &reservedID{id: newID()}
	return context.WithValue(ctx, idKey{}, p), p.id
}

func (s *Service) begin(ctx context.Context, operation string) (context.Context, *call) {
	c := &call{service: s, models: score.Caller{Client: s.client, Models: s.models}}
	reserved, ok := ctx.Value(idKey{}).(*reservedID)
	if !ok || reserved.taken.Swap(true) {
		reserved = &reservedID{id: newID()}
	}
	c.record = s.newRecord(reserved.id, operation, s.options.Now())
	return context.WithValue(ctx, callKey{}, c), c
}

func (c *call) paid() []results.Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Concat(c.models.Calls(), c.reported)
}

// Ask calls the model of a role in [Options.Roles], inside a wrapped function, and adds the cost to its trace.
func Ask(ctx context.Context, role string, req providers.Request) (providers.Reply, error) {
	c, ok := ctx.Value(callKey{}).(*call)
	if !ok {
		return providers.Reply{}, errors.New("online.Ask needs the context of a wrapped function")
	}
	return c.models.Call(ctx, role, req)
}

// Usage is a model call that was made without this library.
type Usage struct {
	// Model is "provider:model".
	Model  string         `json:"model"`
	Tokens results.Tokens `json:"tokens"`
	// Cost is in US dollars. If it is nil, it follows from the model's price and the tokens, or stays unknown.
	Cost *float64 `json:"cost_usd"`
	// Millis is how long the call took, or 0.
	Millis float64 `json:"ms"`
}

// Report adds a model call to the trace, inside a wrapped function. Elsewhere it does nothing.
func Report(ctx context.Context, u Usage) {
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.reported = append(c.reported, c.service.priced(u))
	}
}

func (u Usage) valid() bool {
	n := u.Tokens
	const most = math.MaxInt32
	counts := []int{n.Input, n.CachedInput, n.CacheWrite, n.Output, n.Reasoning}
	return slices.Min(counts) >= 0 && slices.Max(counts) <= most && u.Millis >= 0 && u.Millis < 1e12 && (u.Cost == nil || *u.Cost >= 0 && *u.Cost <= 1e6)
}

func (s *Service) priced(u Usage) results.Call {
	provider, name, found := strings.Cut(u.Model, ":")
	c := results.Call{Role: "app", Model: u.Model}
	if found {
		provider = ownName(provider)
		c.Model = provider + ":" + name
	}
	if !u.valid() {
		return c
	}
	c.Tokens, c.Millis = u.Tokens, u.Millis
	if u.Cost != nil {
		c.Cost = new(*u.Cost)
	}
	names := []string{u.Model, c.Model}
	// These sell the models of others at their makers' prices, or stand for any service with OpenAI's API.
	if slices.Contains([]string{"azure", "vertex", "bedrock", "gateway", "openai", "unknown"}, provider) {
		names = append(names, path.Base(name))
	}
	for _, name := range names {
		if c.Cost != nil || u.Tokens == (results.Tokens{}) {
			break
		}
		if usd, known := s.prices.CostByName(name, providers.Tokens(u.Tokens)); known {
			c.Cost = &usd
		}
	}
	return c
}

// ownName is what exp calls a provider that instrumentation names otherwise, as in gcp.vertex_ai or openai.chat.
func ownName(provider string) string {
	name := strings.ToLower(provider)
	first, _, _ := strings.Cut(name, ".")
	switch {
	case strings.Contains(name, "vertex"):
		return "vertex"
	case strings.Contains(name, "bedrock"), first == "aws":
		return "bedrock"
	}
	switch first {
	case "az", "azure_openai", "azure-openai":
		return "azure"
	case "gcp", "google", "google_genai":
		return "gemini"
	case "mistral_ai", "mistralai":
		return "mistral"
	case "x_ai":
		return "xai"
	case "togetherai":
		return "together"
	case "llama":
		return name
	}
	return first
}
