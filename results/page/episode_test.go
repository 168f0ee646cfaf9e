package page_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/archivetest"
	"github.com/exp/exp/results/page"
	"github.com/exp/exp/results/report"
)

// finished is [saved] with the report that the engine makes, which has names and reasons.
func finished(t testing.TB, r *archivetest.Run) string {
	t.Helper()
	if err := page.Save(r.Archive, r.Tally, r.FinalReport(r.Tally, nil)); err != nil {
		t.Fatal(err)
	}
	return fileURL(r.Path(page.File))
}

func inRepeat(n int, t *results.Trial) *results.Trial {
	t.Repeat = n
	return t
}

func crash(arm string) *results.Trial {
	return &results.Trial{Key: results.Key{Arm: arm}, Failure: "exit status 1"}
}

// sees waits until nothing hides the first element that matches: neither the window's edge nor a box that scrolls.
func (b tab) sees(selector string) {
	b.t.Helper()
	b.is(`((e, r = e.getBoundingClientRect()) => [0.2, 0.8].every(at => e.contains(document.elementFromPoint(r.left + at * r.width, r.top + at * r.height))))(document.querySelector(`+quoted(selector)+`))`, "true")
}

func suiteOf(t testing.TB, repeats int, checks ...results.Dimension) *archivetest.Run {
	m := archivetest.Manifest(2, 2, "f")
	checks = append([]results.Dimension{{Name: results.Overall, Scale: results.PassFail}}, checks...)
	m.Kind, m.Questions, m.Repeats, m.By, m.Contrasts = results.Suite, results.Questions{Cases: true}, repeats, nil, nil
	m.Arms = []results.Arm{{Name: "bot", Scorers: []results.Scorer{{Name: "checks", Dimensions: checks}}}}
	m.Command = []string{"exp", "test", "--command", "sh -c 'echo $A'", "--gate", "overall>=90%", ""}
	return archivetest.Start(t, t.TempDir(), m)
}

func TestACaseThatFailsOnceOpensOnThatRepeat(t *testing.T) {
	r := suiteOf(t, 3)
	r.Add(map[string]string{"id": "flaky"}, r.Judged("bot", "Yes.", 1, "", ""), inRepeat(2, r.Judged("bot", "Yes.", 1, "", "")), inRepeat(3, r.Judged("bot", "No.", 0, "", "")))
	r.Add(map[string]string{"id": "once"}, r.Judged("bot", "Yes.", 1, "", ""), inRepeat(2, crash("bot")), inRepeat(3, r.Judged("bot", "Yes.", 1, "", "")))
	tab := open(t, finished(t, r))
	tab.shows("#command", `exp test --command 'sh -c '\''echo $A'\''' --gate 'overall>=90%' ''`)
	tab.choose("#show", "failing")
	tab.shows("#table td.r:has(.bad)", "fail in 1 of 3", "fail in 1 of 3")
	tab.click(".cases a")
	tab.shows(".output .text", "No.")
	tab.press("j")
	tab.shows(".problem", "Failed: exit status 1")
	tab.shows(".repeats td", "fail in 1 of 3", "pass", "failed", "pass")
}

func TestAFaultFailsAtOneAndHasItsSpansMarked(t *testing.T) {
	const leak = "ann@example.org"
	text := "東京 🙂 cafe\u0301: " + leak + "."
	list := `[ "clean", {"to":  "` + leak + `"}, "` + text + `"]`
	found := func(item int, in string) results.Score {
		at := strings.Index(in, leak)
		return results.Score{Dimension: "pii", Item: item, Value: 1, Quote: "(withheld)", Spans: []results.Span{{Start: at, End: at + len(leak)}}}
	}
	r := suiteOf(t, 1, results.Dimension{Name: "pii", Scale: results.PassFail, Better: results.Lower})
	plain, chat, items, clean := r.Judged("bot", text, 0, "", ""), r.Judged("bot", text, 0, "", ""), r.Judged("bot", list, 0, "", ""), r.Judged("bot", "Hello.", 1, "", "")
	plain.Scorings[0].Scores[1], chat.Scorings[0].Scores[1], clean.Scorings[0].Scores[1].Value = found(0, text), found(0, text), 0
	chat.Transcript = []results.Message{{Role: "user", Content: "Is it " + leak + "?"}, {Role: "assistant", Content: text}}
	items.Scorings[0].Scores = append(items.Scorings[0].Scores[:1], found(2, `{"to":  "`+leak+`"}`), found(3, text))
	for id, trial := range map[string]*results.Trial{"a": plain, "b": chat, "c": items, "d": clean} {
		r.Add(map[string]string{"id": id}, trial)
	}
	tab := open(t, finished(t, r))
	tab.choose("#dimension", "pii")
	tab.shows("#table td.r :is(.bad, .good)", "fail", "fail", "fail", "pass")
	tab.choose("#show", "failing")
	tab.shows("#table tbody a", "a", "b", "c")
	tab.click(firstID)
	tab.shows(".output mark.fault", leak)
	tab.shows(`[data-dimension="pii"] .evidence .bad`, "fail")
	tab.press("j")
	tab.is(`document.querySelector(".speaker ~ .speaker ~ mark.fault")?.textContent`, leak)
	tab.press("j")
	tab.shows(".output mark.fault", leak, leak)
}

