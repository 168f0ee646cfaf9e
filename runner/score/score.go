// Package score is the one contract for anything that gives an output named
// scores: a rubric judge, a pattern, a metric.
package score

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
)

// A Scorer scores outputs. Runs call Score from many goroutines at once.
type Scorer struct {
	Name       string
	Dimensions []results.Dimension
	// Definition is all that decides the scores, apart from the models: a
	// prompt, a pattern, a version. Scores made under different definitions
	// are never compared.
	Definition string
	// Language is set where the Definition names a language for the reasons. See [Scorer.In].
	Language Language
	// Roles lists the role of each model call that scoring one output takes.
	Roles []string
	// Suite is set for a scorer that applies different checks to different episodes.
	Suite *Suite
	// Expected lists the fields that hold the right answer. No command or endpoint is sent them.
	Expected []string
	// Fields lists what the scorer needs every episode to have.
	Fields []string
	// Vet, if set, says why an episode cannot be scored whatever the output is.
	// Runs call it on every episode before they spend.
	Vet func(dataset.Episode) error
	// Context lists the fields that it shows a model, if an episode has them.
	Context []string
	// Locates says what its spans mark. A scorer that sets it must read no more of an episode than Fields and Context list.
	Locates Locates
	// Timed marks a scorer of [Input.Latency]. The output is then made afresh, never taken from the cache.
	Timed bool
	// Priced marks a scorer of [Input.Cost].
	Priced bool
	// ByReference marks a scorer that holds the output against the episode's reference answer.
	ByReference bool
	// Configurable marks a scorer whose type reads [Spec.Config].
	Configurable bool
	// RunsCode marks a scorer that runs a script. Files has the hash of the script's file, by name.
	RunsCode bool
	Files    map[string]string
	// PerItem scores each item of an output that is a JSON list on its own.
	PerItem bool
	// Pairwise, if set, makes the form of this scorer that --pairwise uses.
	Pairwise func() Scorer
	// Relative marks such a form. It gives the output's share of the win over
	// [Input.Rival], from 0 to 1, and the rival gets the rest.
	Relative bool
	// Score leaves out a dimension that does not apply to the output. An error
	// leaves the output unscored; it never counts as a low score or as a pass.
	Score func(ctx context.Context, in Input) ([]results.Score, error)
}

// An Input is what a scorer sees. It does not tell which arm made the output.
type Input struct {
	Episode dataset.Episode
	Output  string
	// Transcript holds the messages and tool calls that led to the output, for a conversation or an agent.
	Transcript []results.Message
	// Rival is the other arm's output, for a relative scorer.
	Rival string
	// RivalTranscript is to Rival as Transcript is to Output.
	RivalTranscript []results.Message
	// Cost, in US dollars, is what making the output cost, and nil when unknown.
	Cost *float64
	// Latency is how long making the output took.
	Latency time.Duration
	// Language is the one that a model is to give its reasons in.
	Language Language
	// Models makes the scorer's model calls.
	Models *Caller
}

// Measure returns a scorer of one dimension that needs no model. The function
// reports false where the measure does not apply.
func Measure(d results.Dimension, f func(Input) (value float64, ok bool)) Scorer {
	return Scorer{
		Name:       d.Name,
		Dimensions: []results.Dimension{d},
		Score: func(_ context.Context, in Input) ([]results.Score, error) {
			v, ok := f(in)
			if !ok {
				return nil, nil
			}
			return []results.Score{{Dimension: d.Name, Value: v}}, nil
		},
	}
}

// A Bound scorer has models for its roles, and so a fingerprint.
type Bound struct {
	Scorer
	Fingerprint string

	kinds  map[string]string
	former string
}

