package runner

import (
	"errors"
	"slices"

	"github.com/exp/exp/results"
)

// bindGates refuses, before any call, a gate that could never be decided.
func (j *job) bindGates(texts []string) error {
	arms := j.describeArms()
	for _, text := range texts {
		g, err := results.ParseGate(text, arms)
		if err != nil {
			return err
		}
		j.gates = append(j.gates, g)
	}
	regression := slices.ContainsFunc(j.gates, func(g results.Gate) bool { return g.Test == results.NoRegression })
	if regression && len(j.contrasts) == 0 {
		return errors.New("no-regression needs something to compare with: a second arm, or --baseline RUN")
	}
	return nil
}
