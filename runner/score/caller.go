package score

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
)

// A Caller makes model calls by role for one treatment or one scoring, and
// records them. It is safe for concurrent use.
type Caller struct {
	Client providers.Client
	Models map[string]providers.Model
	// Draw sets these calls apart in the cache from like calls of other trials.
	Draw string

	recast atomic.Pointer[[2]string]
	// items is the length of a list whose items are being scored one by one.
	items       atomic.Int64
	mu          sync.Mutex
	asked       map[uint64]int // by a hash of the question
	calls       []results.Call
	interrupted error
}

// Call sends the request to the role's model.
func (c *Caller) Call(ctx context.Context, role string, req providers.Request) (providers.Reply, error) {
	return c.Step(ctx, "", role, req)
}

// Step is Call for a named step of a treatment, whose prompt and reply are recorded too.
func (c *Caller) Step(ctx context.Context, step, role string, req providers.Request) (providers.Reply, error) {
	role = c.cast(role)
	model, ok := c.Models[role]
	if !ok {
		return providers.Reply{}, fmt.Errorf("role %q is not declared", role)
	}
	req.Model, req.Step, req.KeepFailure = model, StepKey(role, step), step != ""
	if items := int(c.items.Load()); items > 0 {
		req.Common.Calls, req.Shared.Calls = items*req.Common.Calls, items*req.Shared.Calls
	}
	chat := req.Chat()
	req.Draw = fmt.Sprintf("%s/%d", c.Draw, c.count(role, chat, req.Embed))
	reply, err := c.Client.Call(ctx, req)
	c.interrupt(err)

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, call := range reply.Calls {
		record := results.Call{
			Role: role, Step: step, Model: model.String(), Served: call.Served,
			Request: call.Request, Settings: call.Settings, Reply: call.Text, Rejected: call.Rejected,
			Tokens: results.Tokens(call.Tokens), Cost: call.Cost, Estimate: call.Estimate, Tier: call.Tier, Saved: results.Saved(call.Saved),
			Millis: Millis(call.Latency), Cached: call.Cached, PaidBy: call.Payer, PaidAt: call.Time, Lost: call.Lost, CutAt: call.CutAt, Redrawn: call.Redrawn, CutOff: call.CutOff,
		}
		if step != "" && !call.Lost {
			recordChat(&record, chat)
			if call.Rejected == "" {
				record.Reply = reply.Text
			}
		}
		c.calls = append(c.calls, record)
	}
	return reply, err
}

// interrupt notes an error that is no fault of the caller's.
func (c *Caller) interrupt(err error) {
	if c == nil || !isInterruption(err) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interrupted = cmp.Or(c.interrupted, err)
}

// StepKey names the calls of a step or, without one, the calls that a role makes to score.
func StepKey(role, step string) string { return role + "/" + step }

func recordChat(record *results.Call, chat []providers.Message) {
	for i, m := range chat {
		switch {
		case i == 0 && m.Role == "system":
			record.System = m.Content
		case i == len(chat)-1 && m.Role == "user":
			record.Prompt = m.Content
		default:
			record.History = append(record.History, results.Message{Role: m.Role, Content: m.Content, ToolCalls: m.ToolCalls, ToolCallID: m.ToolCallID})
		}
	}
}

var questionSeed = maphash.MakeSeed()

// count numbers the times a question is asked, so that asking twice draws twice.
func (c *Caller) count(role string, chat []providers.Message, embed []string) int {
	var hash maphash.Hash
	hash.SetSeed(questionSeed)
	maphash.WriteComparable(&hash, role)
	for _, m := range chat {
		maphash.WriteComparable(&hash, [...]string{m.Role, m.Content, string(m.ToolCalls), m.ToolCallID})
	}
	for _, text := range embed {
		maphash.WriteComparable(&hash, text)
	}
	q := hash.Sum64()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.asked == nil {
		c.asked = map[uint64]int{}
	}
	c.asked[q]++
	return c.asked[q]
}

// Calls returns the record of the calls so far.
func (c *Caller) Calls() []results.Call {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.calls)
}

// Interrupted returns the first failure that was no fault of the caller's,
// such as an outage. It does so even if the caller swallowed the error.
func (c *Caller) Interrupted() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.interrupted
}

func isInterruption(err error) bool {
	e, ok := errors.AsType[*providers.Error](err)
	return ok && e.Kind.Interrupts()
}

// Millis converts a duration to the unit of records.
func Millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
