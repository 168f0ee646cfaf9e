package view_test

import (
	"fmt"
	"html"
	"regexp"
	"slices"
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

func TestEachPointLeadsToItsTracesFromAnyTimeZone(t *testing.T) {
	defer func(zone *time.Location) { time.Local = zone }(time.Local)
	// The server runs across its midnight, and gets one trace in five a week late.
	now := time.Date(2027, 1, 9, 22, 0, 0, 0, time.FixedZone("Tokyo", 9*3600))
	w := &results.TraceWriter{Root: t.TempDir(), Now: func() time.Time { return now }}
	defer w.Close()
	for i := range 60 {
		now = now.Add(5 * time.Minute)
		trace := &results.Trial{
			Key: results.TraceKey(fmt.Sprint("t", i)), Time: now, Groups: map[string]string{results.OperationField: fmt.Sprint("a&", i%2)},
			Tags: map[string]string{"version": fmt.Sprint(i % 3)}, Output: "- a bullet\n+ another", Calls: []results.Call{{Cost: new(1e-5 + float64(i)*1e-8)}},
		}
		if i%5 == 0 {
			trace.Time = now.AddDate(0, 0, -7)
		}
		if err := w.Append(trace); err != nil {
			t.Fatal(err)
		}
	}
	point, tick := regexp.MustCompile(`<a class="point" href="([^"]+)"><title>[^<]*n = (\d+)`), regexp.MustCompile(`text-anchor="end">([^<]+)`)
	for _, minutes := range []int{-11 * 60, 5*60 + 45, 9 * 60, 14 * 60} {
		time.Local = time.FixedZone("reader", minutes*60)
		for _, path := range []string{"/production?per=day", "/production?per=hour", "/production?by=version"} {
			_, body := get(w.Root, path)
			points := point.FindAllStringSubmatch(body, -1)
			for _, p := range points {
				if _, list := get(w.Root, html.UnescapeString(p[1])); !strings.Contains(list, " "+p[2]+" in all") {
					t.Fatalf("%d minutes east: %s does not list %s traces", minutes, p[1], p[2])
				}
			}
			ticks := tick.FindAllString(body, -1)
			if len(points) == 0 || len(slices.Compact(slices.Clone(ticks))) < len(ticks) {
				t.Errorf("%s has %d points, and the ticks %q", path, len(points), ticks)
			}
		}
		_, list := get(w.Root, "/traces?search=t55")
		link := regexp.MustCompile(`href="(/trace\?[^"]+)"`).FindStringSubmatch(list)[1]
		status, body := get(w.Root, html.UnescapeString(link))
		if status != 200 || strings.Contains(body, `<span class="down">`) || strings.Contains(body, ">0ms") || !strings.Contains(list, ">unknown<") {
			t.Errorf("%s: status %d; it colours bullets or makes up a latency", link, status)
		}
	}
}
