package dataset

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func randomText(rng *rand.Rand) string {
	pieces := []string{"a", "word", " ", ",", ";", "\t", "|", `"`, "\n", `\`, "{", "é", "日本", "😀", "\u2028", "<", "id"}
	var text strings.Builder
	for range rng.IntN(8) {
		text.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return text.String()
}

func TestAnyTextSurvivesEveryFormat(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		rows := [][]string{{"id", "left", "right"}}
		var objects []map[string]string
		var episodes []Episode
		for i := range 1 + rng.IntN(6) {
			id, left, right := strconv.Itoa(i), randomText(rng), randomText(rng)
			rows = append(rows, []string{id, left, right})
			objects = append(objects, map[string]string{"id": id, "left": left, "right": right})
			episodes = append(episodes, New(id, objects[i]))
			if got, err := episodes[i].Text("left"); got != left || err != nil {
				t.Fatalf("got %q, %v; want %q", got, err, left)
			}
		}
		want, err := Of("in", episodes...)
		if err != nil {
			t.Fatal(err)
		}
		array, _ := json.MarshalIndent(objects, "", " ")
		files := []string{jsonl(t, want), string(array)}
		for _, separator := range separators {
			var table strings.Builder
			w := csv.NewWriter(&table)
			w.Comma, w.UseCRLF = separator, rng.IntN(2) == 0
			if err := w.WriteAll(rows); err != nil {
				t.Fatal(err)
			}
			files = append(files, table.String())
		}
		for _, file := range files {
			if got := mustRead(t, file); got.Hash() != want.Hash() {
				t.Fatalf("%q read as\n%s", file, jsonl(t, got))
			}
		}
	}
}

func FuzzWhateverIsReadWritesBackAlike(f *testing.F) {
	for _, seed := range []string{mixed, `[{"ID":1e3,"a.b":"\ud83d"}]`, `{"\"":"\\","":"\\\"","n":[{"a":"]"}],"t":true}`, "sep=;\nTitle\nid;a\n1;\"x\"\"\r\n\"", "a\tb\n1\"\t2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Read("in", strings.NewReader(text))
		if err != nil {
			return
		}
		if back := mustRead(t, jsonl(t, s)); back.Hash() != s.Hash() || ids(back) != ids(s) {
			t.Fatalf("%s read back as %s", jsonl(t, s), jsonl(t, back))
		}
		for e := range s.All() {
			var fields map[string]json.RawMessage
			if err := json.Unmarshal(e.JSON(), &fields); err != nil || len(fields) != len(e.Fields()) {
				t.Fatalf("%s has the fields %q (%v)", e.JSON(), e.Fields(), err)
			}
			for field, want := range fields {
				if raw := e.Raw(field); string(raw) != string(want) {
					t.Fatalf("field %q of %s is %q", field, e.JSON(), raw)
				}
			}
		}
	})
}

func FuzzScoresAreFiniteAndNamed(f *testing.F) {
	f.Add(scoreHeader + "1,a,d,\"3,5\"\n2,a,d,NA\n")
	f.Add("Title\nscore;episode;dimension;arm;\n'-1e2;1;d;a;\n")
	f.Fuzz(func(t *testing.T, text string) {
		for r, err := range ReadScores("in", strings.NewReader(text)) {
			if err == nil && (math.IsNaN(r.Score) || math.IsInf(r.Score, 0) || r.Episode == "" || r.Arm == "" || r.Dimension == "" || r.Line < 2) {
				t.Fatalf("got %+v", r)
			}
		}
	})
}
