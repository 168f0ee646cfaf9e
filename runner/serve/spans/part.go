// Package spans makes one trace of each request from what OpenTelemetry instrumentation sends.
// A file for each convention reads spans and log records into parts. An [Intake] holds the
// parts until their request is whole, and then submits it.
package spans

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/exp/exp/results"
)

// A kind says what a part stands for.
type kind string

const (
	// other is a span of the app's own, which may tell that the request has ended, or carry tags.
	other     kind = ""
	modelCall kind = "model"
	embedding kind = "embedding"
	toolCall  kind = "tool"
	// wrapper is an agent's or a chain's span, which repeats the text and the usage of the calls under it.
	wrapper kind = "wrapper"
	// event is content for the span with the same ID.
	event kind = "event"
)

// A part is a span or a log record, in no convention's terms. The spool holds it as JSON.
type part struct {
	// Key is the same for a copy that an exporter sends again.
	Key               uint64
	Kind              kind
	Trace, ID, Parent string
	// Remote reports that the parent is in another service.
	Remote bool `json:",omitzero"`
	// Start and End are in Unix nanoseconds, or 0.
	Start, End int64
	// Library is the instrumentation's scope.
	Library, Service string `json:",omitzero"`
	// Operation is empty for a wrapper that is no request by itself.
	Operation string `json:",omitzero"`
	// Model is the one that was asked for, and Served the one that answered.
	Provider, Model, Served string         `json:",omitzero"`
	Tokens                  results.Tokens `json:",omitzero"`
	Cost                    *float64       `json:",omitzero"`
	Input, Output           []message      `json:",omitzero"`
	// WantsTools reports a finish reason that says so.
	WantsTools bool `json:",omitzero"`
	// Logged marks a convention whose text may come in log records.
	Logged bool `json:",omitzero"`
	// Mend is the setting that would make the library send text.
	Mend         string            `json:",omitzero"`
	Failure      string            `json:",omitzero"`
	Tags         map[string]string `json:",omitzero"`
	Conversation string            `json:",omitzero"`

	// heard marks a span that has been given log records.
	heard bool
}

// detach copies a part's texts out of the attributes that they were read from, which may hold far more, such as images.
func (p *part) detach() {
	for _, messages := range [][]message{p.Input, p.Output} {
		for i := range messages {
			m := &messages[i]
			m.Role, m.Content, m.Answers = strings.Clone(m.Role), strings.Clone(m.Content), strings.Clone(m.Answers)
			for j, c := range m.Calls {
				m.Calls[j].ID, m.Calls[j].Name, m.Calls[j].Arguments = strings.Clone(c.ID), strings.Clone(c.Name), strings.Clone(c.Arguments)
			}
		}
	}
}

// weight is roughly the memory that a part holds, with its copy in a [request].
func (p *part) weight() int {
	n := 1400 + len(p.Failure) + len(p.Library) + len(p.Service)
	for _, messages := range [][]message{p.Input, p.Output} {
		for _, m := range messages {
			n += 200 + len(m.Role) + len(m.Content) + len(m.Answers)
			for _, c := range m.Calls {
				n += 50 + len(c.ID) + len(c.Name) + len(c.Arguments)
			}
		}
	}
	for name, value := range p.Tags {
		n += 50 + len(name) + len(value)
	}
	return n
}

// hash is the same in every process.
func hash(texts ...string) uint64 {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return binary.BigEndian.Uint64(sum[:])
}

// tokens splits totals into kinds that never overlap. A total that is less than its share never held it.
func tokens(input, cached, written, output, reasoning int) results.Tokens {
	if input >= cached+written {
		input -= cached + written
	}
	if output >= reasoning {
		output -= reasoning
	}
	return results.Tokens{Input: input, CachedInput: cached, CacheWrite: written, Output: output, Reasoning: reasoning}
}