func TestWhatACheckFoundInAnEarlierReplyIsMarked(t *testing.T) {
	r := suiteOf(t, 1, results.Dimension{Name: "pii", Scale: results.PassFail, Better: results.Lower})
	chat := r.Judged("bot", "Bye.", 0, "", "")
	chat.Transcript = []results.Message{{Role: "user", Content: "Is it a@b.org?"}, {Role: "assistant", Content: "東京: a@b.org."}, {Role: "user", Content: "Thanks."}, {Role: "assistant", Content: "Bye."}}
	chat.Scorings[0].Scores[1] = results.Score{Dimension: "pii", Value: 1, InTranscript: []results.MessageSpan{{Message: 1, Span: results.Span{Start: 8, End: 15}}}}
	r.Add(map[string]string{"id": "a"}, chat)
	tab := open(t, finished(t, r))
	tab.click(firstID)
	tab.shows(".output .speaker ~ .speaker ~ mark.fault", "a@b.org")
}

func TestCasesBreakAndAreFixedOnTheChosenDimension(t *testing.T) {
	m := archivetest.Manifest(4, 4, "f")
	checks := []results.Scorer{{Name: "checks", Dimensions: []results.Dimension{
		{Name: results.Overall, Scale: results.PassFail}, {Name: "tone", Scale: results.PassFail}, {Name: "pii", Scale: results.PassFail, Better: results.Lower},
	}}}
	m.Kind, m.Questions, m.By = results.Suite, results.Questions{Cases: true, Control: true}, nil
	m.Arms = []results.Arm{{Name: "A", Scorers: checks}, {Name: "B", Scorers: checks}}
	r := archivetest.Start(t, t.TempDir(), m)
	checked := func(arm string, tone, pii float64) *results.Trial {
		scores := []results.Score{{Dimension: results.Overall, Value: tone * (1 - pii)}, {Dimension: "tone", Value: tone}, {Dimension: "pii", Value: pii}}
		return &results.Trial{Key: results.Key{Arm: arm}, Output: "Hello.", Scorings: []results.Scoring{{Scorer: "checks", Scores: scores}}}
	}
	r.Add(map[string]string{"id": "rude"}, checked("A", 1, 0), checked("B", 0, 0))
	r.Add(map[string]string{"id": "leaks"}, checked("A", 1, 0), checked("B", 1, 1))
	r.Add(map[string]string{"id": "was rude"}, checked("A", 0, 0), checked("B", 1, 0))
	r.Add(map[string]string{"id": "leaked"}, checked("A", 1, 1), checked("B", 1, 0))
	tab := open(t, finished(t, r))
	for _, c := range [][]string{{"overall", "broke", "leaks", "rude"}, {"tone", "broke", "rude"}, {"pii", "broke", "leaks"}, {"pii", "fixed", "leaked"}} {
		tab.choose("#dimension", c[0])
		tab.choose("#show", c[1])
		tab.shows("#table tbody a", c[2:]...)
	}
}

func TestAChangeStandsBesideEachRepeatsScoreOrFailure(t *testing.T) {
	m := archivetest.Manifest(2, 1, "f")
	m.Repeats = 3
	r := archivetest.Start(t, t.TempDir(), m)
	r.Add(map[string]string{"id": "e"}, r.Judged("A", "a1", 2, "", ""), inRepeat(2, r.Judged("A", "a2", 4, "", "")), inRepeat(3, r.Judged("A", "a3", 3, "", "")),
		crash("B"), inRepeat(2, r.Judged("B", "b2", 5, "", "")), inRepeat(3, crash("B")))
	tab := open(t, finished(t, r)+"#episode=e")
	tab.shows(".repeats td", "3.00", "2.00", "4.00", "3.00", "5.00", "failed", "5.00", "failed")
	tab.shows(".chips .bad", "B failed in 2 of 3")
	tab.shows(".output .text", "a2", "b2")
	tab.shows(`[data-dimension="depth"] :is(h4, .each)`, "depth +2.00▲ over the repeats", "repeats: 2.00, 4.00, 3.00", "repeats: failed, 5.00, failed")
}

