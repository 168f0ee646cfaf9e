package results

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ParseGate reads "overall>=3.5", "outline.overall>=3", "each.overall>=3", "hallucination<=5%",
// "no-regression" or "no-regression:DIMENSION", and checks it against the arms.
func ParseGate(text string, arms []Arm) (Gate, error) {
	var g Gate
	var percent bool
	spelt := strings.NewReplacer("≥", ">=", "≤", "<=", "no_regression", "no-regression", "no regression", "no-regression").Replace(strings.TrimSpace(text))
	each := strings.HasPrefix(spelt, "each.") && !slices.ContainsFunc(arms, func(a Arm) bool { return a.Name == "each" })
	if each {
		spelt = strings.TrimPrefix(spelt, "each.")
	}
	if m := regexp.MustCompile(`^(.+?)\s*([<>]=)\s*(-?\d*\.?\d+)\s*(%?)$`).FindStringSubmatch(spelt); m != nil {
		g.Dimension, g.Test, percent = m[1], GateTest(m[2]), m[4] != ""
		g.Limit, _ = strconv.ParseFloat(m[3], 64) // too large a number fails the check of the scale
	} else if head, dimension, _ := strings.Cut(spelt, ":"); head == string(NoRegression) {
		g.Dimension, g.Test = strings.TrimSpace(dimension), NoRegression
	} else {
		return g, fmt.Errorf(`the gate %q: write it like "overall>=3.5", "hallucination<=5%%" or no-regression`, text)
	}
	if percent {
		g.Limit = Round(g.Limit / 100)
	}
	for _, a := range arms {
		if dimension, ok := strings.CutPrefix(g.Dimension, a.Name+"."); ok && dimension != "" {
			g.Arm, g.Dimension = a.Name, dimension
		}
	}
	if err := g.check(arms, percent); err != nil {
		return g, fmt.Errorf("the gate %q: %w", text, err)
	}
	if each && g.Arm == "" {
		g.Arm = eachArm
	}
	return g, nil
}

func (g Gate) check(arms []Arm, percent bool) error {
	var names []string
	var earlier string // the last arm of an earlier stage that has the dimension
	for _, a := range arms {
		if a.Phase != "" || g.Arm != "" && g.Arm != a.Name {
			continue
		}
		if onTheWay(arms, a.Name) && (g.Arm == "" || g.Test == NoRegression) {
			if dimension := strings.TrimPrefix(g.Dimension, a.Stage+"."); a.gives(dimension) {
				earlier = a.Name + "." + dimension
			}
			continue
		}
		for _, s := range a.Scorers {
			for _, d := range s.Dimensions {
				names = append(names, d.Name)
				switch {
				case d.Name != g.Dimension:
				case g.Test == NoRegression && d.Better == Neither:
					return fmt.Errorf("%s has no good direction", d.Name)
				case g.Test == NoRegression:
				case percent && (d.Min != 0 || d.Max != 1):
					return fmt.Errorf("%s is not a rate; give the limit without %%", d.Name)
				case !d.Holds(g.Limit):
					return fmt.Errorf("%s runs from %g to %g; write a rate as 0.05 or 5%%", d.Name, d.Min, d.Max)
				}
			}
		}
	}
	slices.Sort(names)
	switch {
	case g.Dimension == "" || slices.Contains(names, g.Dimension):
		return nil
	case earlier != "":
		return fmt.Errorf(`gates go by the last stage; an earlier one takes only a floor or a ceiling, as in "%s>=3"`, earlier)
	}
	return fmt.Errorf("no score is named %q; there are: %s", g.Dimension, strings.Join(slices.Compact(names), ", "))
}

// AddImpliedGates adds gates so that a suite's other checks still count: each pass/fail
// dimension that no gate is about must pass in every case.
func AddImpliedGates(gates []Gate, arm Arm) []Gate {
	if slices.ContainsFunc(gates, func(g Gate) bool { return g.Dimension == "" || g.Dimension == Overall }) {
		return gates
	}
	var on string
	if slices.ContainsFunc(gates, func(g Gate) bool { return g.Arm == eachArm }) {
		on = eachArm
	}
	for _, s := range arm.Scorers {
		for _, d := range s.Dimensions {
			about := func(g Gate) bool { return g.Dimension == d.Name || g.Dimension+"_pass" == d.Name }
			switch {
			case d.Name == Overall || d.Scale != PassFail || d.Better == Neither || slices.ContainsFunc(gates, about):
			case d.Better == Lower:
				gates = append(gates, Gate{Arm: on, Dimension: d.Name, Test: Ceiling, Implied: true})
			default:
				gates = append(gates, Gate{Arm: on, Dimension: d.Name, Test: Floor, Limit: 1, Implied: true})
			}
		}
	}
	return gates
}
