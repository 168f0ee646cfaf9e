package online

import (
	"cmp"
	"context"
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
	// unescaped marks a check that reads JSON as a [mask.View], and bare one that needs no episode.
	unescaped, bare bool

	overdue, errors atomic.Int64
	took            map[results.Action]*atomic.Int64
}

func (s *Service) newGuardrail(c config.Guardrail, p *purse) (*guardrail, error) {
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
	kind, negated := strings.CutPrefix(strings.ReplaceAll(word(c.Check.Type, ""), "-", "_"), "not_")
	seeks := slices.Contains([]string{"regex", "starts_with"}, kind) || strings.HasPrefix(strings.TrimPrefix(kind, "i"), "contains")
	if c.Action == results.Mask && seeks && !negated {
		return nil, fmt.Errorf("%s passes text that has a match; to mask matches, write not-%[1]s", c.Check.Type)
	}
	g.bare = (seeks || kind == "pii") && c.Check.Field == ""
	g.unescaped = c.Action == results.Mask || seeks && negated || slices.Contains([]string{"pii", "pii_judge", "toxicity"}, kind)
	if g.scope, err = s.bind(c.Scope, scorer, p, 10*time.Second); err != nil {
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
	case c.Action == results.Mask && c.Check.Type != "" && !givesSpans(c.Check.Type):
		return fmt.Errorf("%s does not say where a fault is, so it cannot mask", c.Check.Type)
	}
	return nil
}

// givesSpans trusts a type that the program registered: it blocks if it gives none.
func givesSpans(kind string) bool {
	kind = strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(kind), "-", "_"), "not_")
	return !slices.Contains(strings.Fields(`equals is_json cost latency context_precision context_recall similar llm_rubric topic_coverage
		matches_reference refusal ragas_context_precision ragas_context_recall faithfulness`), kind)
}

func (g *guardrail) turn() int {
	if len(g.Roles) > 0 && g.action != results.Mask {
		return 1
	}
	return 0
}

// applies errs on the side of checking when no operation is named.
func (g *guardrail) applies(operation, side string) bool {
	return (g.on == side || g.on == "both") && (operation == "" || g.covers(operation))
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
		} else if s.Error != "" && len(g.Roles) > 0 && in.Models.Interrupted() == nil && !g.keep {
			s.Error = "the judge gave no usable answer" // a refusal or a complaint may repeat the text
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

var errTimeLimit = errors.New("the check passed its time limit")

// refusal is the action on a failed check that masking does not mend.
func (g *guardrail) refusal(attempt int) results.Action {
	switch {
	case g.action != results.Regenerate || attempt < g.retries:
		return g.action
	case g.template != "":
		return results.Template
	}
	return results.Block
}
