// Package oteltest is an OTLP/HTTP collector on loopback, for tests.
package oteltest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	spans "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// A Collector decodes and keeps the spans that it is sent.
type Collector struct {
	*httptest.Server

	mu    sync.Mutex
	spans []Span
}

// A Span is one that arrived, with what came along.
type Span struct {
	*spans.Span
	Resource []*common.KeyValue
	Scope    string
	Path     string
	Header   http.Header
}

// New starts a collector. Close it after use.
func New() *Collector {
	c := &Collector{}
	c.Server = httptest.NewServer(http.HandlerFunc(c.receive))
	return c
}

func (c *Collector) receive(w http.ResponseWriter, r *http.Request) {
	var data spans.TracesData // on the wire, the same as an export request
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 4<<20))
	if err != nil || proto.Unmarshal(body, &data) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range data.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, s := range scope.Spans {
				c.spans = append(c.spans, Span{s, resource.Resource.Attributes, scope.Scope.Name, r.URL.Path, r.Header})
			}
		}
	}
}

// Spans returns those so far, in order of arrival.
func (c *Collector) Spans() []Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// Value returns the named attribute, or nil.
func Value(attributes []*common.KeyValue, name string) *common.AnyValue {
	for _, a := range attributes {
		if a.Key == name {
			return a.Value
		}
	}
	return nil
}
