package online

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/score"
)

// The two sides of a call.
const (
	Input  = "input"
	Output = "output"
)

// Pass is the action of a [Verdict] that no guardrail had a part in.
const Pass results.Action = "pass"

const (
	mostRetries = 5
	// mostOverdue bounds the goroutines of a scorer that ignores its context.
	mostOverdue = 256
)

var actions = []results.Action{Pass, results.Flag, results.Mask, results.Regenerate, results.Template, results.Block}

type guardrail struct {
	scope
	on       string
	action   results.Action
	retries  int
	template string
	failOpen bool
	keep     bool
	// unescaped marks a check that reads JSON as a [mask.View].
	unescaped bool
	// textOnly marks a check that reads nothing of the call's arguments.
	textOnly bool

	// checked holds the judge's latest scores, by a hash of all that it was shown.
	checked         recent[[sha256.Size]byte, []results.Score]
	overdue, errors atomic.Int64
	took            map[results.Action]*atomic.Int64
}

func (s *Service) newGuardrail(c config.Guardrail, budget *dailyBudget) (*guardrail, error) {
	word := func(text, otherwise string) string {
		return cmp.Or(strings.ToLower(strings.TrimSpace(text)), otherwise)
	}
	c.On, c.OnError, c.Action = word(c.On, Output), word(c.OnError, "block"), results.Action(word(string(c.Action), "block"))
	if c.Action == Pass {
		c.Action = results.Flag
	}
	scorer, err := scorerOf(c.Scope)
	if err = cmp.Or(err, vetGuardrail(c)); err != nil {
		return nil, err
	}
	if _, decides := score.Deciding(scorer.Dimensions); !decides {
		return nil, errors.New("its check only measures; give it a threshold")
	}
	g := &guardrail{
		on: c.On, action: c.Action, retries: cmp.Or(c.Retries, 1), template: c.Template, keep: c.Keep,
		failOpen: c.OnError == "pass" || c.Action == results.Flag, took: map[results.Action]*atomic.Int64{},
	}
	for _, a := range actions {
		g.took[a] = new(atomic.Int64)
	}
	switch {
	case c.Action == results.Mask && scorer.Locates == score.Matches:
		return nil, fmt.Errorf("%s passes text that has a match; to mask matches, write not-%[1]s", cmp.Or(c.Check.Type, scorer.Name))
	case c.Action == results.Mask && scorer.Locates == score.Nothing:
		return nil, fmt.Errorf("%s does not say where a fault is, so it cannot mask", cmp.Or(c.Check.Type, scorer.Name))
	}
	findsFaults := scorer.Locates == score.Faults || scorer.Locates == score.PersonalData
	g.textOnly = (findsFaults || scorer.Locates == score.Matches) && len(scorer.Fields)+len(scorer.Context) == 0
	g.unescaped = c.Action == results.Mask || findsFaults && len(scorer.Context) == 0
	if g.scope, err = s.bind(c.Scope, scorer, budget, 10*time.Second); err != nil {
		return nil, err
	}
	for _, m := range g.models {
		if usd, known := s.prices.Cost(m, providers.Tokens{Input: 1, Output: 1}); (usd > 0 || !known) && s.options.Config.DailyCost.Guardrails == nil {
			return nil, fmt.Errorf("it pays %s for every call; set a cap at which it blocks, or .inf for none:\n  max_daily_cost: {guardrails: 20}", m)
		}
	}
	return g, nil
}

func vetGuardrail(c config.Guardrail) error {
	regenerates := c.Action == results.Regenerate
	switch {
	case !slices.Contains([]string{Input, Output, "both"}, c.On):
		return fmt.Errorf("on is input, output or both, not %q", c.On)
	case !slices.Contains(actions, c.Action):
		return fmt.Errorf("the action is flag, block, mask, regenerate or template, not %q", c.Action)
	case c.OnError != "block" && c.OnError != "pass":
		return fmt.Errorf("on_error is block or pass, not %q", c.OnError)
	case regenerates && c.On != Output:
		return errors.New("only an output can be regenerated")
	case c.Retries != 0 && !regenerates, c.Retries < 0, c.Retries > mostRetries:
		return fmt.Errorf("retries goes with the action regenerate, and runs from 1 to %d", mostRetries)
	case !regenerates && (c.Action == results.Template) != (c.Template != ""):
		return errors.New("the action template and the key template go together")
	case c.Keep && c.Action == results.Mask:
		return errors.New("what is masked is never kept")
	}
	return nil
}