func TestAPairwiseQuotationGoesToTheSideThatItIsFrom(t *testing.T) {
	m := archivetest.Manifest(2, 1, "f")
	judge := &m.Arms[0].Scorers[0]
	judge.Relative, judge.Dimensions[0].Scale, judge.Dimensions[1].Scale = true, results.PassFail, results.PassFail
	r := archivetest.Start(t, t.TempDir(), m)
	a, b := r.Judged("A", "It cites a Study of 2019.", 0, "", ""), r.Judged("B", "It is so.", 0, "a study of 2019", "A has a source.")
	a.Scorings[0] = b.Scorings[0].Mirror()
	r.Add(map[string]string{"id": "e"}, a, b)
	tab := open(t, finished(t, r)+"#episode=e")
	tab.shows(`.output[data-arm="A"] mark`, "a Study of 2019")
	tab.shows(`.reason [data-arm="A"] q`, "a study of 2019")
	tab.shows(`.reason [data-arm="B"] q`)
	tab.shows(`[data-dimension="depth"] .evidence b`, "win", "loss")

	var terminal bytes.Buffer
	e, err := r.Episode("e")
	if err != nil || report.WriteEpisode(&terminal, report.Text, e) != nil {
		t.Fatal(err)
	}
	if ofA, ofB, _ := strings.Cut(terminal.String(), "\nB\n"); !strings.Contains(ofA, "“a study") || strings.Contains(ofB, "“a study") {
		t.Errorf("the terminal has the quotation elsewhere:\n%s", &terminal)
	}
}

func TestAPanelSpellsAFractionAsTheTableDoes(t *testing.T) {
	r := archivetest.Start(t, t.TempDir(), archivetest.Manifest(1, 1, "f"))
	r.Pair("e", 4.0/3, 2.125)
	open(t, finished(t, r)+"#episode=e").shows(`[data-dimension="overall"] .evidence b`, "1.33", "2.12")
}

func TestAFindingLeadsToItsQuotationAndItsEpisodes(t *testing.T) {
	for _, stages := range []int{1, 2} {
		m := archivetest.Manifest(2, 9, "f")
		m.Kind, m.Questions, m.Repeats = results.Audit, results.Audit.Questions(), 2
		m.Arms, m.Contrasts = m.Arms[2-stages:], m.Contrasts[:stages-1]
		judge := &m.Arms[0].Scorers[0]
		for i := range 14 {
			judge.Dimensions = append(judge.Dimensions, results.Dimension{Name: fmt.Sprint("d", i), Scale: judge.Dimensions[0].Scale})
		}
		r := archivetest.Start(t, t.TempDir(), m)
		filler := strings.Repeat("A line.\n", 200)
		for i := range 9 {
			var trials []*results.Trial
			for _, arm := range m.Arms {
				weak := inRepeat(2, r.Judged(arm.Name, filler+"The weak spot.\n"+filler, 5, "", "Fine."))
				if i < 6 {
					weak.Scorings[0].Scores[15] = results.Score{Dimension: "d13", Value: 1, Quote: "The weak spot.", Reason: "Thin."}
				}
				first := r.Judged(arm.Name, filler, 5, "", "Fine.")
				first.Scorings[0].Scores[15].Value = 3
				trials = append(trials, first, weak)
			}
			r.Add(map[string]string{"id": fmt.Sprint("e", i)}, trials...)
		}
		tab := open(t, finished(t, r))
		tab.click(".finding p a")
		tab.sees(`[data-dimension="d13"] [data-arm="B"] q`)
		tab.sees(`.output[data-arm="B"] mark.chosen`)
		tab.press(kb.Escape)
		tab.is("location.hash", "")
		tab.shows(".finding b a", "poor in 6 of 9 episodes")
		tab.click(".finding b a")
		tab.shows("#table tbody a", "e0", "e1", "e2", "e3", "e4", "e5")
		tab.sees(firstID)
	}
}

