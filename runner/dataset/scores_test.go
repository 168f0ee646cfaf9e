package dataset

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const scoreHeader = "episode,arm,dimension,score\n"

func scoreLines(text string) (string, error) {
	var lines []string
	for r, err := range ReadScores("in", strings.NewReader(text)) {
		if err != nil {
			return "", err
		}
		score := fmt.Sprint(r.Score)
		if r.Missing {
			score = "missing"
		}
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(
			r.Line, r.Episode, r.Arm, r.Dimension, r.Rater, r.Repeat, score, r.Extra.Get("language"))), " "))
	}
	return strings.Join(lines, "; "), nil
}

func TestScoreTablesReadAsPeopleSaveThem(t *testing.T) {
	for text, want := range map[string]string{
		"Score,Repeat, Rater ,Dimension,ARM,Episode,Language\n4,2,r,d,a,e,ja": "2 e a d r 2 4 ja",
		"Scores; May\n\nepisode;arm;dimension;score\ne;a;d;3,667":             "4 e a d 3.667",
		scoreHeader + "'=e,'@a,'d,'-1.5":                                      "2 =e @a 'd -1.5",
		scoreHeader + "1,a,d,\n2,a,d,n/a\n3,a,d,NaN\n4,a,d,0":                 "2 1 a d missing; 3 2 a d missing; 4 3 a d missing; 5 4 a d 0",
		scoreHeader + "1,a,fact_check,1\n1,b,Fact Check.,2":                   "2 1 a fact_check 1; 3 1 b fact_check 2",
	} {
		if got, err := scoreLines(text); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestBadScoreTablesAreRefusedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "the file is empty",
		scoreHeader:                              "no scores",
		"Title\nepisode;system;dimension;score":  `in:2: the header lacks "arm"; columns seen: "episode", "system"`,
		scoreHeader + "1,a,d,4\n2,a,d,good":      `in:3: score: "good" is not a number`,
		scoreHeader + "1,a,d,3,5":                "in:2: the row has 5 cell(s)",
		scoreHeader + "1,a,d,4\nTotal,,,4":       "in:3: the arm is empty",
		scoreHeader + "1,base,d,4\n2,Base,d,4\n": `in:3: the arm "Base" differs from "base" (line 2)`,
	} {
		_, err := scoreLines(text)
		wantError(t, err, want)
	}
}

func TestNumbersAreReadOnlyWhereTheyAreUnambiguous(t *testing.T) {
	for cell, want := range map[string]float64{
		"4": 4, "3,5": 3.5, "0,125": 0.125, "1.234": 1.234, "\u22122": -2, "３．５": 3.5, "+1e2": 100, "2,6667": 2.6667,
	} {
		if got, err := ParseNumber(cell); got != want || err != nil {
			t.Errorf("ParseNumber(%q) = %v, %v; want %v", cell, got, err, want)
		}
	}
	for _, cell := range []string{"", "NaN", "-inf", "1e999", "0x1p2", "1_0", "1,234", "1,2,3", "1.234,5", "4/5", "80%"} {
		if got, err := ParseNumber(cell); err == nil {
			t.Errorf("ParseNumber(%q) = %v, want an error", cell, got)
		}
	}
}

func TestRealFilesReadAsTheyAre(t *testing.T) {
	dir := filepath.Join("..", "..", "..", "shared", "data")
	if _, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) && os.Getenv("EXP_CI") == "" {
		t.Skip("no shared data beside the repository")
	}
	for name, want := range map[string]int{"elyza_answers.jsonl": 100, "podcastfy_scripts.jsonl": 22} {
		if s, err := Open(filepath.Join(dir, name)); err != nil || s.Len() != want {
			t.Errorf("%s: want %d episodes; error %v", name, want, err)
		}
	}
	for name, want := range map[string]int{"elyza_repeats.csv": 900, "elyza_shaberi.csv": 22893, "hanna.csv": 50342} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		if got := countScores(t, string(text)); got != want {
			t.Errorf("%s: got %d scores, want %d", name, got, want)
		}
	}
}

func countScores(t testing.TB, text string) (n int) {
	t.Helper()
	for _, err := range ReadScores("in", strings.NewReader(text)) {
		if err != nil {
			t.Fatal(err)
		}
		n++
	}
	return n
}

func BenchmarkRead1200000Scores(b *testing.B) {
	var text strings.Builder
	text.WriteString("episode,arm,dimension,rater,repeat,score\n")
	for i := range 1_200_000 {
		fmt.Fprintf(&text, "e%d,arm%d,dimension%d,judge,1,%d\n", i/12, i%2, i/2%6, 1+i%5)
	}
	for b.Loop() {
		countScores(b, text.String())
	}
}
