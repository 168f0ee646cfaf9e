package page_test

import (
	"fmt"
	"io"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/archivetest"
	"github.com/exp/exp/results/internal/layout"
	"github.com/exp/exp/results/page"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/results/view"
)

const firstID = "#table tbody tr:first-child a"

// improved starts a run of n+extra episodes, of which the first n each gain a level.
func improved(t testing.TB, root string, n, extra int) *archivetest.Run {
	r := archivetest.Start(t, root, archivetest.Manifest(2, n+extra, "f"))
	for i := range n {
		r.Pair(fmt.Sprint("e", i), float64(2+i%3), float64(3+i%3))
	}
	return r
}

func TestWhyAnEpisodeGotWorseIsTwoClicksAway(t *testing.T) {
	r := improved(t, t.TempDir(), 30, 1)
	b := r.Judged("B", "今日は大阪で雨が降りました。Ｔｈｅ  End, at last.", 2, "the end ... LAST", "It names the wrong city.")
	b.Calls = []results.Call{{Role: "writer", Step: "rewrite.md", Model: "m", Prompt: "Rewrite it.", Cost: new(0.002), Tokens: results.Tokens{Input: 1200, Output: 7}}}
	r.Add(map[string]string{"id": "tokyo", "language": "ja", "topic": "天気"},
		r.Judged("A", "今日は東京で雨が降りました。Ｔｈｅ  End, at last.", 4, "雨が降り", "It is exact."), b)
	tab := open(t, saved(t, r))
	tab.shows(".lead", verdictOf(r.Tally.Report()))
	tab.is(`document.querySelectorAll(".whisker").length`, "3")
	tab.shows(".heat tbody b", "+1.00", "+1.00") // one episode in Japanese tells nothing
	tab.shows(".movement circle.down", "tokyo (4.00 → 2.00)")

	tab.click(firstID)
	tab.shows(".output del", "東京")
	tab.shows(".output ins", "大阪")
	tab.shows(".output mark", "雨が降り", "Ｔｈｅ  End", "last")
	tab.is(`document.querySelector(".output .text").lang`, "ja")
	tab.click(".chips button:last-child")
	tab.shows(".reason:focus .evidence span", "It is exact.", "It names the wrong city.")

	tab.click(`[data-key="diff"]`)
	tab.shows(".output ins")

	tab.click(".trace summary")
	tab.shows(".trace .r", "1,200 in, 7 out", "0 ms", "$0.002")
	tab.is(`document.querySelector(".trace dd").textContent`, "Rewrite it.")
	tab.click("#episode-body > div > details summary")
	tab.shows("#episode-body > div > details dd", "tokyo", "ja", "天気")
}

func TestATranscriptIsADialogue(t *testing.T) {
	r := archivetest.Start(t, t.TempDir(), archivetest.Manifest(2, 1, "f"))
	b := r.Judged("B", "Sunny.", 2, "Oslo", "It looks it up.")
	b.Transcript = []results.Message{
		{Role: "user", Content: "Weather?", Given: true},
		{Role: "assistant", ToolCalls: []byte(`[{"id":"1","function":{"name":"<img>","arguments":"Oslo"}}]`)},
		{Role: "tool", Content: "<img>", ToolCallID: "1"}, {Role: "assistant", Content: "Sunny."},
	}
	r.Add(map[string]string{"id": "e"}, r.Judged("A", "Rain.", 4, "", ""), b)
	tab := open(t, saved(t, r))
	tab.click(firstID)
	tab.shows(".output .speaker", "user", "assistant calls <img>", "tool <img> returns", "assistant")
	tab.shows(".output mark", "Oslo")
	tab.is("document.images.length", "0")
}

