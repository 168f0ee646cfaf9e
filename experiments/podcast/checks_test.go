package podcast

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/exp/exp/runner/dataset"
)

const opaque = redirectService + redirectPath

func TestEveryMarkupOfAScriptGivesTheSameValues(t *testing.T) {
	said := []string{"One two three four. [laughs]", "Five six.", "Seven eight nine ten.", "Eleven twelve."}
	spell := func(format, between string) string {
		var turns []string
		for i, text := range said {
			turns = append(turns, fmt.Sprintf(format, []string{"Ana", "Bo"}[i%2], text, i%2+1))
		}
		return strings.Join(turns, between)
	}
	jsonTurns := "[" + spell(`{"speaker":%[1]q,"text":%[2]q}`, ",") + "]"
	for _, text := range []string{
		spell("%[1]s: %[2]s", "\n"),
		spell("%[1]s：%[2]s", "\n\n"),
		spell("%[1]s\u00a0: %[2]s", "\n"),
		"\ufeffTitle: Counting\r\n" + spell("%[1]s: %[2]s", "\r\n"),
		"# Counting\n" + spell("**%[1]s:** %[2]s", "\n\n"),
		spell("- **%[1]s**: %[2]s", "\n"),
		spell("%[1]s:\n%[2]s", "\n"),
		spell(`<Person%[3]d><prosody rate="90%%">%[2]s</prosody></Person%[3]d>`, " "),
		spell("<Person%[3]d>%[2]s", "\n"),
		strings.Replace(spell("%[1]s: %[2]s", "\n"), "[laughs]", "(laughs)", 1),
		jsonTurns,
		"```json\n{\"turns\":" + jsonTurns + "}\n```",
		`{"segments":[{"name":"All","turns":` + jsonTurns + `}]}`,
		"[" + spell(`"%[1]s: %[2]s"`, ",") + "]",
	} {
		for name, want := range map[string]float64{
			"turn_count": 4, "turn_length_ratio": 2, "speaker_balance": 0.5, "audio_tag_density": 100.0 / 12,
			"repeated_openers": leftOut, "type_token_ratio": leftOut,
		} {
			if got := check(t, name, dataset.Episode{}, text); math.Abs(got-want) > 1e-9 {
				t.Errorf("%s is %g, want %g, on %q", name, got, want, text)
			}
		}
	}
}

func TestChecksMeasureWhatTheyDefine(t *testing.T) {
	const defaults = "Alex: Hola.\nMaya: Buenas."
	for _, c := range []struct {
		name, episode, text string
		want                float64
	}{
		{"enough_segments", `{}`, "# T\n## A\n- a\n## B\nprose\n## C\n* c", 1},
		{"enough_segments", `{}`, "# T\n## A\n- a\n## B\n- b\n## C\n- https://example.org/c", 0},
		{"enough_segments", `{}`, "# T\n## A\n### a\n- a\n### b\n- b\n### c\n- c", 0},
		{"enough_segments", `{}`, "1. A\n   - a\n2. B\n   - b\n3. C\n   - c", 1},
		{"enough_segments", `{}`, "**A**\na\n**B**\nb\n**C**\nc", 1},
		{"enough_segments", `{}`, `{"segments":[{"title":"A","facts":["a"]},{"title":"B","summary":"b"},{"title":"C","facts":[{"fact":"c"}]}]}`, 1},
		{"enough_segments", `{}`, `{"segments":[{"title":"A","facts":["a"]},{"title":"B","summary":"b"},{"id":"s3","title":"C","facts":[]}]}`, 0},
		{"enough_segments", `{}`, "", 0},
		{"resolved_citations", `{}`, "No links.", leftOut},
		{"resolved_citations", `{}`, opaque + "a https://example.org/other", 0.5},
		{"resolved_citations", `{}`, "(source: " + opaque + "a resolved: https://example.org/a) 出典" + opaque + "b。", 0.5},
		{"resolved_citations", `{}`, opaque + "a resolved: " + opaque + "b", 0},
		{"resolved_citations", `{}`, `[{"resolved_url":"https:\/\/example.org","url":"` + opaque + `a"},{"url":"` + opaque + `b","resolved_url":null}]`, 0.5},
		{"default_hosts", `{"language":"es"}`, defaults, 1},
		{"default_hosts", `{"language":"es"}`, "Alex: Hola, Maya.\nLucía: Buenas.", 0},
		{"default_hosts", `{"language":"en-GB"}`, defaults, leftOut},
		{"default_hosts", `{"language":"English"}`, defaults, leftOut},
		{"default_hosts", `{}`, defaults, leftOut},
		{"speaker_balance", `{}`, "Ana: Alone.", leftOut},
		{"speaker_balance", `{"hosts":["Ana","Bo"]}`, "Ana: Alone.", 0},
		{"speaker_balance", `{}`, "文静：一二三四五六七八\n子轩：一二", 0.25},
		{"repeated_openers", `{}`, "## 1\nA: And the tide.\nB: x\n## 2\nB: [sighs] and the TIDE rose\n## 3\nA: And the moon.", 0.5},
		{"audio_tag_density", `{}`, "A: See [the map](https://example.org) (it helps) [1]", 0},
		{"turn_count", `{}`, "Only prose.\nhttps://example.org", leftOut},
	} {
		if got := check(t, c.name, must(dataset.Parse([]byte(c.episode))), c.text); got != c.want {
			t.Errorf("%s is %g, want %g, on %q", c.name, got, c.want, c.text)
		}
	}
}

func TestTheTypeTokenRatioDoesNotFallWithLength(t *testing.T) {
	for _, cycle := range []string{"one two three four five ", "一二三四五", "하나 둘 셋 넷 다섯 ", "một hai ba bốn năm "} {
		for _, times := range []int{10, 1000} {
			if got := check(t, "type_token_ratio", dataset.Episode{}, "A: "+strings.Repeat(cycle, times)); got != 0.1 {
				t.Errorf("%d times %q gives %g, want 5 in 50", times, cycle, got)
			}
		}
	}
}

func TestChecksReadRealGeneratedScripts(t *testing.T) {
	const path = "../../../shared/data/podcastfy_scripts.jsonl"
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) && os.Getenv("EXP_CI") == "" {
		t.Skip("needs the scripts in ../shared/data")
	}
	for _, e := range episodesOf(must(dataset.Open(path))) {
		text := must(e.Text("final_script"))
		// Many tags are mismatched, but each turn has an opening or a closing one.
		opened, closed := float64(strings.Count(text, "<Person")), float64(strings.Count(text, "</Person"))
		tags := min(1, float64(strings.Count(text, "laughs")))
		for name, bounds := range map[string][2]float64{
			"turn_count": {max(opened, closed), max(opened, closed) + 1}, "turn_length_ratio": {1.2, 3}, "speaker_balance": {0.3, 1},
			"type_token_ratio": {0.75, 0.95}, "audio_tag_density": {tags / 10, tags}, "default_hosts": {leftOut, leftOut},
		} {
			if got := check(t, name, e, text); got < bounds[0] || got > bounds[1] {
				t.Errorf("%s: %s is %g, outside %v", e.ID, name, got, bounds)
			}
		}
	}
}