func (g *guardrail) asksJudge() bool { return len(g.Roles) > 0 }

// locates reports whether the check may say where a fault is.
func (g *guardrail) locates() bool { return g.Locates != score.Nothing && g.Locates != score.Matches }

// private reports whether a text is unfit to store or send until this guardrail has read it.
func (g *guardrail) private() bool {
	return g.action == results.Mask || g.Locates == score.PersonalData
}

// order runs a judge after the guardrails that find what it must not read.
func (g *guardrail) order() int {
	switch {
	case !g.asksJudge() || g.action == results.Mask:
		return 0
	case g.private():
		return 1
	}
	return 2
}

// applies is true for any operation when none is named, which is the safer mistake.
func (g *guardrail) applies(operation, side string) bool {
	return (g.on == side || g.on == "both") && (operation == "" || g.covers(operation))
}

// scoreOnce does not pay the judge again for a submitted text that it has just checked.
func (g *guardrail) scoreOnce(ctx context.Context, in score.Input, inputs []byte, p *passage) results.Scoring {
	if !g.asksJudge() || !g.locates() {
		return g.score(ctx, in)
	}
	if g.textOnly {
		inputs = nil
	}
	question := sha256.Sum256(fmt.Appendf(nil, "%q%s", inputs, in.Output))
	g.checked.Lock()
	scores, _ := g.checked.get(question)
	g.checked.Unlock()
	if scores != nil && p.past {
		return results.Scoring{Scorer: g.Name, Fingerprint: g.Fingerprint, Scores: scores}
	}
	s := g.scoreOrStall(ctx, in)
	if s.Error == "" && (p.unstored || p.past) {
		g.checked.Lock()
		g.checked.put(question, s.Scores, 4096)
		g.checked.Unlock()
	}
	return s
}

// score keeps the time limit even if the scorer does not.
func (g *guardrail) score(ctx context.Context, in score.Input) results.Scoring {
	unscored := results.Scoring{Scorer: g.Name, Fingerprint: g.Fingerprint, Error: "earlier checks have still not ended"}
	if g.overdue.Load() >= mostOverdue {
		return unscored
	}
	ctx, cancel := context.WithTimeoutCause(ctx, g.timeout, errTimeLimit)
	defer cancel()
	done := make(chan results.Scoring, 1)
	go func() { done <- g.Apply(ctx, in) }()
	select {
	case s := <-done:
		if s.Error != "" && ctx.Err() != nil {
			s.Error = context.Cause(ctx).Error()
		} else if s.Error != "" && g.asksJudge() && in.Models.Interrupted() == nil && !g.keep {
			s.Error = unusable // a refusal or a complaint may repeat the text
		}
		return s
	case <-ctx.Done():
		g.overdue.Add(1)
		go func() {
			<-done
			g.overdue.Add(-1)
		}()
		unscored.Error, unscored.Calls = context.Cause(ctx).Error(), in.Models.Calls()
		return unscored
	}
}

// awaitOverdue waits for the checks that were cut off, until the context ends.
func (g *guardrail) awaitOverdue(ctx context.Context) {
	for g.overdue.Load() > 0 && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
}

const unusable = "the judge gave no usable answer"

var errTimeLimit = errors.New("the check passed its time limit")

// refusal is the action on a failed check that masking does not mend.
func (g *guardrail) refusal(p *passage) results.Action {
	switch {
	case p.past && g.action != results.Mask:
		return results.Flag
	case g.action != results.Regenerate || p.attempt < g.retries:
		return g.action
	case g.template != "":
		return results.Template
	}
	return results.Block
}
