package suite

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

func TestListCellsSplitAsPeopleMeanThem(t *testing.T) {
	for cell, want := range map[string][]string{
		"a, b":              {"a", "b"},
		"1,000 mg, 2,5":     {"1,000 mg", "2", "5"},
		"yes, you can; no":  {"yes, you can", "no"},
		"水、塩":               {"水", "塩"},
		"- a, b\n- -5 °C\n": {"a, b", "-5 °C"},
		`"a" | "b" |`:       {"a", "b"},
		"one text, ":        {"one text"},
	} {
		if got := splitCell(cell); !slices.Equal(got, want) {
			t.Errorf("%q gives %q", cell, got)
		}
	}
}

func TestIDsAreDistinctAndSurviveReorderingAndInsertion(t *testing.T) {
	ids := func(order []int) map[int]string {
		var cases []golden.Case
		for _, n := range order { // each input is in two cases
			cases = append(cases, golden.Case{Key: fmt.Sprint(n / 2), Checks: []golden.Check{check(score.Spec{Type: "contains", Value: score.Text(fmt.Sprint(n))}, "", nil)}})
		}
		identify(cases)
		byCase := map[int]string{}
		for i, n := range order {
			byCase[n] = cases[i].ID
		}
		return byCase
	}
	rng := rand.New(rand.NewPCG(1, 2))
	all := ids(rng.Perm(200))
	for n, id := range ids(rng.Perm(200)[:80]) {
		if all[n] != id {
			t.Fatalf("case %d is %s, and was %s", n, id, all[n])
		}
	}
	copies := make([]golden.Case, 3)
	identify(copies)
	if copies[0].ID == copies[1].ID || copies[1].ID == copies[2].ID {
		t.Errorf("copies have the ids %v", copies)
	}
}

// A verdict that is given in spite of errors must be the one that any answers in their place would give.
func TestAnErrorNeverDecidesACase(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		var tc testCase
		if rng.IntN(2) == 0 {
			tc.threshold = new(rng.Float64())
		}
		var seen, mended []finding
		var erred bool
		for range 1 + rng.IntN(4) {
			p := part{form: &form{check: golden.Check{Weight: float64(rng.IntN(3))}}}
			p.Dimensions = []results.Dimension{{Name: "c", Scale: results.PassFail}}
			f := finding{part: p, decided: true, passed: rng.IntN(3) > 0}
			mended = append(mended, f)
			if rng.IntN(3) == 0 {
				f, erred = finding{part: p, Scoring: results.Scoring{Error: "down"}}, true
			}
			seen = append(seen, f)
		}
		got, err := tc.overall(seen)
		want, _ := tc.overall(mended)
		if (err != nil) != erred || len(got) == 0 && !erred || len(got) > 0 && (got[0].Value != want[0].Value || erred && got[0].Value == 1) {
			t.Fatalf("got %v and %v, and without errors %v", got, err, want)
		}
	}
}

func TestAFileThatExpandsWithoutEndIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	config := "prompts: ['{{a}}']\nproviders: [echo]\ntests:\n- assert: [{type: is-json}]\n  vars:\n"
	lists, aliases, nested := config, "    a0: &a0 [[x, x, x, x, x, x, x, x]]\n", "    a: '"+strings.Repeat("{{b}}", 100)+"'\n"
	for i, name := range "abcdefghijkl" {
		lists += fmt.Sprintf("    %c: [p, q, r, s, t, u, v, w]\n", name)
		aliases += fmt.Sprintf("    a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
		nested += fmt.Sprintf("    %c: '%s'\n", name+1, strings.Repeat(fmt.Sprintf("{{%c}}", name+2), 100))
	}
	for text, want := range map[string]string{lists: "expand to more than", config + aliases: "excessive aliasing", config + nested: "larger than"} {
		if err := dryRun(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("wanted %q, got %.300v", want, err)
		}
	}
}

func dryRun(t *testing.T, text string) error {
	dir := t.TempDir()
	err := os.WriteFile(filepath.Join(dir, "suite.yaml"), []byte(text), 0o666)
	o := runner.Options{Dir: dir, Session: runner.Session{Getenv: func(string) string { return "" }}}
	_, dryErr := runner.DryRun(Options(o, runner.Suite{File: "suite.yaml"}))
	return errors.Join(err, dryErr)
}

func FuzzNoSuiteCrashes(f *testing.F) {
	f.Add("target: {output: o}\nassert: [pii]\ncases:\n- {input: q, must_include: [a], vars: {o: 1}, assert: [{type: regex, value: a}]}\n")
	f.Add("prompts: ['{{a.b}}', {raw: '[{\"role\":\"user\",\"content\":\"{{c}}\"}]'}]\nproviders: [echo, {id: 'openai:m', config: {temperature: 1}}]\n" +
		"defaultTest: &d {options: {provider: {text: 'openai:m'}}}\ntests: [{<<: *d, vars: {a: {b: 1}, c: [x, y]}, assert: [{type: llm-rubric, value: '{{c}}', weight: 2}]}]\n")
	f.Fuzz(func(t *testing.T, text string) {
		if !strings.ContainsAny(text, `/\`) { // no path leads out of the test's folder
			_ = dryRun(t, text)
		}
	})
}
