package online

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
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
	mask := func(text string) string {
		return r.scrub(s.maskNote(ctx, s.newRecord("", r.Operation(), r.Time), text))
	}
	if len(l.tags) > 0 {
		object, _ := marshal(l.tags) // texts always encode
		r.Tags = map[string]string{}
		for name, value := range gjson.Parse(mask(string(object))).Map() {
			r.Tags[name] = value.Str
		}
	}
	r.Conversation = l.conversation
	isRandom := len(l.conversation) >= 32 && strings.Trim(l.conversation, "0123456789abcdefABCDEF-") == ""
	// Masked ids would all be one, and a plain hash would confirm a guess.
	if l.conversation != "" && !isRandom && mask(l.conversation) != l.conversation {
		r.Conversation = fmt.Sprintf("masked-%016x", maphash.String(idSeed, l.conversation))
	}
}
