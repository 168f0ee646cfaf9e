package results_test

import (
	"os"
	"strings"
	"testing"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/archivetest"
)

func TestALargePromptIsStoredOnceAndReadWhole(t *testing.T) {
	text := strings.Repeat("a \"long\" <text> 語\n", 4000)
	for _, prompt := range []string{text, strings.TrimSpace(text), "Before " + text + " between " + text + " after", text + text[:5000]} {
		run := archivetest.Start(t, t.TempDir(), archivetest.Manifest(1, 1, "f"))
		trial := run.Judged("A", "out", 3, "out", "why")
		trial.Calls = []results.Call{{Prompt: prompt}}
		run.Add(map[string]string{"id": "e", "a.b": text, "part": text[:4500]}, trial)
		if stored, _ := os.ReadFile(run.Path(results.JournalFile)); len(stored) > len(text)/4 || trial.Calls[0].Prompt != prompt {
			t.Errorf("the journal has %d bytes, and the trial's prompt %d of %d", len(stored), len(trial.Calls[0].Prompt), len(prompt))
		}
		read := func() results.Call {
			detail, err := run.Episode("e")
			if err != nil {
				t.Fatal(err)
			}
			return detail.Trials[0].Calls[0]
		}
		if call := read(); call.Prompt != prompt || call.PromptParts != nil {
			t.Errorf("read %d bytes of %d", len(call.Prompt), len(prompt))
		}
		if err := os.Truncate(run.Path(results.EpisodesFile), 0); err != nil {
			t.Fatal(err)
		}
		if call := read(); call.Prompt != "" || call.PromptParts == nil {
			t.Errorf("without its episode, the prompt is %.40q", call.Prompt)
		}
	}
}