func TestMarkupInAnyFieldStaysText(t *testing.T) {
	const text = `</script><!--<script>window.ran=1</script><img src=x onerror="window.ran=1">'"&amp; %s +{{.}}<`
	m := archivetest.Manifest(2, 2, "f")
	m.Dataset.Name, m.Arms[0].Label, m.Notices, m.Command, m.Inputs = text, text, []string{text}, []string{text}, map[string]string{text: text}
	m.Arms[0].Scorers[0].Dimensions[1].Name = text
	root := t.TempDir()
	r := archivetest.Start(t, root, m)
	b := r.Judged("B", text+" more", 2, text, text)
	b.Calls = []results.Call{{Role: text, Step: text, Model: text, Prompt: text}}
	r.Add(map[string]string{"id": text, "language": text, text: text}, r.Judged("A", text, 3, text, text), b)
	r.Add(map[string]string{"id": "failed", "language": "en"}, &results.Trial{Key: results.Key{Arm: "B"}, Failure: text})
	server := httptest.NewServer(view.Handler(root))
	defer server.Close()

	for _, address := range []string{saved(t, r), server.URL + layout.RunPath(r.Manifest.ID)} {
		tab := open(t, address)
		tab.shows("h1", "rewrite on "+text)
		tab.click(".movement li a")
		tab.shows("#episode-name", text)
		tab.shows(".output .text", text, text+" more")
		tab.is(`document.querySelectorAll("details").forEach(d => d.open = true)`, "undefined")
		tab.is(`document.querySelectorAll(".folded").length`, "2")
		tab.is(`[window.ran, document.images.length, document.querySelectorAll("script:not([type])").length]`, ",0,1")
	}
}

func TestTheTableSortsFiltersAndPagesByKeyboard(t *testing.T) {
	r := improved(t, t.TempDir(), 120, 1)
	r.Pair("fell", 5, 1)
	tab := open(t, saved(t, r))
	tab.shows("#range", "1–50 of 121")
	tab.shows(firstID, "fell")
	tab.do(chromedp.Focus(chromedp.CSS("#table th button")))
	tab.press(kb.Enter)
	tab.shows("#table tbody tr:nth-child(3) a", "e2")
	tab.click("#forward")
	tab.shows(firstID, "e50")

	tab.do(chromedp.Focus(chromedp.CSS(firstID)))
	tab.press(kb.Enter)
	tab.shows("dialog[open] h2", "e50")
	tab.press("k")
	tab.shows(".output .text", "old e49", "new e49")
	tab.press(kb.Escape)
	tab.is(`[location.hash, document.querySelector("dialog").open]`, ",false")
	tab.shows("#range", "1–50 of 121")

	tab.choose("#show", "worse")
	tab.shows("#table tbody a", "fell")
	tab.choose("#show", "all")
	tab.choose("#search", "E11")
	tab.shows("#range", "1–11 of 11")
}

func TestAnEpisodeShowsEveryArmRepeatItemAndProblem(t *testing.T) {
	m := archivetest.Manifest(2, 1, "f")
	m.Repeats, m.Arms = 2, append(m.Arms, results.Arm{Name: "votes", Scorers: m.Arms[0].Scorers})
	r := archivetest.Start(t, t.TempDir(), m)
	list := r.Judged("A", `["same \"words\"", "same \"words\" again"]`, 3, `same "words"`, "second item")
	list.Scorings[0].Scores[1].Item = 2
	unscored := r.Judged("A", "unread", 0, "", "")
	unscored.Repeat, unscored.Scorings[0].Scores, unscored.Scorings[0].Error = 2, nil, "cut off"
	invented := r.Judged("B", "final", 4, "never said", "")
	invented.Scorings[0].Scores[1].QuoteNotFound = true
	r.Add(map[string]string{"id": "a b/ü", "language": "English"}, list, unscored,
		&results.Trial{Key: results.Key{Arm: "B"}, Output: "replaced", Unfinished: "outage"}, invented,
		&results.Trial{Key: results.Key{Arm: "B", Repeat: 2}, Failure: "refused"}, r.Judged("votes", "", 5, "", "no output of its own"))

	tab := open(t, saved(t, r)+"#episode="+url.QueryEscape("a b/ü"))
	tab.shows("#table td.trouble div", "B failed in 1 of 2", "A unscored in 1 of 2")
	tab.shows(".output .text", "1. same \"words\"\n\n2. same \"words\" again", "final")
	tab.is(`document.querySelector(".output mark").previousSibling.textContent.endsWith("2. ")`, "true")
	tab.shows(".quote .bad", "not found in the text")
	tab.shows(".alone .evidence span", "", "no output of its own")
	tab.click(`[data-key="repeat 2"]`)
	tab.shows(".problem", "Unscored by judge: cut off", "Failed: refused")

	tab.do(chromedp.EmulateViewport(360, 700))
	tab.is(`[document.documentElement, ...document.querySelectorAll("#episode-body, .card:has(.axis)")].some(e => e.scrollWidth > e.clientWidth)`, "false")
}

