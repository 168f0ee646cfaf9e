package suite

import (
	"strings"
	"testing"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/suite/internal/golden"
)

func TestTargetsAreNamedAfterWhatTellsThemApart(t *testing.T) {
	names := func(targets []golden.Target, resumed *results.Archive) string {
		nameTargets(targets, resumed)
		var names []string
		for _, target := range targets {
			names = append(names, target.Name)
		}
		return strings.Join(names, " ")
	}
	for want, targets := range map[string][]golden.Target{
		"target":              {{Prompt: "a.md"}},
		"old new":             {{Prompt: "p/old.md"}, {Prompt: "p/new.md"}},
		"main/p/a a-2":        {{Prompt: "../main/p/a.md"}, {Prompt: "p/a.md"}},
		"a.md a.j2":           {{Prompt: "a.md"}, {Prompt: "a.j2"}},
		"s+a s+b t+a t+b":     {{System: "s", Prompt: "a"}, {System: "s", Prompt: "b"}, {System: "t", Prompt: "a"}, {System: "t", Prompt: "b"}},
		"x y":                 {{Prompt: "a.md", Model: &providers.Model{Name: "x"}}, {Prompt: "a.md", Model: &providers.Model{Name: "y"}}},
		"name-1 name-2 turn":  {{Command: "go run name.go"}, {Command: "go run name.go -v"}, {Command: "go run turn.go"}},
		"target-1 old_answer": {{URL: "http://127.0.0.1"}, {Output: "old_answer"}},
	} {
		if got := names(targets, nil); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	old := &results.Archive{Manifest: results.Manifest{Arms: []results.Arm{{Name: "target-1"}, {Name: "target-2"}}}}
	if got := names([]golden.Target{{Prompt: "a.md"}, {Prompt: "b.md"}}, old); got != "target-1 target-2" {
		t.Errorf("a resumed run has %s", got)
	}
}
