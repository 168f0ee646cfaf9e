package page_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/archivetest"
	"github.com/exp/exp/results/view"
)

// serve starts a viewer, and returns its address.
func serve(t *testing.T, root string) string {
	server := httptest.NewServer(view.Handler(root))
	t.Cleanup(server.Close)
	return server.URL
}

// says waits until the page's text has, or lacks, some words.
func (b tab) says(words string, want bool) {
	b.t.Helper()
	b.is(`document.querySelector("main").textContent.includes(`+quoted(words)+`)`, strconv.FormatBool(want))
}

func (b tab) selectText(selector string) {
	b.t.Helper()
	b.is(`(getSelection().selectAllChildren(document.querySelector(`+quoted(selector)+`)), getSelection().isCollapsed)`, "false")
}

func addPairs(r *archivetest.Run, from, to int) *archivetest.Run {
	for i := from; i < to; i++ {
		r.Pair(fmt.Sprint("e", i), 2, float64(3+i%2))
	}
	return r
}

func TestAPageFollowsAKillAndAResume(t *testing.T) {
	for name, selected := range map[string]string{"nothing selected": "", "the title selected": "h1", "the status selected": ".lead"} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			r := addPairs(archivetest.Start(t, root, archivetest.Manifest(1, 12, "f")), 0, 4)
			tab := open(t, serve(t, root)+"/runs/"+r.Manifest.ID)
			after := func(step func(), words, badge string) {
				t.Helper()
				if selected != "" {
					tab.selectText(selected)
				}
				step()
				tab.says(words, true)
				tab.is(`document.getElementById("live").textContent !== ""`, badge)
			}
			after(r.Kill, "Incomplete", "false")
			tab.says("Still running", false)
			if selected == "h1" {
				tab.is(`getSelection()`, "rewrite on episodes.jsonl")
			}
			after(r.Resume, "Still running", "true")
			after(func() { addPairs(r, 4, 8).End() }, "Incomplete", "false")
			tab.shows("#range", "1–8 of 8")

			// A page that is opened on a stopped run follows it too.
			tab.do(chromedp.Reload())
			after(func() { r.Resume(); addPairs(r, 8, 12).End() }, "12 episodes", "false")
			tab.says("Incomplete", false)
			tab.shows("#range", "1–12 of 12")
		})
	}
}

func TestTheIndexFollowsAKillWithAWordSelected(t *testing.T) {
	root := t.TempDir()
	r := addPairs(archivetest.Start(t, root, archivetest.Manifest(1, 12, "f")), 0, 4)
	tab := open(t, serve(t, root))
	tab.says("running", true)
	tab.selectText("#runs td a")
	r.Kill()
	tab.says("incomplete", true)
}

