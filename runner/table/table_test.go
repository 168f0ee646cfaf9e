package table

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exp/exp/results"
)

// rows makes a table of rows that are set apart by spaces.
func rows(text string) *strings.Reader {
	if !strings.HasPrefix(text, "episode") {
		text = "episode,arm,dimension,rater,repeat,score " + text
	}
	return strings.NewReader(strings.Join(strings.Fields(text), "\n"))
}

func shared(t *testing.T, name string) *os.File {
	t.Helper()
	f, err := os.Open(filepath.Join("..", "..", "..", "shared", "data", name))
	if os.IsNotExist(err) && os.Getenv("EXP_CI") == "" {
		t.Skip("needs the score tables in ../shared/data")
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func mentions(warnings []string, text string) bool {
	return slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, text) })
}

func TestCompareGivesTheMeansOfPairs(t *testing.T) {
	for name, c := range map[string]struct {
		table   string
		o       Options
		a, b    float64
		pairs   int
		warning string
	}{
		"repeats count once":     {"1,a,d,r,1,1 1,a,d,r,2,3 1,b,d,r,1,4 2,a,d,r,1,4 2,b,d,r,1,4", Options{}, 3, 4, 2, ""},
		"repeats with no number": {"1,a,d,r,,1 1,a,d,r,,3 1,b,d,r,,4", Options{}, 2, 4, 1, ""},
		"pooled raters count once each, and only where they saw both arms": {
			"1,a,d,x,1,1 1,a,d,x,2,1 1,b,d,x,1,2 1,a,d,y,1,3 1,b,d,y,1,4 2,a,d,x,1,2 2,b,d,x,1,3 2,b,d,y,1,5",
			Options{Raters: []string{"x", "Y"}}, 2, 3, 2, "",
		},
		"a rater of one arm is left out": {"1,a,d,x,1,1 1,b,d,x,1,2 1,b,d,y,1,5", Options{}, 1, 2, 1, ""},
		"a missing dimension":            {"1,a,d,r,1,1 1,a,e,r,1,5 1,b,d,r,1,2", Options{}, 1, 2, 1, "only the dimensions that both arms have: 1"},
		"a missing score":                {"1,a,d,r,1,1 1,b,d,r,1,2 2,a,d,r,1,5 2,b,d,r,1,NA", Options{}, 1, 2, 1, "having no score: 1"},
		"the table's own overall":        {"1,a,Overall,r,1,1 1,b,Overall,r,1,2 1,a,d,r,1,5 1,b,d,r,1,5", Options{}, 1, 2, 1, ""},
		"another scale":                  {"1,a,d,r,1,0 1,b,d,r,1,9", Options{Scale: &results.Scale{Max: 10, Step: 1}}, 0, 9, 1, ""},
		"where": {
			"episode,arm,dimension,score,lang 1,a,d,1,en 1,b,d,2,en 2,a,d,5,ja 2,b,d,3,ja", Options{Where: []string{"lang=JA"}}, 5, 3, 1, "",
		},
	} {
		c.o.A, c.o.B = "A", "b"
		r, err := Compare("t.csv", rows(c.table), c.o)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if o := r.Overall; o.A != c.a || o.B != c.b || r.Pairs != c.pairs || c.warning != "" && !mentions(r.Warnings, c.warning) {
			t.Errorf("%s: %+v, warnings %q", name, o, r.Warnings)
		}
	}
}

