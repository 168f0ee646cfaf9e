package providers

import (
	"slices"
	"strings"
)

// A Prefix is the start of a request's messages that other requests have too.
// It changes what the request costs, and never what the model reads.
type Prefix struct {
	// Size is in bytes, counted through the contents of [Request.Chat].
	Size int
	// Calls is how many requests are expected to have it, this one included, or 0 if that is not known.
	Calls int
}

// SharedSize returns the size of the prefix that two chats share. It ends with a line or a message.
func SharedSize(a, b []Message) (size int) {
	for i := range min(len(a), len(b)) {
		x, y := a[i].Content, b[i].Content
		if a[i].Role != b[i].Role || string(a[i].ToolCalls) != string(b[i].ToolCalls) {
			break
		}
		if x == y {
			size += len(x)
			continue
		}
		n := 0
		for n < min(len(x), len(y)) && x[n] == y[n] {
			n++
		}
		return size + strings.LastIndexByte(x[:n], '\n') + 1
	}
	return size
}

// A promptCache is how a service caches a model's prompts. The zero value is not at all.
type promptCache struct {
	// least is the shortest prefix that it keeps, in tokens.
	least int
	// explicit means that a request marks its prefixes, and pays extra to write them.
	explicit bool
}

func promptCacheOf(m Model) promptCache {
	switch m.Provider {
	case "openai":
		return promptCache{1024, hasPrefix(m.Name, "gpt-5.6", "gpt-6")}
	case "azure", "deepseek":
		return promptCache{least: 1024}
	case "gemini", "vertex":
		return promptCache{least: 4096}
	}
	return promptCache{}
}

// A caching is what a request says of its prompt's caching. Each asks more of the service than the one before.
type caching int

const (
	leftToService caching = iota
	turnedOff
	marked
)

// A mark is where a prefix ends. Its message is counted from the last, since a schema may add one at the front.
type mark struct{ fromLast, offset int }

// A span is a prefix that is long enough to be cached.
type span struct {
	mark
	key    string
	tokens int
	calls  int
	scope  scope
}

// A scope says which requests share a span.
type scope int

const (
	ofRun     scope = iota // [Request.Common]
	ofEpisode              // [Request.Shared]
	lastTurn               // all that the turn before sent
	nextTurn               // all that this one sends
)

// spans lists the prefixes of a request that its service could cache, the shortest first.
func (r Request) spans() (spans []span) {
	cache := promptCacheOf(r.Model)
	if cache.least == 0 || r.Timed || r.Embed != nil {
		return nil
	}
	chat := r.Chat()
	var whole, asked, askedBefore int
	for _, m := range chat {
		whole += len(m.Content)
		if m.Role == "user" {
			asked, askedBefore = whole, asked
		}
	}
	prefixes := []Prefix{ofRun: r.Common, ofEpisode: r.Shared, lastTurn: {}, nextTurn: {}}
	if cache.explicit {
		prefixes[lastTurn].Size = askedBefore
	}
	if cache.explicit && r.Continues {
		prefixes[nextTurn].Size = asked
	}
	for i, prefix := range prefixes {
		s, ok := r.span(chat, prefix.Size, cache.least)
		s.calls, s.scope = prefix.Calls, scope(i)
		if ok && (spans == nil || s.tokens > spans[len(spans)-1].tokens || s.scope == nextTurn) {
			spans = append(spans, s)
		}
	}
	return spans
}

// span measures the first bytes of a chat, as far as they can end in a mark.
func (r Request) span(chat []Message, size, least int) (s span, ok bool) {
	if size+len(r.Schema)+len(r.Tools) < least { // a token is at least a byte
		return s, false
	}
	parts := []string{r.Model.String(), r.Model.Effort, string(r.Schema), string(r.Tools), string(r.Body["response_format"])}
	tokens, kept := EstimateTokens(parts[2])+EstimateTokens(parts[3]), 0
	for i := 0; i < len(chat) && size > 0; i++ {
		m := chat[i]
		text := m.Content[:min(size, len(m.Content))]
		size, tokens = size-len(text), tokens+EstimateTokens(text)
		parts = append(parts, m.Role, text, string(m.ToolCalls))
		if text != "" && (m.Role == "system" || m.Role == "user") {
			s.mark, s.tokens, kept = mark{len(chat) - 1 - i, len(text)}, tokens, len(parts)
		}
	}
	if s.tokens < least {
		return s, false
	}
	s.key = digest(parts[:kept]...)
	return s, true
}

// markPrefixes turns off the caching that a service does unasked, whose writes cost extra
// and are seldom read, and marks the prefixes that are to be read or written.
func (o *outgoing) markPrefixes(req Request, q quirks, marks []mark) {
	cache := promptCacheOf(req.Model)
	tooShort := o.size() < cache.least/8 // even at a token a byte, and with a preamble of the service's
	if !cache.explicit || q.noMarks || req.unmarked || tooShort || req.Body["prompt_cache_options"] != nil {
		return
	}
	o.caching, o.marks = marked, marks
	switch {
	case marks == nil:
		o.caching = turnedOff
	case o.responses:
		o.turns = o.inputItems()
	default:
		o.turns = o.chatMessages()
	}
}

type contentPart struct {
	Type       string `json:"type"`
	Text       string `json:"text"`
	Breakpoint object `json:"prompt_cache_breakpoint,omitempty"`
}

const explicitMode = `{"mode":"explicit"}`

// content returns a message's text as JSON: in parts, if a prefix ends in it.
func (o *outgoing) content(message int) []byte {
	text, kind := o.messages[message].Content, "text"
	if o.responses {
		kind = "input_text"
	}
	var parts []contentPart
	start := 0
	for _, m := range slices.Compact(slices.Clone(o.marks)) {
		if m.fromLast == len(o.messages)-1-message {
			parts = append(parts, contentPart{kind, text[start:m.offset], objectOf([]byte(explicitMode))})
			start = m.offset
		}
	}
	if parts == nil {
		return encode(text)
	}
	if start < len(text) {
		parts = append(parts, contentPart{Type: kind, Text: text[start:]})
	}
	return encode(parts)
}
