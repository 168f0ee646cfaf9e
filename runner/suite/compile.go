package suite

import (
	"maps"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/checks"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// A checklist is a suite's cases with their checks ready to apply.
type checklist struct {
	episodes   []dataset.Episode
	cases      map[string]testCase
	dimensions []results.Dimension
	roles      map[string]bool
	// pricedAt and timedAt are the places of a check of cost and of a check of latency, if there are any.
	pricedAt, timedAt string
	definition        string
	kinds             map[string]score.Scorer
	// hasOwnScorer means that some case has a check of a type that the user wrote.
	hasOwnScorer bool

	problems *golden.Problems
	firstUse map[string]string // by dimension
	// built lets the cases that ask for the same check share it.
	built map[golden.Recipe]part
	// forms are by a recipe without its value.
	forms map[golden.Recipe]*form
}

func compile(suite *golden.Suite, problems *golden.Problems) *checklist {
	l := &checklist{
		cases: make(map[string]testCase, len(suite.Cases)), roles: map[string]bool{},
		dimensions: []results.Dimension{{Name: results.Overall, Scale: results.PassFail}},
		problems:   problems, firstUse: map[string]string{}, kinds: map[string]score.Scorer{},
		built: map[golden.Recipe]part{}, forms: map[golden.Recipe]*form{},
	}
	common, commonOK := l.parts(suite.Checks)
	l.definition, l.hasOwnScorer = definition(suite, common), false
	for i := range suite.Cases {
		c := &suite.Cases[i]
		own, ok := l.parts(c.Checks)
		tc := testCase{slices.Concat(common, own), c.Threshold}
		e, err := episode(c)
		switch {
		case !ok || !commonOK || c.Unchecked && err == nil:
		case err != nil:
			problems.Add(c.Source, "%v", err)
		case len(tc.parts) == 0:
			problems.Add(c.Source, "the case has no check, so it could never fail")
		case !slices.ContainsFunc(tc.parts, part.decides):
			problems.Add(c.Source, "the case's checks only measure, so it could never fail; give one a threshold")
		default:
			l.vet(tc, e)
		}
		l.episodes, l.cases[c.ID] = append(l.episodes, e), tc
		if !slices.ContainsFunc(c.Checks, dependsOnTarget) {
			c.Checks = nil // they are most of a large suite's memory
		}
	}
	return l
}

func (p part) decides() bool {
	_, ok := score.Deciding(p.Dimensions)
	return ok
}

func (l *checklist) vet(tc testCase, e dataset.Episode) {
	for _, p := range tc.parts {
		var err error
		if p.Vet != nil {
			err = p.Vet(e)
		}
		for _, field := range p.Fields {
			if err == nil {
				_, err = e.Text(field)
			}
		}
		if err != nil {
			l.problems.Add(e.Source, "%s: %s", p.Name, strings.TrimPrefix(err.Error(), e.Source+": "))
		}
	}
}

// parts reports whether all of the checks could be built.
func (l *checklist) parts(list []golden.Check) (parts []part, ok bool) {
	for _, c := range list {
		if c.Type == "" && c.Line == 0 { // its reader has said what is wrong
			continue
		}
		c.Line = 0 // Source has it
		if p, known := l.built[c.Recipe()]; known {
			parts = append(parts, p)
			continue
		}
		scorer, err := c.Build()
		if err != nil {
			l.problems.Add(c.Source, "%v", err)
			continue
		}
		dimensions := scorer.Dimensions
		if c.Metric != "" {
			dimensions = []results.Dimension{{Name: c.Metric, Scale: results.PassFail}}
		}
		for _, d := range dimensions {
			l.declare(d, c.Source)
		}
		for _, role := range scorer.Roles {
			l.roles[role] = true
		}
		if scorer.Priced {
			l.pricedAt = c.Source
		}
		if scorer.Timed {
			l.timedAt = c.Source
		}
		l.noteKind(c, scorer)
		if c.Turn > 0 && (scorer.Priced || scorer.Timed) {
			l.problems.Add(c.Source, "%s is measured for a whole case, not for a turn", c.Type)
		}
		parts = append(parts, l.keep(c, scorer))
	}
	return parts, len(parts) == len(list)
}

func (l *checklist) declare(d results.Dimension, source string) {
	const most = 500
	switch i := slices.IndexFunc(l.dimensions, func(other results.Dimension) bool { return other.Name == d.Name }); {
	case i == 0:
		l.problems.Add(source, "a check cannot be named %s", d.Name)
	case i < 0 && len(l.dimensions) > most:
		l.problems.Add(source, "the checks have more than %d names; let cases share them", most)
	case i < 0:
		l.dimensions, l.firstUse[d.Name] = append(l.dimensions, d), source
	case l.dimensions[i] != d:
		l.problems.Add(source, "the check at %s is named %s too, and has another scale or direction; rename one", l.firstUse[d.Name], d.Name)
	}
}

// scorer applies to each episode the checks of its case.
func (l *checklist) scorer(graders map[string]providers.Model) score.Scorer {
	suite := &score.Suite{
		Parts: l.scorersOf, Exempt: l.exempt, Models: graders, Kinds: l.kinds,
		Standby: slices.DeleteFunc([]string{judge.Role, checks.EmbeddingRole}, func(role string) bool { return l.roles[role] }),
	}
	if !l.hasOwnScorer {
		suite.Former = formerDefinition(l.definition)
	}
	return score.Scorer{
		Name: "checks", Dimensions: l.dimensions, Definition: l.definition, Context: []string{"input"},
		Roles: slices.Sorted(maps.Keys(l.roles)), Suite: suite, Score: l.score,
	}
}

// scorersOf describes an episode's checks. Only [checklist.score] applies them.
func (l *checklist) scorersOf(e dataset.Episode) (scorers []score.Scorer) {
	for _, p := range l.cases[e.ID].parts {
		if len(p.Roles) > 0 { // a forecast reads its value, in the definition
			scorers = append(scorers, p.bound().Scorer)
		} else {
			scorers = append(scorers, p.Scorer)
		}
	}
	return scorers
}
