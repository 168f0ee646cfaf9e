package spans

import (
	"cmp"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/exp/exp/results"
)

// notices keeps the log short.
type notices struct {
	log *slog.Logger

	mu   sync.Mutex
	told map[string][]string // the libraries, by message
	last map[string]time.Time
}

// once logs a message once for each of the first libraries that give cause.
func (n *notices) once(message, library, mend string) {
	const mostLibraries = 20
	n.mu.Lock()
	told := n.told[message]
	isNew := len(told) < mostLibraries && !slices.Contains(told, library)
	if isNew {
		n.told[message] = append(told, library)
	}
	n.mu.Unlock()
	if isNew {
		n.log.Warn("exp: "+message, "library", library, "mend", mend)
	}
}

// often logs a failure once a minute at most.
func (n *notices) often(message string, cause error) {
	n.mu.Lock()
	isDue := time.Since(n.last[message]) > time.Minute
	if isDue {
		n.last[message] = time.Now()
	}
	n.mu.Unlock()
	if isDue {
		n.log.Warn("exp: "+message, "cause", cause)
	}
}

// about logs and returns what a request lacks.
func (n *notices) about(r *request) (lacks []string) {
	last := r.last
	switch {
	case last.Kind == embedding, last.Failure != "", last.answer() != "":
	case last.awaitsTools() && r.question() != "":
		lacks = append(lacks, "answer")
		n.once("some requests end on a call of a tool, and are not scored", last.Library, "if the tool is slow, raise --wait")
	default:
		lacks = append(lacks, "text")
		n.once("some requests have no text, and are not scored", last.Library,
			cmp.Or(last.Mend, "turn content capture on")+"; also leave OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT unset")
	}
	if r.guessed {
		n.once("some requests have several model calls that could be the answer, and it is a guess which one is scored", last.Library,
			"set the attribute or metadata "+answerTag+" to true on the answer, or to false on the others")
	}
	if i := slices.IndexFunc(r.calls, func(c *part) bool { return c.Tokens == results.Tokens{} && c.Cost == nil && c.Failure == "" }); i >= 0 {
		lacks = append(lacks, "tokens")
		n.once("some model calls have no token counts, and so no cost", r.calls[i].Library,
			"stream with stream_options.include_usage; OpenLLMetry for JavaScript only estimates those of a stream, with enrichTokens")
	}
	return lacks
}
