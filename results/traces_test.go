package results

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/exp/exp/results/internal/jsonl"
)

func traceAt(id string, at time.Time) *Trial {
	return &Trial{Key: TraceKey(id), Time: at, Groups: map[string]string{OperationField: "answer"}, Inputs: json.RawMessage(`{"q":"?"}`), Output: "!"}
}

func noError(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestAmendmentsFromOtherReplicasAndDaysJoinTheirTraces(t *testing.T) {
	defer func(n int) { traceWindow = n }(traceWindow)
	root, now := t.TempDir(), time.Date(2027, 1, 2, 23, 0, 0, 0, time.UTC)
	clock := func() time.Time { return now }
	one, two := &TraceWriter{Root: root, Now: clock}, &TraceWriter{Root: root, Now: clock}
	defer one.Close()
	defer two.Close()
	noError(t, one.Append(traceAt("a", now), traceAt("b", now), traceAt("a", now)), two.Append(traceAt("c", now)), two.Amend(Amendment("a", now, Rating(1, ""))))
	now = now.Add(2 * time.Hour)
	noError(t, one.Amend(Amendment("a", now, Rating(0, "no")), Amendment("c", now, Rating(0.5, "")), Amendment("lost", now, Rating(1, ""))), one.Append(traceAt("d", now)))
	for _, traceWindow = range []int{3, 100} {
		for p, want := range map[Period][]string{{}: {"a 0", "b", "c 0.5", "d"}, {Last: "2027-01-02"}: {"a 0", "b", "c 0.5"}, {First: "2027-01-03"}: {"d"}} {
			var got []string
			for trace, err := range ReadTraces(root, p) {
				noError(t, err)
				line := trace.Episode
				for _, s := range trace.Scorings {
					line += fmt.Sprint(" ", s.Scores[0].Value)
				}
				got = append(got, line)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%v in windows of %d: got %q, want %q", p, traceWindow, got, want)
			}
		}
	}
	a, err := Find(root, "2027-01-02/traces-230000")
	noError(t, err)
	r, err := a.Report()
	noError(t, err)
	if arm := r.Arms[0]; r.Status != Complete || arm.Planned != 2 || arm.Scored != 1 {
		t.Errorf("the first day is %s with %+v", r.Status, arm)
	}
	if info, _ := os.Stat(a.Dir); runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("others can read the traces: %v", info.Mode())
	}
}

func TestATraceWriterStartsAfreshAfterAFailedWrite(t *testing.T) {
	now := time.Date(2027, 1, 2, 9, 0, 0, 0, time.UTC)
	w := &TraceWriter{Root: t.TempDir(), Now: func() time.Time { return now }}
	defer w.Close()
	noError(t, w.Append(traceAt("a", now)), w.day.traces.file.Close())
	if w.Append(traceAt("b", now)) == nil {
		t.Fatal("a write to a closed file was acknowledged")
	}
	now = now.Add(time.Minute)
	noError(t, w.Append(traceAt("c", now)))
	var got string
	for trace, err := range ReadTraces(w.Root, Period{}) {
		noError(t, err)
		got += trace.Episode
	}
	if got != "ac" {
		t.Errorf("read %q", got)
	}
}

