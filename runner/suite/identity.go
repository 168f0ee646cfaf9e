package suite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/exp/exp/runner/checks"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// version is part of the fingerprint. Raise it when checks would add up to another result.
const version = "1"

// definition covers what bears on every case.
func definition(suite *golden.Suite, common []part) string {
	lines := []string{"suite", version, suite.Shared}
	for _, p := range common {
		lines = append(lines, p.Name, p.Definition)
	}
	return strings.Join(lines, "\n")
}

// noteKind records how a check scores. Its arguments are kept with its case.
func (l *checklist) noteKind(c golden.Check, s score.Scorer) {
	for _, inner := range c.Uses {
		l.noteKind(inner, *inner.Scorer)
	}
	if c.Uses != nil {
		return
	}
	for file, hash := range s.Files {
		l.kinds[file] = score.Scorer{Name: cmp.Or(s.Name, c.Type), Definition: hash, Files: s.Files}
	}
	name := strings.TrimPrefix(fold(c.Type), "not_")
	method, builtIn := checks.Method(name)
	if !builtIn {
		// There is no telling a user's own scorer from its arguments, so each use is a kind.
		l.kinds[string(describe([]golden.Check{c}))] = s
		l.hasOwnScorer = true
		return
	}
	roles := slices.Concat(l.kinds[name].Roles, s.Roles)
	slices.Sort(roles)
	l.kinds[name] = score.Scorer{Definition: method, Roles: slices.Compact(roles)}
}

// formerDefinition is what stood for a suite's checks in archives that list no kinds:
// all the built-in prompts, used or not. It says nothing of a case's own scorer.
func formerDefinition(definition string) string {
	for name := range strings.FieldsSeq(`llm_rubric topic_coverage matches_reference refusal hallucination toxicity pii_judge
		ragas_context_precision ragas_context_recall faithfulness`) {
		method, _ := checks.Method(name)
		definition += "\n" + method
	}
	return definition
}
