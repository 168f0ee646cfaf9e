package results

import (
	"encoding/json"
	"iter"
	"time"

	"github.com/exp/exp/results/internal/jsonl"
)

// A Key identifies a trial within its run.
type Key struct {
	Episode string `json:"episode"`
	Arm     string `json:"arm"`
	// Repeat counts from 1.
	Repeat int `json:"repeat"`
}

// A Trial is one episode through one arm, once.
type Trial struct {
	Key
	// Groups holds the episode's values of the fields that the run is broken down by.
	Groups map[string]string `json:"groups,omitempty"`
	Output string            `json:"output,omitempty"`
	// Transcript holds the messages and tool calls that led to the output, for a conversation or an agent.
	Transcript []Message `json:"transcript,omitempty"`
	// Later holds the outputs of later stages that came with this one, by stage.
	Later map[string]string `json:"later,omitempty"`
	// Failure says why the arm, by its own fault, gave no output.
	Failure string `json:"failure,omitempty"`
	// Unfinished says what cut the trial short: an outage, the budget or a
	// signal. A later record with the same key replaces this one.
	Unfinished string `json:"unfinished,omitempty"`
	// Exempt lists the dimensions that do not apply to the episode, where a
	// failure or an error would otherwise count against them too.
	Exempt []string `json:"exempt,omitempty"`
	// Untested is [Unchecked] or [Skipped] for a trial that is part of no rate, comparison or gate.
	Untested Outcome `json:"untested,omitempty"`
	// Outage marks an unfinished trial whose own request a service failed, not one that was merely stopped.
	Outage bool `json:"outage,omitempty"`
	// Redone counts how often a finished trial was begun again: its failure came in a
	// streak that an outage may have caused, or its cached replies could not stand.
	Redone int `json:"redone,omitempty"`
	// Turn is its place among the arm's trials in the order that their treatments began, or 0. It is not stored.
	Turn int `json:"-"`
	// Redrawn marks a program's second try after a lone outage, which may as well have been its crash.
	Redrawn bool `json:"redrawn,omitempty"`
	// Program is set where a command or an endpoint made the output.
	Program *Program `json:"program,omitempty"`
	// Millis is the time that making the output took, without queueing.
	Millis float64 `json:"ms"`
	// Calls are those that made the output; each scoring has its own.
	Calls    []Call    `json:"calls,omitempty"`
	Scorings []Scoring `json:"scorings,omitempty"`

	// Time is when a trace's call began, or when an amendment was made.
	Time time.Time `json:"time,omitzero"`
	// Began is, in a monitor's amendment, the Time of its trace.
	Began time.Time `json:"began,omitzero"`
	// Inputs is a trace's arguments, as a JSON object.
	Inputs json.RawMessage `json:"inputs,omitempty"`
	// Guardrails lists, in order, each time that a guardrail did not simply pass a trace.
	Guardrails []Intervention `json:"guardrails,omitempty"`
	// Tags are what the application says of a trace, such as its prompt's version.
	Tags map[string]string `json:"tags,omitempty"`
	// Conversation is the id that the traces of one conversation share.
	Conversation string `json:"conversation,omitempty"`
	// Span is the W3C traceparent of the span that a trace was made from.
	Span string `json:"span,omitempty"`
	// Aliases are the OpenTelemetry ids by which a rating may name a trace: TRACEID, or TRACEID-SPANID.
	Aliases []string `json:"aliases,omitempty"`
	// Monitors names those that took a trace to score.
	Monitors []string `json:"monitors,omitempty"`
}

// A State is how far a trial has come.
type State int

// The states of a trial.
const (
	// Pending has neither an output nor a failure yet.
	Pending State = iota
	// Made has an output that is still to be scored.
	Made
	// Finished has been through its scorers.
	Finished
	// Failed gave no output, by its arm's own fault.
	Failed
)

// State tells how far the trial has come. An agent's output may be a transcript with no text.
func (t *Trial) State() State {
	hasOutput := t.Output != "" || len(t.Transcript) > 0 && t.Failure == "" // a failed conversation keeps its start
	switch {
	case t.Unfinished != "" && hasOutput:
		return Made
	case t.Unfinished != "":
		return Pending
	case t.Failure != "":
		return Failed
	case hasOutput:
		return Finished
	}
	return Pending
}

// HasOutput reports whether the arm has made its output, scored or not.
func (t *Trial) HasOutput() bool { return t.State() == Made || t.State() == Finished }

// A Message is one turn of a chat, in OpenAI's format.
type Message struct {
	Role       string          `json:"role"`
	Content    string          `json:"content"`
	ToolCalls  json.RawMessage `json:"tool_calls,omitempty"`
	ToolCallID string          `json:"tool_call_id,omitempty"`
	// Given marks a transcript's message that came from the episode, not from the arm.
	Given bool `json:"given,omitzero"`
	// Bare marks a program's reply that came with no transcript, so the steps behind it are not known.
	Bare bool `json:"bare,omitzero"`
	// Unread says why the message may stand for a tool call that the transcript does not show.
	Unread string `json:"unread,omitempty"`
}

// AllCalls visits the calls that made the output, then those of its scorings.
func (t *Trial) AllCalls() iter.Seq[Call] {
	return func(yield func(Call) bool) {
		calls := t.Calls
		for i := 0; ; i++ {
			for _, c := range calls {
				if !yield(c) {
					return
				}
			}
			if i == len(t.Scorings) {
				return
			}
			calls = t.Scorings[i].Calls
		}
	}
}

