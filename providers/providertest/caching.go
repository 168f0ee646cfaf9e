package providertest

import (
	"hash/maphash"
	"slices"
	"strings"
	"time"
)

const (
	promptLife = 30 * time.Minute
	maxMarks   = 4
	// A service that caches by itself does so in blocks of 128 tokens.
	blockBytes = 512
)

// A prefix is the start of a prompt that a service may keep.
type prefix struct {
	hash   uint64
	tokens int
}

// takesMarks holds for OpenAI's models that bill for cache writes, and let a request say where its prefixes end.
func (r Request) takesMarks() bool {
	return r.Service == "openai" && (strings.HasPrefix(r.Model, "gpt-5.6") || strings.HasPrefix(r.Model, "gpt-6"))
}

// shortestPrefix is in tokens, and 0 where nothing is cached.
func (r Request) shortestPrefix() int {
	switch maker, _ := r.maker(); maker {
	case "openai", "deepseek":
		return 1024
	case "gemini":
		return 4096
	}
	return 0
}

// parts returns a message's content as a list, however it came.
func parts(message fields) (texts []string, marked []bool) {
	content := message["content"]
	if !content.IsArray() {
		return []string{content.Str}, []bool{false}
	}
	for _, part := range content.Array() {
		texts, marked = append(texts, part.Get("text").Str), append(marked, part.Get("prompt_cache_breakpoint.mode").Str == "explicit")
	}
	return texts, marked
}

var prefixSeed = maphash.MakeSeed()

// readPrefixes lists where a request can meet the cache, the shortest first.
func (r *Request) readPrefixes(f fields) {
	if r.shortestPrefix() == 0 || r.inputTokens() < r.shortestPrefix() {
		return
	}
	var hash maphash.Hash
	hash.SetSeed(prefixSeed)
	schema := f["response_format"].Get("json_schema.schema").Raw + f["text"].Get("format.schema").Raw
	hash.WriteString(strings.Join([]string{r.Service, r.Model, f.effort(), f["tools"].Raw, schema}, "\x00"))
	size := len(f["tools"].Raw) + len(schema)
	end := func() {
		if tokens := size / 4; tokens >= r.shortestPrefix() {
			r.prefixes = append(r.prefixes, prefix{hash.Sum64(), tokens})
		}
	}
	explicit := f["prompt_cache_options"].Get("mode").Str == "explicit"
	for _, m := range r.messages {
		hash.WriteString("\x00" + m["role"].Str + m["tool_calls"].Raw + m["arguments"].Str + m["output"].Str)
		texts, marked := parts(m)
		for i, text := range texts {
			for ; !r.takesMarks() && len(text) >= blockBytes; text = text[blockBytes:] {
				hash.WriteString(text[:blockBytes])
				size += blockBytes
				end()
			}
			hash.WriteString(text)
			size += len(text)
			if marked[i] {
				end()
			}
		}
		if r.takesMarks() && !explicit && m["role"].Str == "user" {
			end()
		}
	}
}

// cachingObjection returns the words with which a service would refuse a request's marks or tier, or "".
func cachingObjection(r Request, f fields) string {
	marks := strings.Count(r.Body, `"prompt_cache_breakpoint":`)
	switch {
	case r.Service == "openai" && !r.takesMarks() && (marks > 0 || f["prompt_cache_options"].Exists()):
		return "Unsupported parameter: 'prompt_cache_options' is not supported with this model."
	case marks > maxMarks:
		return "A request holds at most four of 'prompt_cache_breakpoint'."
	case r.Service == "openai" && r.Flex && slices.ContainsFunc([]string{"gpt-3", "gpt-4"}, func(old string) bool { return strings.HasPrefix(r.Model, old) }):
		return "Invalid service_tier argument."
	}
	return ""
}

// readCache returns the tokens of a request that the prompt cache holds, and those that it pays to write.
func (s *Server) readCache(r Request) (cached, written int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range r.prefixes {
		if time.Now().Before(s.prompts[p.hash]) {
			cached = p.tokens
		}
	}
	if n := len(r.prefixes); n > 0 && r.takesMarks() {
		written = r.prefixes[n-1].tokens - cached
	}
	return cached, written
}

// writeCache keeps the prefixes of a request that has been answered.
func (s *Server) writeCache(r Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range r.prefixes {
		s.prompts[p.hash] = time.Now().Add(promptLife)
	}
}
