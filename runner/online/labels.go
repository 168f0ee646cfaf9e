package online

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
)

const mostTags = 32

// labels are what an app says of a trace.
type labels struct {
	tags         map[string]string
	conversation string
}

type labelsKey struct{}

func labelsOf(ctx context.Context) labels {
	l, _ := ctx.Value(labelsKey{}).(labels) // a context may have none
	return l
}

// WithTags adds tags, such as a prompt's version, to the traces of wrapped calls with the new context.
// It leaves out those that [FitTags] does.
func WithTags(ctx context.Context, tags map[string]string) context.Context {
	l, all := labelsOf(ctx), map[string]string{}
	maps.Copy(all, l.tags)
	maps.Copy(all, tags)
	l.tags = FitTags(all)
	return context.WithValue(ctx, labelsKey{}, l)
}

// WithConversation makes the traces of wrapped calls with the new context part of a conversation.
func WithConversation(ctx context.Context, id string) context.Context {
	l := labelsOf(ctx)
	l.conversation = FitConversation(id)
	return context.WithValue(ctx, labelsKey{}, l)
}

// FitTags returns the tags whose names and values are one line of 1 to 200 bytes: the first 32 by name.
func FitTags(tags map[string]string) (fit map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		if !isName(name) || !isName(tags[name]) || len(fit) == mostTags {
			continue
		}
		if fit == nil {
			fit = map[string]string{}
		}
		fit[name] = tags[name]
	}
	return fit
}

// FitConversation returns an id as it is if it is one line of at most 200 bytes, and else its hash.
func FitConversation(id string) string {
	switch {
	case strings.TrimSpace(id) == "":
		return ""
	case isName(id):
		return id
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(id)))
}

// label masks labels, and puts them on a record whose texts have been searched. They are searched
// apart from the call, so that a judge is not paid again for those that it has seen.
func (s *Service) label(ctx context.Context, r *record, l labels) {
	if len(l.tags) > 0 {
		object, _ := marshal(l.tags) // texts always encode
		masked := r.scrub(s.maskNote(ctx, s.newRecord("", r.Operation(), r.Time), string(object)))
		r.Tags = map[string]string{}
		for name, value := range gjson.Parse(masked).Map() {
			r.Tags[name] = value.Str
		}
	}
	r.Conversation = s.maskID(ctx, r, l.conversation)
}

// maskName takes personal data out of a name or an id. What other guardrails find stays, or a banned word would split a series.
func (s *Service) maskName(ctx context.Context, r *record, name string) string {
	masked, cleared := s.search(ctx, s.newRecord("", r.Operation(), r.Time), name, (*guardrail).private)
	if !cleared {
		return withheld
	}
	return r.personal.Scrub(masked)
}

func (s *Service) maskID(ctx context.Context, r *record, id string) string {
	if id == "" || isRandom(id) {
		return id
	}
	text := id
	if end := strings.LastIndexAny(id, "-_"); end > 0 { // a counter after a phone's number would hide it
		text += "\n" + id[:end]
	}
	if s.maskName(ctx, r, text) == text {
		return id
	}
	return s.standIn(id)
}

// maskNames masks what a sender calls a trace and its parts. Names from the settings stay, since scorers go by them.
func (s *Service) maskNames(ctx context.Context, r *record) {
	r.Episode = s.maskID(ctx, r, r.Episode)
	for i, c := range r.Calls {
		r.Calls[i].Model = s.maskName(ctx, r, c.Model)
	}
	for i, did := range r.Guardrails {
		if !slices.ContainsFunc(s.guardrails, func(g *guardrail) bool { return g.Name == did.Guardrail }) {
			r.Guardrails[i].Guardrail = s.maskName(ctx, r, did.Guardrail)
		}
	}
	if !slices.ContainsFunc(s.monitors, func(m *monitor) bool { return len(m.operations) > 0 && m.covers(r.Operation()) }) {
		r.Groups[results.OperationField] = s.maskName(ctx, r, r.Operation())
	}
}
