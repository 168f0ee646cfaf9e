// Package providers makes model calls. There is one contract, [Client]; a
// [Pool] implements it for every service, with retries, limits, the cache and
// the budget written once around them all.
package providers

import (
	"context"
	"encoding/json"
	"time"
)

// A Client answers requests. It is safe for concurrent use.
type Client interface {
	// Call returns an [*Error] or the context's error. The reply lists what
	// was paid for even when the error is not nil.
	Call(ctx context.Context, req Request) (Reply, error)
}

// A Request is a chat or, when Embed is set, a batch of texts to embed.
type Request struct {
	Model    Model
	Messages []Message
	// System and Prompt are short for a system message before those, and a user message after them.
	System, Prompt string
	// Schema asks for a JSON object, as strictly as the service allows.
	Schema json.RawMessage
	Embed  []string
	// Tools is an array of the functions that the model may call, in the form
	// of OpenAI's chat API or in the flat one of its Responses API.
	Tools json.RawMessage
	// Body holds further members of the request's body, such as top_p or tool_choice.
	Body map[string]json.RawMessage
	// Responses asks for OpenAI's Responses API, even where the model has no need of it.
	Responses bool

	// Common is the prefix that all requests of its step have, such as a rubric. Shared is a longer
	// one that those for one episode have. Continues says that a later request goes on from this chat.
	Common, Shared Prefix
	Continues      bool
	// Timed marks a request whose latency is scored. It gets no cheaper tier and no cached prefix.
	Timed bool
	// FormerPrompt, if set, gives the Prompt as an earlier release wrote it. A cached reply to that will do.
	FormerPrompt func() string

	// Draw tells apart requests that are alike but must be answered
	// independently. It is part of the cache key and is never sent.
	Draw string
	// Step names what the request is for. Replies to one step are of like length.
	Step string
	// Reuse narrows what the cache may answer with.
	Reuse Reuse
	// KeepFailure replays a bad reply from the cache like any other. Without it,
	// each rerun would draw again until no failure is left.
	KeepFailure bool
	// Accept vets a complete reply that calls no tool.
	Accept func(text string) error
	// AskAgain allows one more try after a bad reply.
	AskAgain bool
	// TakeCutOff takes the text of a reply that ran into the limit on output tokens. It goes with KeepFailure.
	TakeCutOff bool

	// unmarked leaves prompt caching to the service, to see if that is what it refused.
	unmarked bool
	// cuts are the replies to it that the budget's limit cut before this run was resumed.
	cuts []Call
}

// Chat returns all the messages that the request sends.
func (r Request) Chat() []Message {
	chat := make([]Message, 0, len(r.Messages)+2)
	if r.System != "" {
		chat = append(chat, Message{Role: "system", Content: r.System})
	}
	chat = append(chat, r.Messages...)
	if r.Prompt != "" || len(r.Messages) == 0 {
		chat = append(chat, Message{Role: "user", Content: r.Prompt})
	}
	return chat
}

// A Message is one turn of a chat.
type Message struct {
	Role    string `json:"role"` // "system", "user", "assistant" or "tool"
	Content string `json:"content"`
	// ToolCalls is an assistant's array of calls, in the form of OpenAI's chat API.
	ToolCalls json.RawMessage `json:"tool_calls,omitempty"`
	// ToolCallID names the call that a tool's message answers.
	ToolCallID string `json:"tool_call_id,omitempty"`
	// Native is what a service wants back with an assistant's turn. Only this package reads it.
	Native json.RawMessage `json:"native,omitempty"`
}

// A Reply is the accepted answer and the calls that it took.
type Reply struct {
	// Text has no reasoning in it and, for a request with a Schema, no fence.
	Text string
	// ToolCalls is as in [Message]. With it, Text may be empty.
	ToolCalls json.RawMessage
	Vectors   [][]float32
	Calls     []Call

	native json.RawMessage
}

// Message returns the reply as the assistant's turn of a chat that goes on.
func (r Reply) Message() Message {
	return Message{Role: "assistant", Content: r.Text, ToolCalls: r.ToolCalls, Native: r.native}
}

// A Call is one answer from a service, accepted or not.
type Call struct {
	// Served is the model that the service says it used.
	Served string `json:"served,omitempty"`
	// Request is a short hash of all that was sent, without the draw.
	Request string `json:"request"`
	// Settings holds the parameters as sent, without the messages or schema.
	Settings json.RawMessage `json:"settings,omitempty"`
	Tokens   Tokens          `json:"tokens"`
	// Cost is in US dollars, and nil when the price or the usage is unknown.
	Cost *float64 `json:"cost,omitempty"`
	// Tier is "flex" if that tier served the call.
	Tier  string `json:"tier,omitempty"`
	Saved Saved  `json:"saved,omitzero"`
	// Estimate is the likely cost of a call that gave no usage.
	Estimate float64 `json:"estimate,omitempty"`
	// Latency is the service's time, without queueing or waits between tries.
	Latency time.Duration `json:"latency"`
	// Cached reports that another run paid for this call. The other fields
	// keep their original values.
	Cached bool `json:"cached,omitempty"`
	// Payer and Time tell which run that was, and when.
	Payer string    `json:"-"`
	Time  time.Time `json:"-"`
	// Lost marks a try that is no part of the answer, by no fault of the request:
	// its connection dropped, say, or the budget's limit cut it.
	Lost bool `json:"-"`
	// CutAt is that limit, if it did.
	CutAt int `json:"cut_at,omitempty"`
	// Redrawn marks a reply that took the place of a longer one, which the budget's limit cut.
	Redrawn bool `json:"redrawn,omitempty"`
	// CutOff marks a reply that [Request.TakeCutOff] let pass.
	CutOff bool `json:"-"`
	// Rejected says why the answer was not accepted, and Text is then what it said.
	Rejected string `json:"rejected,omitempty"`
	Text     string `json:"text,omitempty"`
}

// Saved is what a call cost less than its list price, in US dollars. For a cache write, Caching is negative.
type Saved struct {
	Caching float64 `json:"prompt_caching_usd,omitempty"`
	Tier    float64 `json:"tier_usd,omitempty"`
}

// Tokens counts usage in kinds that never overlap.
type Tokens struct {
	Input       int `json:"input"`
	CachedInput int `json:"cached_input,omitempty"`
	CacheWrite  int `json:"cache_write,omitempty"`
	Output      int `json:"output"`
	Reasoning   int `json:"reasoning,omitempty"`
}

// An Error is a failed call. Its message holds no secret.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

// Kind says whose fault a failure is, and so what a caller should do next.
type Kind int

const (
	// BadReply is an answer that was empty, cut off, refused or not accepted.
	BadReply Kind = iota + 1
	// BadRequest is a request that the service will never take, such as one too long.
	BadRequest
	// Outage is a passing fault that outlasted the retries. Other calls may work.
	Outage
	// Halted means that no call will work until someone acts: a bad key, an
	// unknown model, no credit, or a service that is down.
	Halted
	// OverBudget is a request that the budget has no room for.
	OverBudget
	// Refused is a request that the service turned down for what it or its reply said, while it took others.
	Refused
	// Uncached is a request that only the cache may answer, and that it cannot.
	Uncached
)

// Interrupts reports whether the failure is no fault of the request, which is then still to be answered.
func (k Kind) Interrupts() bool {
	return k == Outage || k == Halted || k == OverBudget || k == Uncached
}
