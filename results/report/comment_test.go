package report_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/archivetest"
	"github.com/exp/exp/results/report"
)

// changed is a suite whose before fails all cases but the last few, which the after breaks.
func changed(t *testing.T, cases, broken int, text string) *results.Report {
	m := archivetest.Manifest(1, cases, "f1")
	m.Kind, m.Questions = results.Suite, results.Questions{Cases: true, Control: true}
	m.Arms[0].Scorers[0].Dimensions = []results.Dimension{{Name: results.Overall, Scale: results.PassFail}}
	m.Gates = []results.Gate{{Dimension: results.Overall, Test: results.Floor, Limit: 1}}
	run := archivetest.Start(t, t.TempDir(), m)
	for i := range cases {
		a, b := run.Judged("A", "old", 0, "", ""), run.Judged("B", "new", 0, "", "")
		if i >= cases-broken {
			a.Scorings[0].Scores[0].Value = 1
		}
		b.Scorings[0].Scores[0].Reason = text
		run.Add(map[string]string{"id": fmt.Sprintf("e%04d", i), "input": text}, a, b)
	}
	return run.FinalReport(run.Tally, nil)
}

func commentOn(t *testing.T, r *results.Report) string {
	var b strings.Builder
	if err := report.WriteComment(&b, r, nil); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestOldFailuresCrowdOutNoBrokenCase(t *testing.T) {
	got := commentOn(t, changed(t, 1200, 1, "the reason"))
	if !regexp.MustCompile("(?s)What broke\n\n- ` e1199 ` broke[^\n]*\n  - ` the reason `.*And 1,195 more").MatchString(got) {
		t.Error(got)
	}
}

func TestACommentIsBoundedAndKeepsTextAsText(t *testing.T) {
	const markup = "@someone <img src=x> [a](http://a.invalid) www.a.invalid #12 GH-12"
	r := changed(t, 40, 30, "`` "+markup+" `\r\n"+strings.Repeat("長", 400)+"\n"+strings.Repeat("文", 400))
	got := commentOn(t, r)
	if len(got) > 16_000 || !utf8.ValidString(got) || !strings.Contains(got, "Cut short") {
		t.Errorf("%d bytes: %s", len(got), got)
	}
	outside := regexp.MustCompile("``` .*? ```").ReplaceAllString(got, "")
	for word := range strings.FieldsSeq(markup) {
		if !strings.Contains(got, word) || strings.Contains(outside, word) {
			t.Errorf("%s is missing, or outside a code span", word)
		}
	}
	r = changed(t, 1, 1, "plain")
	r.Warnings = []string{markup}
	if live := regexp.MustCompile(`@s|<img|://|www\.a|#12`).FindString(commentOn(t, r)); live != "" {
		t.Errorf("a warning leaves %s as markup", live)
	}
}

func TestTheLeadNamesAWorseDimensionWhateverTheOverallVerdict(t *testing.T) {
	for want, change := range map[string]func(*results.Report){
		"**B is worse than A on tools. ": func(r *results.Report) { r.Overall.Verdict = results.Inconclusive },
		" But it is worse on tools.**":   func(r *results.Report) { r.Overall.Verdict = results.Better },
		"**B is worse than A on tools.**": func(r *results.Report) {
			r.Overall.Verdict, r.Pick, r.Ranking = results.Better, "B", []results.Standing{{Arm: "B"}, {Arm: "A"}}
		},
	} {
		r := reportOf(t, results.Experiment)
		r.Dimensions = []results.Delta{{Dimension: results.Dimension{Name: "tools"}, Verdict: results.Worse}}
		change(r)
		var out strings.Builder
		if err := report.WriteComment(&out, r, nil); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("no %q in %s: %v", want, &out, err)
		}
	}
}
