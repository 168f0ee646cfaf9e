package suite

import (
	"fmt"
	"strings"
	"testing"

	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

func TestEachCaseOfALargeSuiteIsHeldToItsOwnValues(t *testing.T) {
	suite, problems := &golden.Suite{}, &golden.Problems{}
	for i := range 2 * mostBuilt {
		written := writtenCase{ID: fmt.Sprint(i), Input: `"q"`}
		written.MustInclude = score.List(fmt.Sprint("is ", i))
		written.Assert = []score.Spec{{Type: "not-regex", Value: score.Text(fmt.Sprintf(`\b%d\b`, i+1))}}
		if i%2 == 1 {
			written.ExpectedTopics = score.List(fmt.Sprint("topic ", i))
		}
		suite.Cases = append(suite.Cases, written.expand("s", nil, problems))
	}
	l := compile(suite, problems)
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	forms := map[*form]bool{}
	for i, e := range l.episodes {
		for _, p := range l.cases[e.ID].parts {
			forms[p.form] = true
		}
		if i%2 == 1 {
			if judged := l.scorersOf(e)[1]; !strings.Contains(judged.Definition, fmt.Sprintf(`"topic %d"`, i)) {
				t.Fatalf("case %d has %.80q", i, judged.Definition)
			}
			continue
		}
		for output, want := range map[string]float64{fmt.Sprint("is ", i): 1, fmt.Sprint("is ", i+2): 0, fmt.Sprint("is ", i, " or ", i+1): 0} {
			scores, err := l.score(t.Context(), score.Input{Episode: e, Output: output})
			if err != nil || scores[0].Value != want {
				t.Fatalf("case %d on %q: %+v, %v", i, output, scores, err)
			}
		}
	}
	if len(forms) > mostBuilt+3 {
		t.Errorf("%d checks stay built", len(forms))
	}
}
