// Package labels has people label a sample of a run's outputs, blind, and sets their labels against the judge's scores.
package labels

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/sheet"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/judge"
)

// A grader is a scorer whose judgement people can give too: a rubric's judge, or checks that ask one.
type grader struct {
	results.Scorer
	// rubric is nil for checks.
	rubric    *judge.Rubric
	questions []sheet.Question
	// mirrors names, for a dimension such as not_refusal, the question that it is the opposite of.
	mirrors map[string]string
	// contrasts are those whose arms it scores.
	contrasts []results.Contrast
}

// graders lists a run's. The settings tell what the monitors of traces ask, which their archive does not.
func graders(a *results.Archive, settings *config.Config) ([]*grader, error) {
	m := &a.Manifest
	found := rubricGraders(m)
	for _, s := range scorers(m) {
		if len(s.Roles) == 0 || slices.ContainsFunc(found, func(j *grader) bool { return j.is(s.Name, s.Fingerprint) }) {
			continue
		}
		j, err := checkGrader(a, s, settings)
		if err != nil {
			return nil, err
		}
		if len(j.questions) > 0 {
			found = append(found, j)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the run %s has no scores from a judge for people to check", m.ID)
	}
	return found, nil
}

func scorers(m *results.Manifest) (all []results.Scorer) {
	for _, arm := range m.VerdictArms() {
		for _, s := range arm.Scorers {
			if !slices.ContainsFunc(all, func(other results.Scorer) bool { return other.Name == s.Name && other.Fingerprint == s.Fingerprint }) {
				all = append(all, s)
			}
		}
	}
	return all
}

// rubricGraders lists the judges whose rubrics the manifest holds.
func rubricGraders(m *results.Manifest) (found []*grader) {
	for _, s := range scorers(m) {
		rubric, err := judge.ParseRubric(s.Name, []byte(m.Inputs[results.RubricInput+s.Name]))
		if err == nil {
			found = append(found, newGrader(m, s).withRubric(rubric))
		}
	}
	return found
}

func newGrader(m *results.Manifest, s results.Scorer) *grader {
	j := &grader{Scorer: s, mirrors: map[string]string{}}
	for _, c := range m.Contrasts {
		if !m.Questions.Findings && !m.Questions.Consistency && j.scores(m.Arm(c.A)) && j.scores(m.Arm(c.B)) {
			j.contrasts = append(j.contrasts, c)
		}
	}
	return j
}

func (j *grader) is(name, fingerprint string) bool {
	return j.Name == name && j.Fingerprint == fingerprint
}

func (j *grader) scores(arm *results.Arm) bool {
	return arm != nil && arm.Phase == "" && slices.ContainsFunc(arm.Scorers, func(s results.Scorer) bool { return j.is(s.Name, s.Fingerprint) })
}

// pairChoices are the first text's share of the win.
var pairChoices = []sheet.Choice{
	{Cell: judge.First, Value: 1, Keys: "1", Text: "The first is better"},
	{Cell: judge.Second, Value: 0, Keys: "2", Text: "The second is better"},
	{Cell: judge.Tie, Value: 0.5, Keys: "3", Text: "Neither is better"},
}

func (j *grader) withRubric(r *judge.Rubric) *grader {
	j.rubric = r
	for _, q := range r.Questions() {
		asked := sheet.Question{Name: q.Name, Text: q.Description}
		for level := q.Low; level <= q.High; level++ {
			cell := strconv.Itoa(level)
			asked.Choices = append(asked.Choices, sheet.Choice{Cell: cell, Value: float64(level), Keys: cell, Text: strings.TrimSpace(q.Anchors[level])})
		}
		if j.Relative {
			ends := fmt.Sprintf("\nAt worst: %s\nAt best: %s", asked.Choices[0].Text, asked.Choices[q.High-q.Low].Text)
			asked.Text, asked.Choices = strings.TrimSpace(asked.Text+ends), pairChoices
		}
		j.questions = append(j.questions, asked)
	}
	return j
}

// ends are a question's lowest and highest values.
func ends(q sheet.Question) (low, high float64) {
	low, high = q.Choices[0].Value, q.Choices[0].Value
	for _, c := range q.Choices {
		low, high = min(low, c.Value), max(high, c.Value)
	}
	return low, high
}

// levels spells the range of the answers, or the ranges if the questions differ in theirs.
func (j *grader) levels() string {
	var ranges []string
	for _, q := range j.questions {
		low, high := ends(q)
		ranges = append(ranges, fmt.Sprintf("%g to %g", low, high))
	}
	slices.Sort(ranges)
	return strings.Join(slices.Compact(ranges), " and ")
}

func (j *grader) scale() string { return digest(scaleDigits, j.levels()) }

// asked turns a score into the answer to a question, and back.
func (j *grader) asked(dimension string, value float64) (string, float64) {
	if question, ok := j.mirrors[dimension]; ok {
		return question, 1 - value
	}
	return dimension, value
}

// rollUp turns a person's answers into scores.
func (j *grader) rollUp(answers map[string]float64) map[string]float64 {
	switch {
	case j.rubric == nil:
		return answers
	case j.Relative:
		return j.rubric.Shares(answers)
	}
	return j.rubric.Values(answers)
}

// rated lists the dimensions that people's answers give.
func (j *grader) rated() (dimensions []results.Dimension) {
	for _, d := range j.Dimensions {
		d.Name, _ = j.asked(d.Name, 0)
		isQuestion := slices.ContainsFunc(j.questions, func(q sheet.Question) bool { return q.Name == d.Name })
		if (isQuestion || j.rubric != nil) && !slices.ContainsFunc(dimensions, func(other results.Dimension) bool { return other.Name == d.Name }) {
			dimensions = append(dimensions, d)
		}
	}
	return dimensions
}