// grid has arms that score 1, 2, 3 and so on, up to 5, on episodes with UUIDs and titles. The last arm fails on the first.
func grid(t testing.TB, arms int, output string) *archivetest.Run {
	m := archivetest.Manifest(2, 8, "f")
	scorers := m.Arms[0].Scorers
	m.Arms, m.Contrasts, m.By = nil, nil, []string{"language", "team"}
	for i := range arms {
		m.Arms = append(m.Arms, results.Arm{Name: fmt.Sprintf("prompts/p%d.md", i), Scorers: scorers})
		if i > 0 {
			m.Contrasts = append(m.Contrasts, results.Contrast{A: m.Arms[0].Name, B: m.Arms[i].Name})
		}
	}
	r := archivetest.Start(t, t.TempDir(), m)
	for e := range 8 {
		var trials []*results.Trial
		for i, arm := range m.Arms {
			trial := r.Judged(arm.Name, fmt.Sprint(output, i), float64(min(1+i, 5)), "", "As it is.")
			trial.Millis, trial.Calls = 1200, []results.Call{{Role: "writer", Prompt: "Write it.", Cost: new(0.001 * float64(1+i))}}
			trials = append(trials, trial)
		}
		if e == 0 {
			trials[arms-1] = crash(m.Arms[arms-1].Name)
		}
		fields := map[string]string{
			"id": fmt.Sprintf("3f2a9c1%d-04dc-8c46-2986-c992bcf87554", e), "title": "A title that is a whole sentence, and goes on for a while",
			"language": "português-do-brasil-e-de-portugal",
		}
		r.Add(fields, trials...)
		for _, trial := range trials {
			trial.Groups["team"] = "customer-success-and-developer-relations"
			if err := r.Tally.Add(trial); err != nil {
				t.Fatal(err)
			}
		}
	}
	return r
}

func TestAnyTwoArmsOfAGridCanBeCompared(t *testing.T) {
	address := finished(t, grid(t, 4, "text ")) + "#episode=3f2a9c11-04dc-8c46-2986-c992bcf87554"
	tab := open(t, address+"&arm=prompts/p1.md")
	tab.shows(".output .text", "text 0", "text 1")
	for _, step := range []struct{ key, arm, a, b, change string }{
		{"a", "p3", "3", "1", "-2.00▼"}, {"b", "p2", "3", "2", "-1.00▼"}, {"a", "p2", "2", "3", "+1.00▲"},
	} {
		tab.is(`(s => (s.selectedIndex = [...s.options].findIndex(o => o.text.includes("`+step.arm+`")), s.dispatchEvent(new Event("change"))))(document.querySelector('[data-key="`+step.key+`"]'))`, "true")
		tab.shows(".output .text", "text "+step.a, "text "+step.b)
		tab.shows(".chips .change", step.change, step.change)
	}
}

func TestKeysScrollAnEpisodeAndLeaveNoTrace(t *testing.T) {
	tab := open(t, "about:blank")
	tab.do(chromedp.Navigate(finished(t, grid(t, 2, strings.Repeat("A line.\n", 200)))))
	tab.do(chromedp.EmulateViewport(1280, 500))
	const focused = `document.activeElement.closest("tr")?.sectionRowIndex`
	for _, keys := range []string{"", "j", "jk", "jj"} {
		tab.do(chromedp.Focus(chromedp.CSS(firstID)))
		tab.press(kb.Enter)
		tab.shows("dialog[open] h2", "3f2a9c11-04dc-8c46-2986-c992bcf87554")
		row := 0
		for _, key := range keys {
			row += map[rune]int{'j': 1, 'k': -1}[key]
			tab.press(string(key))
			tab.shows("dialog[open] h2", fmt.Sprintf("3f2a9c1%d-04dc-8c46-2986-c992bcf87554", 1+row))
		}
		tab.press(kb.PageDown)
		tab.is(`document.getElementById("episode-body").scrollTop > 100`, "true")
		tab.press(kb.Escape)
		tab.is(`[location.hash, `+focused+`]`, fmt.Sprint(",", row))
	}
	tab.is(`history.back()`, "undefined")
	tab.is("location.href", "about:blank")
}

func TestComposedAndDecomposedTextsAreTheSame(t *testing.T) {
	r := archivetest.Start(t, t.TempDir(), archivetest.Manifest(2, 1, "f"))
	r.Add(map[string]string{"id": "e"}, r.Judged("A", "\u00e9t\u00e9 \ud55c\uae00 \u304c", 3, "", ""),
		r.Judged("B", "e\u0301te\u0301 \u1112\u1161\u11ab\u1100\u1173\u11af \u304b\u3099", 3, "e\u0301te\u0301", ""))
	tab := open(t, finished(t, r)+"#episode=e")
	tab.shows(".legend label", "Mark changes (the same text, in other Unicode forms)")
	tab.shows(".output :is(ins, del, mark)", "\u00e9t\u00e9")
}