// The archive in testdata/traces1 came from exp serve, and stands for those that users keep. It never changes.
func TestEveryFieldOfAFrozenTraceArchiveIsRead(t *testing.T) {
	var got []string
	for trace, err := range ReadTraces(filepath.Join("testdata", "traces1"), Period{}) {
		noError(t, err)
		line := fmt.Sprintln(trace.Episode, trace.Operation(), trace.Time.Year(), string(trace.Inputs), trace.Output, trace.Failure, trace.Millis, trace.Blocked())
		for _, s := range trace.Scorings {
			line += fmt.Sprint(s.Scorer, "=", s.Scores[0].Value, " ")
		}
		got = append(got, strings.Join(strings.Fields(line), " "))
		for _, file := range []string{JournalFile, AmendmentsFile} {
			_, err := jsonl.Each(trace.Archive.Path(file), func(line []byte, _ jsonl.Span) error {
				return jsonv2.Unmarshal(line, new(Trial), jsonv2.RejectUnknownMembers(true))
			})
			noError(t, err)
		}
	}
	want := []string{
		`t1 answer 2027 {"question":"Ring me on [masked]"} Thank you. 120 false pii=1 polite=1 feedback=0`,
		`t2 answer 2027 {"input":"Any cure?"} 0 true pii=0`,
		`t3 summarise 2027 timeout 0 false`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestBlankLinesCRLFAndDamageHideNoOtherTrace(t *testing.T) {
	for name, end := range map[string]string{"blank": "\n\n", "crlf": "\r\n", "padded": "  \n \t", "damaged": "\n{\"episode\":\"b\",\"ms\":\n"} {
		w, now := &TraceWriter{Root: t.TempDir()}, time.Now()
		noError(t, w.Append(traceAt("b", now), traceAt("a", now), traceAt("c", now)))
		noError(t, w.Amend(Amendment("a", now, Rating(1, "")), Amendment("c", now, Rating(0, ""))), w.Close())
		a, err := Find(w.Root, "traces")
		noError(t, err)
		for _, file := range []string{JournalFile, AmendmentsFile} {
			text, err := os.ReadFile(a.Path(file))
			noError(t, err, os.WriteFile(a.Path(file), []byte(strings.ReplaceAll(string(text), "\n", end)), 0o600))
		}
		var got string
		for trace, err := range ReadTraces(w.Root, Period{}) {
			if err == nil {
				got += fmt.Sprint(trace.Episode, len(trace.Scorings))
			} else if name != "damaged" {
				t.Errorf("%s: %v", name, err)
			}
		}
		if got != "b0a1c1" {
			t.Errorf("%s: read %q", name, got)
		}
	}
}

func TestALateTraceCountsOnItsOwnDayWithAnEarlierRating(t *testing.T) {
	began := time.Date(2027, 1, 2, 12, 0, 0, 0, time.Local)
	now := began
	w := &TraceWriter{Root: t.TempDir(), Now: func() time.Time { return now }}
	noError(t, w.Amend(Amendment("late", now, Rating(1, ""))))
	now = now.AddDate(0, 0, 20)
	noError(t, w.Append(traceAt("punctual", now), traceAt("late", began)), w.Close())
	for day, want := range map[string]string{"2027-01-02": "late1", "2027-01-22": "punctual0"} {
		var got string
		for trace, err := range ReadTraces(w.Root, Period{day, day}) {
			noError(t, err)
			got += fmt.Sprint(trace.Episode, len(trace.Scorings))
		}
		if got != want {
			t.Errorf("%s: read %q", day, got)
		}
	}
}

func TestAnArchiveThatWasNeverClosedIsIncomplete(t *testing.T) {
	for want, end := range map[Status]func(*TraceWriter) error{
		Running: func(*TraceWriter) error { return nil }, Complete: (*TraceWriter).Close,
		Incomplete: func(w *TraceWriter) error { return w.day.close() }, // as the system does after a kill
	} {
		w := &TraceWriter{Root: t.TempDir()}
		noError(t, w.Append(traceAt("a", time.Now())), end(w))
		a, err := Find(w.Root, "traces")
		noError(t, err)
		listed, listErr := a.Excerpt(Overall)
		shown, err := a.Report()
		noError(t, listErr, err)
		if listed.Status != want || shown.Status != want {
			t.Errorf("listed as %s and shown as %s, want %s", listed.Status, shown.Status, want)
		}
		_ = w.Close()
	}
}

func TestADiffOfTracesSeesLaterScoresAndCountsConversations(t *testing.T) {
	root, judge := t.TempDir(), Scorer{Name: "judge", Dimensions: []Dimension{{Name: Overall, Scale: Scale{Min: 1, Max: 5, Step: 1}}}}
	for day := range 2 {
		now := time.Date(2027, 1, 2+day, 9, 0, 0, 0, time.UTC)
		w := &TraceWriter{Root: root, Now: func() time.Time { return now }, Scorers: []Scorer{judge, {Name: "second", Fingerprint: "2", Dimensions: judge.Dimensions}}}
		for i := range 60 {
			trace := traceAt(fmt.Sprint(day, "-", i), now)
			trace.Conversation = fmt.Sprint(day, "-", i/3)
			trace.Scorings = []Scoring{{Scorer: "second", Fingerprint: "2", Scores: []Score{{Dimension: Overall, Value: 3}}}}
			noError(t, w.Append(trace), w.Amend(Amendment(trace.Episode, now, Scoring{Scorer: "judge", Scores: []Score{{Dimension: Overall, Value: float64(2 + day + i%2)}}})))
		}
		noError(t, w.Close())
	}
	archives, _, err := TraceArchives(root, Period{})
	noError(t, err)
	for _, order := range [][2]int{{0, 1}, {1, 0}} {
		d, err := Diff(archives[order[0]], archives[order[1]])
		noError(t, err)
		if d.Overall == nil || d.Overall.Delta != float64(order[1]-order[0]) || d.NBefore != 20 || d.Dimensions[0].Name != "second.overall" || strings.Contains(fmt.Sprint(d.Warnings), "unscored") {
			t.Errorf("%+v, %q", d.Overall, d.Warnings)
		}
	}
}
