package labels

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/judge"
)

// frozen copies the archives that the fixtures in testdata were exported from. Those never change.
func frozen(t *testing.T) *results.Archive {
	t.Helper()
	root := t.TempDir()
	must(t, os.CopyFS(root, os.DirFS("../../../results/testdata/format1")))
	a, err := results.Find(root, "outline_critique")
	must(t, err)
	return a
}

func TestReleasedSheetsHoldInTheirRunAndInAnother(t *testing.T) {
	a := frozen(t)
	other := *a
	other.Manifest.Token = "another run of the same outputs"
	for form, bias := range map[string]float64{"form1": -0.5, "form2": -0.4} {
		for _, run := range []*results.Archive{a, &other} {
			got, err := Agree(run, []string{"testdata/" + form + ".csv"}, Options{})
			must(t, err)
			if *got.Dimensions[0].Bias != bias || (got.Verdicts != nil) != (form == "form2") {
				t.Errorf("%s: bias %g, verdicts %v", form, *got.Dimensions[0].Bias, got.Verdicts)
			}
		}
	}
}

const worth = "dimensions: [{name: worth, anchors: {1: Poor., 5: Good.}}]"

// experiment has 20 episodes, on each of which the judge prefers B. B fails on the first few.
func experiment(t *testing.T, pairwise bool, failures int) *results.Archive {
	t.Helper()
	rubric, err := judge.ParseRubric("r", []byte(worth))
	must(t, err)
	scorer, values := judge.New(rubric), []float64{2, 4}
	if pairwise {
		scorer, values = scorer.Pairwise(), []float64{0, 1}
	}
	scorers := []results.Scorer{{Name: "r", Fingerprint: "f", Relative: pairwise, Dimensions: scorer.Dimensions}}
	a, err := results.Create(t.TempDir(), results.Manifest{
		Inputs: map[string]string{"rubric r": worth}, Repeats: 1, Episodes: new(20), Contrasts: []results.Contrast{{A: "A", B: "B"}},
		Arms: []results.Arm{{Name: "A", Scorers: scorers}, {Name: "B", Scorers: scorers}},
	})
	must(t, err)
	var episodes, trials bytes.Buffer
	for i := range 20 {
		fmt.Fprintf(&episodes, `{"id":"e%d"}`+"\n", i)
		for arm, text := range []string{"plain", "fancy"} {
			scores := []results.Score{{Dimension: "overall", Value: values[arm]}, {Dimension: "worth", Value: values[arm]}}
			trial := results.Trial{Key: results.Key{Episode: fmt.Sprint("e", i), Arm: "AB"[arm : arm+1], Repeat: 1}, Output: fmt.Sprint(text, i)}
			if arm == 1 && i < failures {
				trial.Output, trial.Failure = "", "crashed"
			} else {
				trial.Scorings = []results.Scoring{{Scorer: "r", Fingerprint: "f", Scores: scores}}
			}
			must(t, json.NewEncoder(&trials).Encode(trial))
		}
	}
	must(t, os.WriteFile(a.Path(results.EpisodesFile), episodes.Bytes(), 0o600))
	must(t, os.WriteFile(a.Path(results.JournalFile), trials.Bytes(), 0o600))
	return a
}

// answered exports a sheet, and fills its last column by the first text of each row.
func answered(t *testing.T, a *results.Archive, o Options, answer func(text string) string) (path string, records [][]string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "sheet.csv")
	_, err := Export(a, path, o)
	must(t, err)
	data, err := os.ReadFile(path)
	must(t, err)
	records, err = csv.NewReader(bytes.NewReader(data)).ReadAll()
	must(t, err)
	text := slices.IndexFunc(records[0], func(name string) bool { return strings.Contains(name, "text") })
	for _, row := range records[2:] {
		row[len(row)-1] = answer(row[text])
	}
	var filled bytes.Buffer
	must(t, csv.NewWriter(&filled).WriteAll(records))
	must(t, os.WriteFile(path, filled.Bytes(), 0o600))
	return path, records
}

func prefer(word, liked, disliked string) func(string) string {
	return func(text string) string {
		if strings.HasPrefix(text, word) {
			return liked
		}
		return disliked
	}
}

