// Package suite runs golden cases on the engine. A case is an episode that
// carries its own checks, and a target is an arm.
package suite

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/suite/internal/golden"
)

func init() { runner.RegisterKind(results.Suite, plan) }

// Options completes o for a run of the suite, which is named after its file.
func Options(o runner.Options, r runner.Suite) runner.Options {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' {
			return r
		}
		return '-'
	}, strings.TrimSuffix(filepath.Base(r.File), filepath.Ext(r.File)))
	o.Kind, o.Name = results.Suite, cmp.Or(strings.Trim(fmt.Sprintf("%.60s", name), "-"), "suite")
	o.Suite = &r
	return o
}

func plan(s *runner.Setup) (*runner.Plan, error) {
	r := s.Options.Suite
	problems := &golden.Problems{}
	suite, err := load(s, r, problems)
	if err != nil {
		return nil, err
	}
	var untested []string
	suite.Cases, untested = withInputs(suite.Cases, problems)
	// A stored conversation would be held against its own last answer.
	if slices.ContainsFunc(suite.Targets, func(t golden.Target) bool {
		return len(suite.Cases) > 0 && chat.Parse(string(suite.Cases[0].Get(t.Output))) != nil
	}) {
		for i := range suite.Cases {
			suite.Cases[i].Checks = slices.DeleteFunc(suite.Cases[i].Checks, func(c golden.Check) bool { return c.OfAnswer })
		}
	}
	if s.Options.Repeats == 1 {
		s.Options.Repeats = cmp.Or(suite.Repeats, 1)
	}
	identify(suite.Cases)
	checks := compile(suite, problems)
	arms := bindTargets(s, suite, checks, problems)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	file := cmp.Or(s.Options.Data, r.File)
	for _, typed := range append([]string{file}, r.Prompts...) {
		s.Inputs.Locate(typed, config.Join(s.Options.Dir, typed))
	}
	all, err := dataset.Of(file, checks.episodes...)
	if err != nil {
		return nil, err
	}
	checks.episodes = nil // the set has its own copy
	p := &runner.Plan{Phases: []runner.Phase{{Arms: arms}}, Contrasts: runner.Against(arms), Questions: results.Questions{Cases: true}, Gates: suite.Gates}
	p.Lacks, p.Warnings, p.Notices, p.Finish = suite.Lacks, suite.Warnings, untested, suite.Finish
	p.Contrasts = slices.DeleteFunc(p.Contrasts, func(c results.Contrast) bool {
		return slices.ContainsFunc(suite.Targets, func(t golden.Target) bool { return t.Apart && t.Name == c.B })
	})
	for _, notice := range slices.Concat(suite.Notices, untested) { // a dry run has no report
		s.Options.Session.Notice(notice)
	}
	p.Questions.Control = len(arms) == 2 && !suite.Peers // a before and an after
	if len(p.Gates)+len(s.Options.Gates) == 0 && s.Options.Baseline == "" {
		p.Gates = []string{results.Overall + ">=100%"}
	}
	p.Data, err = s.Inputs.Narrow(all)
	return p, err
}