func TestARunWithNoTrialsStillHasAPage(t *testing.T) {
	open(t, saved(t, improved(t, t.TempDir(), 0, 3))).shows("#range", "No episodes")
}

func TestThePageFollowsTheSystemsThemeUntilSwitched(t *testing.T) {
	const background = `getComputedStyle(document.body).backgroundColor`
	tab := open(t, saved(t, improved(t, t.TempDir(), 1, 0)))
	tab.is(background, "rgb(247, 247, 245)")
	tab.click("#theme")
	tab.do(chromedp.Reload())
	tab.is(background, "rgb(18, 20, 23)")
	tab.is(`localStorage.clear()`, "undefined")
}

func TestASuiteListsItsFailingCasesFirst(t *testing.T) {
	m := archivetest.Manifest(2, 2, "f")
	checks := []results.Dimension{{Name: results.Overall, Scale: results.PassFail}, {Name: "polite", Scale: results.PassFail}}
	m.Questions = results.Questions{Cases: true}
	m.Kind, m.Contrasts, m.Arms = results.Suite, nil, []results.Arm{{Name: "bot", Scorers: []results.Scorer{{Name: "checks", Dimensions: checks}}}}
	r := archivetest.Start(t, t.TempDir(), m)
	r.Add(map[string]string{"id": "hello"}, r.Judged("bot", "Hello.", 1, "", ""))
	r.Add(map[string]string{"id": "refund"}, r.Judged("bot", "No.", 0, "", "It is curt."))
	tab := open(t, saved(t, r))
	tab.shows("#table tbody tr:first-child td", "refund", "fail", "fails polite", "")
	tab.click(firstID)
	tab.shows(".evidence", "fail", "failIt is curt.")
}

func TestAPageOverTheLimitKeepsTheEpisodesThatMatter(t *testing.T) {
	r := improved(t, t.TempDir(), 100, 3)
	r.Pair("x-fell", 5, 2)
	r.Pair("x-rose", 2, 5)
	r.Add(map[string]string{"id": "x-failed"}, &results.Trial{Key: results.Key{Arm: "B"}, Failure: "refused"})
	if err := r.WriteFile(page.File, func(w io.Writer) error { return page.WriteLimited(w, r.Dir, r.Tally, r.End(), 4000) }); err != nil {
		t.Fatal(err)
	}
	tab := open(t, fileURL(r.Path(page.File))+"#episode=e97")
	tab.is(`[...document.querySelectorAll("script[data-episode^=x]")].map(s => s.dataset.episode).sort()`, "x-failed,x-fell,x-rose")
	tab.shows("#range", "1–50 of 103")
	tab.is(`["limit", "episode-body"].every(id => document.getElementById(id).textContent.includes("exp view has them all"))`, "true")
}

func TestTheDiffKeepsALongestCommonSubsequence(t *testing.T) {
	tab := open(t, saved(t, improved(t, t.TempDir(), 1, 0)))
	// What is left of both texts must be equal, and as long as a plain recursion finds.
	tab.is(`(() => {
		let seed = 1;
		const pick = n => (seed = seed * 48271 % 2147483647) % n, words = () => Array.from({length: pick(9)}, () => "abc"[pick(3)]);
		const best = (x, y) => !x.length || !y.length ? 0 : x[0] === y[0] ? 1 + best(x.slice(1), y.slice(1)) : Math.max(best(x.slice(1), y), best(x, y.slice(1)));
		for (let i = 0; i < 300; i++) {
			const sides = [words(), words()], {ranges} = diff(...sides.map(w => w.join(" ")));
			const [a, b] = sides.map((w, s) => w.filter((_, k) => !ranges[s].some(r => r.start <= 2 * k && 2 * k < r.end)).join(""));
			if (a !== b || a.length !== best(...sides)) return sides.join(" / ");
		}
		return "ok";
	})()`, "ok")
	tab.is(`diff(..."ab".split("").map(c => (c + " b c d e f g h.\n").repeat(1000) + c)).ranges[0].length`, "1")
}

