package suite

import (
	"context"
	"reflect"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/checks"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// A part is one check of a case.
type part struct {
	*form
	// value, if set, takes the place of the form's. A built check takes a kilobyte or
	// more, so those of a large suite are built again when they are applied.
	value score.Value
}

// A form is a built check. It also describes the checks that differ from it only in their value.
type form struct {
	score.Bound
	check golden.Check
}

// mostBuilt is how many different checks a suite keeps built, beside those that cannot be built again.
const mostBuilt = 1000

// keep makes a part of a check and its scorer.
func (l *checklist) keep(c golden.Check, s score.Scorer) part {
	p := part{form: &form{score.Bound{Scorer: atTurn(c.Turn, s)}, c}}
	if s.Priced || s.Timed { // whose places matter
		return p
	}
	_, builtIn := checks.Method(strings.TrimPrefix(fold(c.Type), "not_"))
	if len(l.built) < mostBuilt || !builtIn || c.Scorer != nil || s.RunsCode || c.Value == "" {
		l.built[c.Recipe()] = p
		return p
	}
	value := score.Value(strings.Clone(string(c.Value))) // it may point into its record
	c.Value = ""
	like := l.forms[c.Recipe()]
	if like != nil && reflect.DeepEqual(outline(like.Scorer), outline(s)) {
		return part{like, value}
	}
	l.forms[c.Recipe()] = p.form
	return p
}

// outline leaves out what a check's value is sure to change.
func outline(s score.Scorer) score.Scorer {
	s.Definition, s.Score = "", nil
	return s
}

// bound returns the part's own scorer.
func (p part) bound() score.Bound {
	if p.value == "" {
		return p.Bound
	}
	c := p.check
	c.Value = p.value
	s, err := c.Build()
	if err != nil {
		s = p.Scorer
		s.Score = func(context.Context, score.Input) ([]results.Score, error) { return nil, err }
	}
	return score.Bound{Scorer: atTurn(c.Turn, s)}
}