// Bind checks the scorer and fingerprints it with the models of its roles.
func (s Scorer) Bind(models map[string]providers.Model) (Bound, error) {
	if s.Name == "" || s.Score == nil || len(s.Dimensions) == 0 {
		return Bound{}, fmt.Errorf("scorer %q needs a Name, Dimensions and a Score function", s.Name)
	}
	var errs []error
	fingerprint := func(of Scorer) string {
		text, err := of.fingerprint(models)
		errs = append(errs, err)
		return text
	}
	b, whole := Bound{Scorer: s}, s
	if suite := s.Suite; suite != nil {
		b.kinds = map[string]string{"": fingerprint(Scorer{Definition: s.Definition})}
		for name, kind := range suite.Kinds {
			b.kinds[name] = fingerprint(kind)
		}
		whole = Scorer{Definition: fmt.Sprint(b.kinds), Roles: s.Roles}
		if suite.Former != "" {
			roles := slices.Concat(s.Roles, suite.Standby)
			slices.Sort(roles)
			b.former = fingerprint(Scorer{Definition: suite.Former, Roles: roles})
		}
	}
	b.Fingerprint = fingerprint(whole)
	if err := cmp.Or(errs...); err != nil {
		return Bound{}, fmt.Errorf("scorer %q: %w", s.Name, err)
	}
	return b, nil
}

func (s Scorer) fingerprint(models map[string]providers.Model) (string, error) {
	identity := struct {
		Definition string
		Dimensions []results.Dimension
		PerItem    bool
		Models     []results.Model
	}{Definition: s.Definition, Dimensions: slices.Clone(s.Dimensions), PerItem: s.PerItem}
	for i := range identity.Dimensions {
		identity.Dimensions[i].NonNegative = false // it decides no score
	}
	for _, role := range s.Roles {
		identity.Models = append(identity.Models, results.Model(models[role]))
	}
	text, err := json.Marshal(identity)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:6]), err
}

// Continuing returns the scorer with its former fingerprint, if an unfinished run has that one.
func (b Bound) Continuing(arm *results.Arm) Bound {
	if arm != nil && b.former != "" && slices.ContainsFunc(arm.Scorers, func(s results.Scorer) bool { return s.Fingerprint == b.former }) {
		b.Fingerprint = b.former
	}
	return b
}

// Describe returns the scorer as archives record it.
func (b Bound) Describe() results.Scorer {
	scripts := map[string]string{}
	for name, kind := range cmp.Or(b.Suite, &Suite{}).Kinds {
		if kind.Files[name] != "" {
			scripts[name] = kind.Name
		}
	}
	return results.Scorer{
		Name: b.Name, Fingerprint: b.Fingerprint, Kinds: b.kinds, Scripts: scripts, Former: b.former,
		Roles: b.Roles, Context: b.Context, Relative: b.Relative, Dimensions: b.Dimensions,
	}
}

// Apply scores one output. The scorer's errors and panics go into the record.
// in.Models must be fresh, since its calls become the scoring's.
func (b Bound) Apply(ctx context.Context, in Input) results.Scoring {
	score := b.checked
	if b.PerItem {
		score = b.eachItem
	}
	scores, err := score(ctx, in)
	s := results.Scoring{Scorer: b.Name, Fingerprint: b.Fingerprint, Scores: scores, Calls: in.Models.Calls()}
	if err != nil {
		s.Error = err.Error()
		in.Models.interrupt(err)
	}
	return s
}

// checked keeps a faulty scorer from crashing the run or scoring off its scale.
func (b Bound) checked(ctx context.Context, in Input) (scores []results.Score, err error) {
	defer func() {
		if p := recover(); p != nil {
			scores, err = nil, fmt.Errorf("panic: %v", p)
		}
	}()
	if scores, err = b.Score(ctx, in); err != nil && b.Suite == nil {
		return nil, err
	}
	for _, s := range scores {
		i := slices.IndexFunc(b.Dimensions, func(d results.Dimension) bool { return d.Name == s.Dimension })
		if i < 0 {
			return nil, errors.New("scored the undeclared dimension " + s.Dimension)
		}
		if !b.Dimensions[i].Holds(s.Value) {
			return nil, fmt.Errorf("%v is off the scale of %s", s.Value, s.Dimension)
		}
	}
	return scores, err
}