func TestARunInProgressRefreshesWithoutLosingThePlace(t *testing.T) {
	root := t.TempDir()
	r := improved(t, root, 70, 1)
	server := httptest.NewServer(view.Handler(root))
	defer server.Close()
	tab := open(t, server.URL)
	tab.click("#runs td a")
	tab.is(`document.querySelector(".lead").textContent.startsWith("Still running")`, "true")
	tab.choose("#search", "e")
	tab.click("#forward")
	tab.click(firstID)
	tab.is(`document.querySelectorAll(".output .text").length`, "2")
	const top = `Math.round(document.getElementById("episodes").getBoundingClientRect().top)`
	tab.is(`(scrollTo(0, document.getElementById("episodes").offsetTop - 100), `+top+`)`, "100")

	r.Pair("late", 1, 5)
	result := r.End()
	tab.shows(".lead", verdictOf(result))
	tab.shows("#range", "51–71 of 71")
	tab.is(`[document.querySelector("dialog").open, document.getElementById("search").value, document.getElementById("live").textContent, `+top+`]`, "true,e,,100")
}

func TestTrendsBreakWhereTheJudgeChangedAndDiffsRefuse(t *testing.T) {
	root := t.TempDir()
	for day, judge := range []string{"old", "old", "new", "new"} {
		r := archivetest.Start(t, root, archivetest.Manifest(day+1, 12, judge))
		for i := range 12 {
			r.Pair(fmt.Sprint("e", i), 3, float64(1+day+i%2))
		}
		r.End()
	}
	server := httptest.NewServer(view.Handler(root))
	defer server.Close()
	tab := open(t, server.URL+"/trend")
	tab.is(`[".point", ".path", ".break"].map(part => document.querySelector(".trend").querySelectorAll(part).length)`, "4,2,1")
	tab.click(`nav a[href="/diff"]`)
	tab.is(`document.querySelector(".lead.good").textContent.startsWith("B is better than before: overall +1.00")`, "true")
	tab.choose(`[name="before"]`, "2027-01-01/rewrite-090000")
	tab.click("form button")
	tab.shows("h1", "These runs cannot be compared")
}

// large has 4 KB outputs, and the inputs and prompts that go with them.
func large(b *testing.B, root string, episodes int) *archivetest.Run {
	r := archivetest.Start(b, root, archivetest.Manifest(2, episodes, "f"))
	for i := range episodes {
		text := strings.Repeat(fmt.Sprintf("Line %6d <b>of</b> a text. 東京の雨。\n", i), 89)
		rewritten := r.Judged("B", "Now "+text, float64(1+i%5), "Line", "A reason of an ordinary length, for one dimension.")
		rewritten.Millis, rewritten.Calls = float64(i), []results.Call{{Role: "writer", Prompt: text, Cost: new(float64(i) / 1e6)}}
		r.Add(map[string]string{"id": fmt.Sprint("e", i), "language": []string{"en", "ja"}[i%2], "outline": text},
			r.Judged("A", text, float64(1+i%4), "Line", "A reason of an ordinary length, for one dimension."), rewritten)
	}
	return r
}

// BenchmarkSave is what the page adds to the end of a run. The goal for 1,000 episodes is 60 ms.
func BenchmarkSave(b *testing.B) {
	for _, episodes := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(episodes), func(b *testing.B) {
			r := large(b, b.TempDir(), episodes)
			result := r.End()
			b.ReportAllocs()
			for b.Loop() {
				if err := page.Save(r.Archive, r.Tally, result); err != nil {
					b.Fatal(err)
				}
			}
			if info, err := os.Stat(r.Path(page.File)); err == nil {
				b.ReportMetric(float64(info.Size())/(1<<20), "MiB/page")
			}
		})
	}
}

// BenchmarkOpen loads a run of 10,000 episodes up to its table and first diff. The goal is 2 s.
func BenchmarkOpen(b *testing.B) {
	root := b.TempDir()
	r := large(b, root, 10_000)
	file := saved(b, r)
	load := func(tab tab, address string) {
		tab.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
		tab.click(firstID)
		tab.shows(".output ins", "Now")
	}
	b.Run("file", func(b *testing.B) {
		for tab := open(b, "about:blank"); b.Loop(); {
			load(tab, file)
		}
	})
	b.Run("viewer", func(b *testing.B) {
		for tab := open(b, "about:blank"); b.Loop(); {
			server := httptest.NewServer(view.Handler(root))
			load(tab, server.URL+layout.RunPath(r.Manifest.ID))
			server.Close()
		}
	})
}

// verdictOf is the sentence that the terminal and the chat give.
func verdictOf(r *results.Report) string {
	m, _ := report.Message(r, nil)
	return m.Lines[slices.IndexFunc(m.Lines, func(l string) bool { return strings.Contains(l, "95% interval") })]
}
