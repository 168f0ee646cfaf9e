package labels

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/judge"
)

const rubricText = `
name: call
dimensions:
  - name: listening
    items:
      - {name: asks, points: 30, anchors: &a {1: None., 2: One., 3: Two., 4: Three., 5: Four.}}
      - {name: waits, points: 20, anchors: *a}
  - {name: advice, points: 50, anchors: *a}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// archive holds 40 episodes in two arms. Each text ends in the level that the judge gave it,
// which is 3 for all but four episodes. In arm "second" an output is a list of one text.
func archive(t *testing.T, prefix string) *results.Archive {
	t.Helper()
	rubric, err := judge.ParseRubric("r", []byte(rubricText))
	must(t, err)
	scorers := []results.Scorer{{Name: "call", Fingerprint: "f", Dimensions: judge.New(rubric).Dimensions}}
	a, err := results.Create(t.TempDir(), results.Manifest{
		Token: prefix, Inputs: map[string]string{"rubric call": rubricText},
		Arms: []results.Arm{{Name: "first", Scorers: scorers}, {Name: "second", Scorers: scorers}},
	})
	must(t, err)
	var episodes, trials bytes.Buffer
	for i := range 40 {
		fmt.Fprintf(&episodes, `{"id":"e%d","topic":"留学 %d"}`+"\n", i, i)
		level := 3.0
		if i < 4 {
			level = []float64{1, 2, 4, 5}[i]
		}
		for item, arm := range []string{"first", "second"} {
			output := fmt.Sprintf("%s%d-%d,\n\"%g", prefix, item, i, level)
			if item > 0 {
				output = "[" + strconv.Quote(output) + "]"
			}
			s := results.Scoring{Scorer: "call", Fingerprint: "f"}
			for name, v := range rubric.Values(map[string]float64{"asks": level, "waits": level, "advice": level}) {
				s.Scores = append(s.Scores, results.Score{Dimension: name, Item: item, Value: v})
			}
			must(t, json.NewEncoder(&trials).Encode(results.Trial{Key: results.Key{Episode: fmt.Sprint("e", i), Arm: arm, Repeat: 1}, Output: output, Scorings: []results.Scoring{s}}))
		}
	}
	must(t, os.WriteFile(a.Path(results.EpisodesFile), episodes.Bytes(), 0o600))
	must(t, os.WriteFile(a.Path(results.JournalFile), trials.Bytes(), 0o600))
	return a
}

// export returns a sheet's records: key, topic, text, asks, waits and advice.
func export(t *testing.T, a *results.Archive, rows int, seed uint64) [][]string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sheet.csv")
	_, err := Export(a, path, Options{Context: []string{"topic"}, Rows: rows, Seed: seed})
	must(t, err)
	data, err := os.ReadFile(path)
	must(t, err)
	data, marked := bytes.CutPrefix(data, []byte("\ufeff"))
	if !marked || bytes.Contains(data, []byte("second")) {
		t.Error("the sheet lacks a byte-order mark, or names an arm")
	}
	records, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	must(t, err)
	return records
}

// fill saves a sheet, with semicolons and its rows sorted, after edit has seen each row and the judge's level.
func fill(t *testing.T, records [][]string, edit func(row []string, level string)) string {
	t.Helper()
	var rows [][]string
	for _, row := range records[2:] {
		rows = append(rows, slices.Clone(row))
		edit(rows[len(rows)-1], row[2][len(row[2])-1:])
	}
	rows = append(rows, records[1])
	slices.SortFunc(rows, func(x, y []string) int { return strings.Compare(y[0], x[0]) })
	var b bytes.Buffer
	w := csv.NewWriter(&b)
	w.Comma, w.UseCRLF = ';', true
	must(t, w.WriteAll(append([][]string{records[0]}, rows...)))
	path := filepath.Join(t.TempDir(), "filled.csv")
	must(t, os.WriteFile(path, b.Bytes(), 0o600))
	return path
}

func TestASheetSpansArmsAndScores(t *testing.T) {
	a := archive(t, "t")
	records := export(t, a, 10, 0)
	if got := strings.Join(records[0], "|"); got != "row key|background: topic|text to rate|asks|waits|advice" || !strings.Contains(records[1][3], "5: Four.") {
		t.Fatalf("%q", records[:2])
	}
	strata := map[string]bool{}
	for _, row := range records[2:] {
		strata[row[2][:2]+row[2][len(row[2])-1:]] = true
		if strings.Join(row[3:], "") != "" || !strings.HasPrefix(row[1], "留学") {
			t.Errorf("%q", row)
		}
	}
	if len(strata) != 10 {
		t.Errorf("ten rows cover only %v", strata)
	}
	same := func(seed uint64) bool { return slices.EqualFunc(records, export(t, a, 10, seed), slices.Equal) }
	if !same(0) || same(1) {
		t.Error("the seed does not decide the sheet")
	}
}

func TestCellsAreSafeInASpreadsheet(t *testing.T) {
	prefix := strings.Repeat("=😀", 20_000)
	row := export(t, archive(t, prefix), 1, 0)[2]
	var text string
	for _, cell := range row[2 : len(row)-3] {
		text += strings.TrimPrefix(cell, "'")
		if cell[0] == '=' || len(utf16.Encode([]rune(cell))) > 32767 {
			t.Errorf("a cell is a formula, or too long: %.10q", cell)
		}
	}
	if !strings.HasPrefix(text, prefix) {
		t.Error("text was lost")
	}
}

func TestPeopleGiveLevelsAndTheRubricGivesPoints(t *testing.T) {
	a := archive(t, "t")
	records := export(t, a, 20, 0)
	one := fill(t, records, func(row []string, level string) { row[3], row[4], row[5] = level, level+",0", "2,5" })
	other := fill(t, records, func(row []string, level string) { row[0], row[3] = strings.ToUpper(row[0]), level })
	got, err := Agree(a, []string{one, other}, Options{})
	must(t, err)
	// The judge's mean level is 3, so on advice it is half a level of 10 points above people.
	for i, want := range []float64{5, 0, 0, 0, 5} {
		if d := got.Dimensions[i]; *d.Bias != want || d.N != 20 || (d.ReferenceICC != nil) != (d.Name == "asks") {
			t.Errorf("%s: bias %g, %+v", d.Name, *d.Bias, d)
		}
	}
	if w := strings.Join(got.Warnings, "\n"); !strings.Contains(w, "20 of the run's 80") || !strings.Contains(w, "blank: 40") {
		t.Error(w)
	}
}

func TestABadSheetIsNamed(t *testing.T) {
	a := archive(t, "t")
	records := export(t, a, 4, 0)
	with := func(column int, cell string) string {
		return fill(t, records, func(row []string, _ string) { row[column] = cell })
	}
	good := with(3, "3")
	for want, paths := range map[string][]string{
		"filled.csv:2: asks: 30 is not a level from 1 to 5": {with(3, "30")},
		"is not a number":    {with(3, "good")},
		"no level is filled": {with(3, "")},
		"the same row key":   {with(0, records[2][0])},
		"is not a row key":   {with(0, "Total")},
		"given twice":        {good, good},
		"has no row key":     {fill(t, export(t, archive(t, "other"), 4, 0), func([]string, string) {})},
	} {
		if _, err := Agree(a, paths, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