func TestCompareNamesWhatIsWrong(t *testing.T) {
	for want, c := range map[string]struct {
		table string
		o     Options
	}{
		"t.csv:4: the same episode, arm, dimension, rater and repeat as line 2": {"1,a,d,r,1,1 1,b,d,r,1,1 1,a,d,r,1,2", Options{}},
		"no rater scored both":                    {"1,a,d,x,1,1 1,b,d,y,1,2", Options{}},
		"several raters":                          {"1,a,d,x,1,1 1,b,d,x,1,2 1,a,d,y,1,1 1,b,d,y,1,2", Options{}},
		"t.csv:3: the score 7 is off the scale":   {"1,a,d,r,1,1 1,b,d,r,1,7", Options{}},
		`no arm "b"; it has: a, c`:                {"1,a,d,r,1,1 1,c,d,r,1,1", Options{}},
		`no rater "z"`:                            {"1,a,d,r,1,1 1,b,d,r,1,1", Options{Raters: []string{"z"}}},
		"no episode has a score for both a and b": {"1,a,d,r,1,1 2,b,d,r,1,1", Options{}},
		`no column "lang"`:                        {"1,a,d,r,1,1", Options{By: []string{"lang"}}},
		"no row has rater=z":                      {"1,a,d,r,1,1", Options{Where: []string{"rater=z"}}},
		"episode 1 has both":                      {"episode,arm,dimension,score,lang 1,a,d,1,en 1,b,d,2,ja", Options{By: []string{"lang"}}},
	} {
		c.o.A, c.o.B = "a", "b"
		if _, err := Compare("t.csv", rows(c.table), c.o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnArmCannotWinByFailing(t *testing.T) {
	var table string
	for _, e := range "abcdefghijkl" {
		table += strings.ReplaceAll("#,a,d,r,1,3 #,b,d,r,1,4 hard#,a,d,r,1,3 hard#,b,d,r,1,failed ", "#", string(e))
	}
	r, err := Compare("t.csv", rows(table), Options{A: "a", B: "b"})
	if err != nil {
		t.Fatal(err)
	}
	if o := r.Overall; o.Low <= 0 || o.Verdict != results.Inconclusive || o.WithFailures.Delta != -0.5 || r.Arms[1].Failed != 12 {
		t.Errorf("%+v, with failures %+v", o, o.WithFailures)
	}
}

func TestEachRepeatCountsAsATrial(t *testing.T) {
	numbered := "1,a,d,r,1,3 1,a,d,r,2,3 1,a,d,r,3,3 1,b,d,r,1,failed 1,b,d,r,2,failed 1,b,d,r,3,4 " +
		"2,a,d,r,1,3 2,a,d,r,2,3 2,a,d,r,3,3 2,b,d,r,1,4 2,b,d,r,2,4 2,b,d,r,3,4"
	for _, table := range []string{numbered, strings.NewReplacer("r,1", "r,", "r,2", "r,", "r,3", "r,").Replace(numbered)} {
		r, err := Compare("t.csv", rows(table), Options{A: "a", B: "b"})
		if err != nil {
			t.Fatal(err)
		}
		if a, b := r.Arms[0], r.Arms[1]; a.Planned != 6 || b.Planned != 6 || b.Failed != 2 || r.Overall.WithFailures.Delta != 0 {
			t.Errorf("%+v against %+v, with failures %+v", b, a, r.Overall.WithFailures)
		}
	}
}

func TestALargeTableReadsTheSameInAnyOrder(t *testing.T) {
	var lines []string
	for e := range 3 * episodesInBlock {
		lines = append(lines, fmt.Sprintf("%d,a,d,r,1,%d", e, 1+e%5), fmt.Sprintf("%d,b,d,r,1,%d", e, 1+e%3))
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	r, err := Compare("t.csv", rows(strings.Join(lines, " ")), Options{A: "a", B: "b"})
	if err != nil {
		t.Fatal(err)
	}
	if r.Pairs != 3*episodesInBlock || r.Overall.B != 2 {
		t.Errorf("%d pairs, %+v", r.Pairs, r.Overall)
	}
}

func TestByComparesWithinGroups(t *testing.T) {
	r, err := Compare("t.csv", rows("episode,arm,dimension,score,lang 1,a,d,1,en 1,b,d,2,EN 2,a,d,5,ja 2,b,d,3,ja"), Options{A: "a", B: "b", By: []string{"lang"}})
	if err != nil {
		t.Fatal(err)
	}
	if g := r.Groups; len(g) != 2 || g[0].Value != "en" || g[0].Overall.Delta != 1 || g[1].Overall.Delta != -2 {
		t.Errorf("%+v", g)
	}
}

func TestCompareGivesThePublishedValues(t *testing.T) {
	r, err := Compare("hanna", shared(t, "hanna.csv"), Options{A: "Human", B: "GPT-2", Raters: []string{"human"}})
	if err != nil {
		t.Fatal(err)
	}
	near(t, "Human's "+r.Dimensions[0].Name, r.Dimensions[0].A, 4.17, 0.005)
	near(t, "GPT-2's "+r.Dimensions[1].Name, r.Dimensions[1].B, 3.29, 0.005)
	const model = "sbintuitions__sarashina2.2-3b-instruct-v0.1"
	if r, err = Compare("shaberi", shared(t, "elyza_shaberi.csv"), Options{A: model, B: model + ".run2"}); err != nil {
		t.Fatal(err)
	}
	near(t, "a rerun's difference", math.Abs(r.Overall.Delta), 0.03, 0.005)
	if r.Overall.Verdict != results.Inconclusive {
		t.Errorf("a rerun is %s", r.Overall.Verdict)
	}
}

func TestAnArmCannotWinByMissingScores(t *testing.T) {
	for name, c := range map[string]struct {
		hard string
		want results.Verdict
	}{
		"blank":           {"h#,a,d,r,1,3 h#,b,d,r,1,NA", results.Inconclusive},
		"no row":          {"h#,a,d,r,1,3", results.Inconclusive},
		"repeats":         {"h#,a,d,r,1,4 h#,a,d,r,2,4 h#,b,d,r,1,4 h#,b,d,r,2,", results.Inconclusive},
		"a dimension":     {"h#,a,d,r,1,5 h#,a,e,r,1,5 h#,b,d,r,1,5 0,a,e,r,#,3 0,b,e,r,#,3", results.Inconclusive},
		"in both arms":    {"h#,a,d,r,1,3 h#,b,d,r,1,NA i#,a,d,r,1,NA i#,b,d,r,1,3", results.Better},
		"unequal by plan": {"#,a,d,r,2,3 #,a,d,r,3,3", results.Better},
	} {
		var table string
		for _, e := range "abcdefghijkl" {
			table += strings.ReplaceAll("#,a,d,r,1,3 #,b,d,r,1,4 "+c.hard+" ", "#", string(e))
		}
		r, err := Compare("t.csv", rows(table), Options{A: "a", B: "b"})
		if err != nil {
			t.Fatal(err)
		}
		if o := r.Overall; o.Low <= 0 || o.Verdict != c.want {
			t.Errorf("%s: %+v", name, o)
		}
	}
}
