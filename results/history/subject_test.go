package history

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/archivetest"
	"github.com/exp/exp/results/report"
)

func TestOnlyADateLeavesADatasetTheSame(t *testing.T) {
	seen := map[string]bool{}
	for _, same := range [][]string{
		{"calls.jsonl", "calls-2026-11.jsonl", "calls_20261231.csv", "2026/12/calls.jsonl", "calls-Nov.jsonl", "Calls 3 December 2026.json",
			"calls-2026-12-31T09.30.00Z.jsonl", "calls2026年9月.csv", "calls-2026-W07.jsonl", "calls-q4.jsonl", "calls-09.jsonl"},
		{"nov.jsonl", "dec.jsonl", "2026-12.jsonl"},
		{"sales-2026-11.jsonl"}, {"marketing.jsonl"}, {"set1.jsonl"}, {"set2.jsonl"}, {"ja/calls.jsonl"}, {"営業.csv"}, {"相談.csv"},
	} {
		want := undated(same[0])
		if seen[want] {
			t.Errorf("%s is taken for another dataset", same[0])
		}
		seen[want] = true
		for _, name := range same {
			if got := undated(name); got != want {
				t.Errorf("%s is %q, and %s is %q", name, got, same[0], want)
			}
		}
	}
}

func TestARankingAndASearchTakeOneRowEach(t *testing.T) {
	root := t.TempDir()
	grid, search := archivetest.Manifest(1, 1, "f"), archivetest.Manifest(2, 1, "f")
	scorers := grid.Arms[0].Scorers
	grid.Arms, grid.Inputs, grid.Models = nil, map[string]string{}, map[string]results.Model{}
	for i := range 12 {
		prompt, model := fmt.Sprintf("p%d.md", i/3), fmt.Sprint("m", i%3)
		grid.Inputs[prompt], grid.Models[model] = "Text of "+prompt, results.Model{Provider: "openai", Name: model}
		grid.Arms = append(grid.Arms, results.Arm{Name: prompt + " " + model, Roles: []string{model}, Scorers: scorers})
	}
	grid.Contrasts = []results.Contrast{{A: "p0.md m0", B: "p0.md m1"}}
	run := archivetest.Start(t, root, grid)
	run.Add(map[string]string{"id": "e"}, run.Judged("p3.md m1", "text", 4, "text", "good"))
	ranked := struct {
		*results.Report
		Pick string `json:"pick"`
	}{run.End(), "p3.md m1"}
	if err := run.WriteFile(results.SummaryFile, func(w io.Writer) error { return results.WriteJSON(w, ranked) }); err != nil {
		t.Fatal(err)
	}
	search.Search = &results.Search{Proposals: slices.Repeat([]*results.Proposal{{}}, 12)}
	archivetest.Start(t, root, search).End()
	entries, skipped, err := List(root, Filter{})
	if err != nil || skipped != nil {
		t.Fatal(err, skipped)
	}
	var text strings.Builder
	if err := WriteList(&text, report.Text, entries); err != nil {
		t.Fatal(err)
	}
	rows := strings.Split(strings.TrimSpace(text.String()), "\n")
	if len(rows) != 3 || !strings.Contains(rows[1], "after 12 proposals") ||
		!strings.Contains(rows[2], "12 arms: 4 prompts on 3 models") || !strings.Contains(rows[2], "p3.md m1") {
		t.Error(text.String())
	}
}
