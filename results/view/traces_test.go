package view_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/exp/exp/results"
)

func TestTracesAreChartedSearchedAndShownAsText(t *testing.T) {
	const markup = "<img src=x>"
	w := &results.TraceWriter{Root: t.TempDir()}
	defer w.Close()
	for i := range 120 {
		trace := &results.Trial{
			Key: results.TraceKey(fmt.Sprint("t&", i)), Time: time.Now(), Groups: map[string]string{results.OperationField: markup},
			Inputs: []byte(`{"q":"` + markup + `"}`), Output: markup, Millis: float64(i), Scorings: []results.Scoring{results.Rating(float64(min(i, 1)), markup)},
		}
		if err := w.Append(trace); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{
		"/production": `<svg class="chart"`, "/traces": `href="/traces?from=100"`, "/traces?from=100": "id=t%260",
		"/traces?show=rated+bad": " 1 in all", "/traces?score=nothing<1": "no score is named", "/trace?id=t%260": "Input: q",
	} {
		if status, body := get(w.Root, path); status != 200 || !strings.Contains(body, want) || strings.Contains(body, markup) {
			t.Errorf("%s: status %d; it lacks %q or runs the markup", path, status, want)
		}
	}
	if status, _ := get(w.Root, "/trace?id=none"); status != 404 {
		t.Errorf("an unknown trace: status %d", status)
	}
}
