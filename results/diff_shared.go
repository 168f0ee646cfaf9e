package results

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Like reports whether a diff would subtract the scores of two scorers.
func (s Scorer) Like(other Scorer) bool { return s.like(&other) }

// namedAs gives a suite's targets the names of another run's, where the two have as many and a
// place holds names that the other run lacks. Targets are named after files, which get renamed.
func (a *Archive) namedAs(other *Archive) *Archive {
	m, to := &a.Manifest, &other.Manifest
	if !m.Questions.Cases || !to.Questions.Cases || len(m.Arms) != len(to.Arms) || len(m.Arms) < 2 {
		return a
	}
	named := *a
	named.Manifest.Arms, named.Manifest.Contrasts, named.renamed = slices.Clone(m.Arms), slices.Clone(m.Contrasts), map[string]string{}
	for i, arm := range m.Arms {
		if name := to.Arms[i].Name; to.Arm(arm.Name) == nil && m.Arm(name) == nil {
			named.Manifest.Arms[i].Name, named.renamed[arm.Name] = name, name
		}
	}
	for i, c := range m.Contrasts {
		named.Manifest.Contrasts[i].A, named.Manifest.Contrasts[i].B = cmp.Or(named.renamed[c.A], c.A), cmp.Or(named.renamed[c.B], c.B)
	}
	return &named
}

// SharedArms names the arms that [Diff] would compare, or says from the
// manifests alone why it would refuse.
func SharedArms(before, after *Archive) ([]string, error) {
	before = before.namedAs(after)
	a, b := NewTally(&before.Manifest), NewTally(&after.Manifest)
	var names, earlier []string
	for _, arm := range after.Manifest.VerdictArms() {
		x, y := a.arms[arm.Name], b.arms[arm.Name]
		if x == nil {
			continue
		}
		for _, r := range []*Archive{before, after} {
			if r.Manifest.Arm(arm.Name).Primary().Relative {
				return nil, fmt.Errorf("%s was judged pairwise, and a share of wins says nothing about another run\n%s%s", r.Manifest.ID, wayOut, r.Ref())
			}
		}
		measures := shared(x, y)
		if _, ok := overall(measures); len(measures) == 0 || !ok && max(x.column(Overall), y.column(Overall)) >= 0 {
			return nil, unlikeJudges(before, after, arm.Name)
		}
		if after.Manifest.OnTheWay(arm.Name) {
			earlier = append(earlier, arm.Name)
		} else {
			names = append(names, arm.Name)
		}
	}
	names = append(names, earlier...) // the last stage gives the verdict, so it comes first
	if len(names) == 0 {
		return nil, fmt.Errorf("the runs share no arm or stage: %s has %s, and %s has %s",
			before.Manifest.ID, before.Manifest.armNames(), after.Manifest.ID, after.Manifest.armNames())
	}
	return names, nil
}

func (m *Manifest) armNames() string {
	var names []string
	for _, arm := range m.VerdictArms() {
		names = append(names, arm.Name)
	}
	return strings.Join(names, ", ")
}

const wayOut = "to judge the stored outputs again with today's judge, paying for the judging only: exp rejudge "

// unlikeJudges says what differs, and how to have one judge score both runs.
func unlikeJudges(before, after *Archive, arm string) error {
	a, b := &before.Manifest, &after.Manifest
	x, y := a.Arm(arm).Primary(), b.Arm(arm).Primary()
	var differs []string
	for _, role := range y.Roles {
		if was, now := a.Models[role].Spelt(), b.Models[role].Spelt(); was != now {
			differs = append(differs, fmt.Sprintf("the role %s is %s in one and %s in the other", role, was, now))
		}
	}
	if x.Name != y.Name {
		differs = append(differs, fmt.Sprintf("the rubric is %s in one and %s in the other", x.Name, y.Name))
	} else if a.Inputs[RubricInput+x.Name] != b.Inputs[RubricInput+y.Name] {
		differs = append(differs, "the text of the rubric "+x.Name+" differs")
	}
	for _, file := range slices.Sorted(maps.Keys(y.Scripts)) {
		if was, ok := x.Kinds[file]; ok && was != y.Kinds[file] {
			differs = append(differs, fmt.Sprintf("%s, the file of the check %s, was edited", file, y.Scripts[file]))
		}
	}
	if differs == nil && x.Kinds != nil && y.Kinds != nil && x.Kinds[""] != y.Kinds[""] {
		differs = append(differs, "the checks that all cases share, or the language of their reasons, differ")
	}
	older, newer, toRejudge := a, b, before
	if a.Started.After(b.Started) {
		older, newer, toRejudge = b, a, after
	}
	return fmt.Errorf("%s and %s cannot be compared, because different judges scored %s: %s (fingerprints %s and %s)\n%s%s%s",
		a.ID, b.ID, arm, cmp.Or(strings.Join(differs, "; "), "the judge's instructions or the fields that it sees differ"),
		x.Fingerprint, y.Fingerprint, wayOut, toRejudge.Ref(), judgeFlags(older, newer, arm))
}

// judgeFlags are those that give the older run the judge of the newer.
func judgeFlags(older, newer *Manifest, arm string) string {
	var flags string
	judge := newer.Arm(arm).Primary()
	for _, role := range judge.Roles {
		if model := newer.Models[role]; model.Provider == "offline" {
			flags = " --offline"
		} else if model.String() != older.Models[role].String() {
			flags += fmt.Sprintf(" --model %s=%s", role, model)
		}
	}
	if was, now := gjson.GetBytes(older.Options, "rubric").Str, gjson.GetBytes(newer.Options, "rubric").Str; was != now {
		flags += " --rubric " + cmp.Or(now, judge.Name)
	}
	if was, now := gjson.GetBytes(older.Options, "context"), gjson.GetBytes(newer.Options, "context"); was.Raw != now.Raw {
		for _, field := range now.Array() {
			flags += " --context " + field.Str
		}
	}
	return flags
}

// RubricInput comes before a rubric's name in the keys of [Manifest.Inputs].
const RubricInput = "rubric "
