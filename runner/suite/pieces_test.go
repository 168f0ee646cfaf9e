package suite

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/exp/exp/runner/suite/internal/golden"
)

func TestAListReadsAlikeInPiecesAndWhole(t *testing.T) {
	heads := []string{"", "\ufeff---\n# cases\n", "cases:\n", "assert: [pii]\ncases: # all\n\n# first\n", "description: &a head\ncases:\n"}
	tails := []string{"", "assert:\n- pii\n- toxicity\n", "gates:\n  - overall>=1\n", "description: *a\n", "---\n- input: x\n"}
	usual := []string{
		"- input: plain\n  must_include: [a]\n", "-\n  input: below\n", "- input: |+\n    kept\n    - input: text\n\n", "# note\n\n", "-\n",
		"- input: x\n  assert:\n  - type: regex\n    value: a\n", "- {input: x, vars: {n: 1}}\n",
	}
	odd := []string{"- input: \"open\n- input: closed\"\n", "- input: &a case\n", "- input: *a\n", "- inptu: x\n", "- input: 'open\nkey: closed'\n", "- must_include: a #b\n"}
	rng, inPieces := rand.New(rand.NewPCG(1, 2)), 0
	pick := func(list []string) string { return list[rng.IntN(len(list))] }
	for range 1000 {
		text, indent := pick(heads), pick([]string{"", "  "})
		for range 20 {
			item := pick(usual)
			if rng.IntN(20) == 0 {
				item = pick(odd)
			}
			for line := range strings.Lines(item) {
				text += indent + line
			}
		}
		text = strings.ReplaceAll(text+pick(tails), "\n", pick([]string{"\n", "\r\n"}))
		read := func(size int) (f *file, cases []golden.Case, problem string) {
			f, err := decodeInPieces("s", []byte(text), size, func(f *file) *[]*writtenCase { return &f.Cases.list })
			if err != nil {
				return nil, nil, err.Error()
			}
			problems := &golden.Problems{}
			cases, err = f.Cases.read("s", fieldNames{}, nil, problems)
			return f, cases, fmt.Sprint(err, problems.Err())
		}
		f, cases, problem := read(60)
		whole, want, wantProblem := read(len(text))
		if !reflect.DeepEqual(f, whole) || !reflect.DeepEqual(cases, want) || problem != wantProblem {
			t.Fatalf("%s\ngot %+v, %s\nwant %+v, %s", text, cases, problem, want, wantProblem)
		}
		if len(cutsOf([]byte(text), 60)) > 2 {
			inPieces++
		}
	}
	if inPieces < 700 {
		t.Errorf("only %d files were cut", inPieces)
	}
}