// HandOver notes the output of a later stage.
func (t *Trial) HandOver(stage, output string) {
	if t.Later == nil {
		t.Later = map[string]string{}
	}
	t.Later[stage] = output
}

// ProgramRole is the role of the call that stands for what a [Program] says that it spent.
const ProgramRole = "program"

// A Program is code outside exp, whose own cost is not known.
type Program struct {
	Dir string `json:"dir,omitempty"`
	// Files holds a hash of each file that its command line names, by its path from Dir.
	Files map[string]string `json:"files,omitempty"`
}

// A Scoring is what one scorer made of one output.
type Scoring struct {
	Scorer      string  `json:"scorer"`
	Fingerprint string  `json:"fingerprint"`
	Scores      []Score `json:"scores,omitempty"`
	// Error says why the output, or one of its items, is unscored.
	Error string `json:"error,omitempty"`
	Calls []Call `json:"calls,omitempty"`
}

// A Score is an output's value on one dimension.
type Score struct {
	Dimension string `json:"dimension"`
	// Item counts from 1 when the output is a list that is scored item by item.
	Item   int     `json:"item,omitempty"`
	Value  float64 `json:"value"`
	Quote  string  `json:"quote,omitempty"`
	Reason string  `json:"reason,omitempty"`
	// Position is 1 where a pairwise judge chose otherwise with the outputs
	// swapped, and the weighted share of such choices in a roll-up.
	Position float64 `json:"position,omitempty"`
	// QuoteNotFound marks a quotation that is not in the output.
	QuoteNotFound bool `json:"quote_not_found,omitempty"`
	// Spans are the parts of the output that a check found, in order and apart.
	Spans []Span `json:"spans,omitempty"`
	// InTranscript takes their place where the check read the replies of a conversation.
	InTranscript []MessageSpan `json:"transcript_spans,omitempty"`
}

// A MessageSpan is a part of the text of a transcript's message. Message counts from 0.
type MessageSpan struct {
	Message int `json:"message"`
	Span
}

// MoveSpans makes the score's spans those of a message.
func (s *Score) MoveSpans(message int) {
	for _, span := range s.Spans {
		s.InTranscript = append(s.InTranscript, MessageSpan{message, span})
	}
	s.Spans = nil
}

// A Span is the bytes output[Start:End].
type Span struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// A Call is one answer from a model.
type Call struct {
	Role string `json:"role"`
	// Step names the prompt, for a call that made the output.
	Step   string `json:"step,omitempty"`
	Model  string `json:"model"`
	Served string `json:"served,omitempty"`
	// Request is a hash of all that was sent.
	Request  string          `json:"request"`
	Settings json.RawMessage `json:"settings,omitempty"`
	// System, History and Prompt are a step's messages, in that order. A scorer's follow from the manifest and the output.
	System  string    `json:"system,omitempty"`
	History []Message `json:"history,omitempty"`
	Prompt  string    `json:"prompt,omitempty"`
	// PromptParts stands for a large Prompt in the journal's file. Reading a trial joins them.
	PromptParts []jsonl.Part `json:"prompt_parts,omitempty"`
	// Reply is left out where the trial's output or scores already hold it.
	Reply    string `json:"reply,omitempty"`
	Rejected string `json:"rejected,omitempty"`
	Tokens   Tokens `json:"tokens"`
	// Cost is in US dollars, and nil when unknown.
	Cost *float64 `json:"cost_usd"`
	// Tier is "flex" if that tier served the call.
	Tier  string `json:"tier,omitempty"`
	Saved Saved  `json:"saved,omitzero"`
	// Estimate is the likely cost of a call that gave no token counts.
	Estimate float64 `json:"estimate_usd,omitempty"`
	Millis   float64 `json:"ms"`
	// CutOff marks a reply that ran into the limit on output tokens, and was taken as far as it went.
	CutOff bool `json:"cut_off,omitzero"`
	// Cached marks a call that an earlier run paid for.
	Cached bool `json:"cached,omitempty"`
	// PaidBy is that run's token, and PaidAt when the reply came.
	PaidBy string    `json:"paid_by,omitempty"`
	PaidAt time.Time `json:"paid_at,omitzero"`
	// Lost marks a try that may be on the bill, but is no part of the arm's or the
	// scorer's work: its connection dropped, say, or the budget's limit cut it.
	Lost bool `json:"lost,omitempty"`
	// CutAt is that limit in output tokens, if it did.
	CutAt int `json:"cut_at,omitempty"`
	// Redrawn marks a reply that took the place of a longer one, which the budget's limit cut.
	Redrawn bool `json:"redrawn,omitempty"`
}

// DropText leaves only the call's figures.
func (c *Call) DropText() {
	c.System, c.History, c.Prompt, c.PromptParts, c.Reply = "", nil, "", nil, ""
}

// Tokens counts usage in kinds that never overlap.
type Tokens struct {
	Input       int `json:"input"`
	CachedInput int `json:"cached_input,omitempty"`
	CacheWrite  int `json:"cache_write,omitempty"`
	Output      int `json:"output"`
	Reasoning   int `json:"reasoning,omitempty"`
}

// In is all input tokens.
func (t Tokens) In() int { return t.Input + t.CachedInput + t.CacheWrite }

// Out is all output tokens, hidden reasoning included.
func (t Tokens) Out() int { return t.Output + t.Reasoning }