// addTraces records two operations on three days with a gap, and three hours of each day.
func addTraces(t *testing.T, root string) {
	w := &results.TraceWriter{Root: root}
	defer w.Close()
	y, m, d := time.Now().Date()
	for i := range 90 {
		trace := &results.Trial{
			Key: results.TraceKey(fmt.Sprintf("trace-%02d", i)), Time: time.Date(y, m, d-[]int{9, 2, 1}[i/30], 9+i%3, i%30, 0, 0, time.Local),
			Groups: map[string]string{results.OperationField: []string{"answer", "search"}[i%2]},
			Output: "- a bullet\n+ another", Millis: float64(100 + i), Calls: []results.Call{{Cost: new(1e-5 + float64(i)*1e-8)}},
		}
		if err := w.Append(trace); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAPointOnProductionLeadsToItsTracesByClickAndKeyboard(t *testing.T) {
	root := t.TempDir()
	addTraces(t, root)
	address := serve(t, root)
	tab := open(t, address+"/production?per=day")
	const operations = `[...new Set([...document.querySelectorAll("tbody td:nth-child(3)")].map(e => e.textContent))]`
	tab.is(`(([a, b, c]) => Math.round((b - a) / (c - b)))([...document.querySelector(".chart").querySelectorAll("circle")].map(e => e.cx.baseVal.value))`, "7")
	tab.is(`[...document.querySelectorAll(".chart")].every(chart => (ticks => new Set(ticks).size === ticks.length)([...chart.querySelectorAll("[text-anchor=end]")].map(e => e.textContent)))`, "true")
	tab.click(".point circle")
	tab.says("15 in all", true)
	tab.is(operations, "answer")

	tab.do(chromedp.Navigate(address + "/production?per=hour&since=10d"))
	tab.do(chromedp.Focus(chromedp.CSS("form button")))
	tab.press(kb.Tab + kb.Tab) // the chart, which scrolls, and then its first point
	tab.is(`[document.activeElement.matches(".point"), getComputedStyle(document.activeElement).outlineStyle]`, "true,solid")
	tab.press(kb.Enter)
	tab.says(" 5 in all", true)
	tab.is(operations, "answer")

	tab.do(chromedp.Navigate(address + "/traces"))
	tab.choose("[name=search]", " TRACE-07 ")
	tab.click("form button")
	tab.says(" 1 in all", true)
	tab.click("tbody a")
	tab.shows("h1", "Trace trace-07")
	tab.says("- a bullet", true)
	tab.shows("main .up, main .down")
}

func TestNoPageOfTheViewerOverflowsAPhone(t *testing.T) {
	root := t.TempDir()
	addTraces(t, root)
	for day := range 2 {
		m := archivetest.Manifest(day+1, 8, "f")
		m.Name = "a_name_that_is_far_too_long_for_one_line_of_a_small_phone"
		addPairs(archivetest.Start(t, root, m), 0, 8).End()
	}
	full, empty := serve(t, root), serve(t, t.TempDir())
	tab := open(t, full)
	tab.do(chromedp.EmulateViewport(320, 640))
	for _, address := range []string{full, empty} {
		for _, path := range []string{"/", "/trend", "/diff", "/production", "/traces", "/trace?id=trace-07"} {
			if address == empty && path == "/trace?id=trace-07" {
				continue
			}
			tab.do(chromedp.Navigate(address + path))
			tab.is(`[location.pathname + location.search, document.documentElement.scrollWidth <= innerWidth]`, path+",true")
			tab.is(`[...document.querySelectorAll(".bar a, .bar button")].every(e => e.getBoundingClientRect().right <= innerWidth)`, "true")
			tab.is(`[...document.querySelectorAll(":is(#runs, #traces) td")].every(e => e.getBoundingClientRect().right <= innerWidth)`, "true")
			if address == empty {
				tab.is(`document.querySelector(".lead code")?.textContent.startsWith("exp ")`, "true")
			}
		}
	}
}

func TestATrendFallsBackToOverallForANameThatLacksTheDimension(t *testing.T) {
	root := t.TempDir()
	for day := range 4 {
		m := archivetest.Manifest(day+1, 8, "f")
		if day < 2 {
			m.Name, m.Arms[0].Scorers[0].Dimensions[1].Name = "other", "tone"
		}
		addPairs(archivetest.Start(t, root, m), 0, 8).End()
	}
	tab := open(t, serve(t, root)+"/trend?dimension=depth")
	tab.says("rewrite, B: depth", true)
	tab.choose("[name=name]", "other")
	tab.click("form button")
	tab.says("other, B: overall", true)
	tab.says("no scores for depth", true)
	tab.is(`[document.querySelectorAll(".trend .chart").length, document.querySelector("[name=dimension]").value]`, "2,overall")
}

func TestDiffOpensOnRunsThatCompareAndFindsARejudging(t *testing.T) {
	root := t.TempDir()
	start := func(m results.Manifest) *archivetest.Run { return addPairs(archivetest.Start(t, root, m), 0, 8) }
	old, second, third := start(archivetest.Manifest(1, 8, "old")), start(archivetest.Manifest(2, 8, "f")), start(archivetest.Manifest(3, 8, "f"))
	offline := archivetest.Manifest(4, 8, "stand-in")
	offline.Models = map[string]results.Model{"judge": {Provider: "offline"}}
	for _, r := range []*archivetest.Run{old, second, third, start(offline), start(offline)} {
		r.End()
	}
	start(archivetest.Manifest(5, 12, "f")).Kill()
	addTraces(t, root)
	address := serve(t, root)
	tab := open(t, address+"/diff")
	tab.shows("h1", second.Manifest.ID+" → "+third.Manifest.ID)

	tab.do(chromedp.Navigate(address + "/diff?before=" + old.Manifest.ID + "&after=" + third.Manifest.ID))
	tab.says("exp rejudge", true)
	again := start(archivetest.Manifest(6, 8, "f"))
	if err := again.SaveOrigin(&old.Manifest); err != nil {
		t.Fatal(err)
	}
	again.End()
	tab.do(chromedp.Reload())
	tab.shows("h1", again.Manifest.ID+" (outputs of 2027-01-01) → "+third.Manifest.ID)
	tab.says("exp rejudge", false)
}

func TestARunThatLostItsJournalIsFlaggedAsDamaged(t *testing.T) {
	root := t.TempDir()
	r := addPairs(archivetest.Start(t, root, archivetest.Manifest(1, 8, "f")), 0, 8)
	r.End()
	address := serve(t, root)
	tab := open(t, address+"/runs/"+r.Manifest.ID)
	tab.says("B is better", true)
	if err := os.Truncate(r.Path(results.JournalFile), 10); err != nil {
		t.Fatal(err)
	}
	tab.do(chromedp.Reload())
	tab.says("Damaged: trials.jsonl holds 0 of the 16 trials", true)
	tab.says("B is better", false)
	tab.do(chromedp.Navigate(address))
	tab.says("damaged", true)
}