func TestPeopleCanOverruleTheJudge(t *testing.T) {
	for pairwise, answer := range map[bool]func(string) string{false: prefer("plain", "5", "1"), true: prefer("plain", "first", "Second")} {
		a := experiment(t, pairwise, 0)
		path, records := answered(t, a, Options{}, answer)
		got, err := Agree(a, []string{path}, Options{})
		must(t, err)
		v := got.Verdicts
		if v.People.Overall.Verdict != results.Worse || v.Judge.Overall.Verdict != results.Better || v.People.Pairs != 20 || *got.Dimensions[0].Sides.Share != 1 {
			t.Errorf("pairwise %t: people %+v, the judge %+v", pairwise, v.People.Overall, v.Judge.Overall)
		}
		plainFirst := 0
		for row := range slices.Chunk(records[2:], len(records[2:])/20) {
			plainFirst += strings.Count(row[0][1], "plain")
		}
		if plainFirst < 5 || plainFirst > 15 {
			t.Errorf("pairwise %t: arm A comes first in %d of 20", pairwise, plainFirst)
		}
	}
}

func TestLabelsOfPairsAndOfSingleOutputsAreToldApart(t *testing.T) {
	for pairwise, c := range map[bool]struct{ answer, want string }{false: {"3", "without --pairwise"}, true: {"tie", "name a --pairwise run"}} {
		path, _ := answered(t, experiment(t, pairwise, 0), Options{}, func(string) string { return c.answer })
		if _, err := Agree(experiment(t, !pairwise, 0), []string{path}, Options{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("pairwise %t: %v", pairwise, err)
		}
	}
}

func TestFailingIsNoWayToWinPeopleOver(t *testing.T) {
	for pairwise, answer := range map[bool]func(string) string{false: prefer("fancy", "4", "3"), true: prefer("plain", "second", "first")} {
		a := experiment(t, pairwise, 10)
		path, _ := answered(t, a, Options{}, answer)
		got, err := Agree(a, []string{path}, Options{})
		must(t, err)
		if d := got.Verdicts.People.Overall; d.Delta != 1 || d.N != 10 || d.Verdict != results.Inconclusive {
			t.Errorf("pairwise %t: %+v", pairwise, d)
		}
	}
}

func TestTracesAreLabelledByTheirMonitorsRubric(t *testing.T) {
	root := t.TempDir()
	must(t, os.WriteFile(filepath.Join(root, "r.yaml"), []byte(worth), 0o600))
	rubric, err := judge.ParseRubric("r", []byte(worth))
	must(t, err)
	var dir string
	w := results.TraceWriter{
		Root: root, Begun: func(d string) { dir = d },
		Scorers: []results.Scorer{{Name: "tone", Fingerprint: "f", Roles: []string{"judge"}, Context: []string{"inputs"}, Dimensions: judge.New(rubric).Dimensions}},
	}
	for i := range 8 { // the same answer to each question, and a score that follows the question
		id, level := fmt.Sprint("t", i), float64(1+i%5)
		must(t, w.Append(&results.Trial{Key: results.TraceKey(id), Output: "Yes.", Inputs: fmt.Appendf(nil, `{"question":"%g?"}`, level)}))
		scores := []results.Score{{Dimension: "overall", Value: level}, {Dimension: "worth", Value: level}}
		must(t, w.Amend(results.Amendment(id, time.Now(), results.Scoring{Scorer: "tone", Fingerprint: "f", Scores: scores})))
	}
	must(t, w.Close())
	a, err := results.Open(dir)
	must(t, err)
	o := Options{Settings: &config.Config{Root: root, Monitors: []config.Monitor{{Scope: config.Scope{Name: "tone"}, Rubric: "r.yaml"}}}}
	_, records := answered(t, a, o, func(string) string { return "" })
	if got := strings.Join(records[0][1:], "|"); got != "background: question|text to rate|worth" || !strings.Contains(records[1][3], "5: Good.") {
		t.Fatalf("%q", records[:2])
	}
	records[0][0] = "row key"
	path := fill(t, records, func(row []string, _ string) { row[3] = row[1][:1] })
	for _, o := range []Options{o, {Settings: &config.Config{}}} {
		got, err := Agree(a, []string{path}, o)
		must(t, err)
		if d := got.Dimensions[0]; d.N != 8 || *d.MAE != 0 {
			t.Errorf("%+v", d)
		}
	}
}

func TestAMonitorsPromptNamesTheSheetsHeadings(t *testing.T) {
	settings := &config.Config{Monitors: []config.Monitor{{Prompt: `Does {output} answer { user_question } from {inputs}, as {"a": 1}?`}}}
	if got := new(grader).watch(settings)[0].value(); got != `Does “text to rate” answer “user question” from the background, as {"a": 1}?` {
		t.Error(got)
	}
}
