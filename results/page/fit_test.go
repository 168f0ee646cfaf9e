package page_test

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/exp/exp/results"
)

// cutOff lists the boxes that hide some of their content.
const cutOff = `[document.documentElement, ...document.querySelectorAll(".scroll, .text, .drawing, dialog, #episode-body")]
	.filter(e => e.scrollWidth > e.clientWidth + 1 || getComputedStyle(e).overflowY !== "visible" && e.scrollHeight > e.clientHeight + 1).map(e => e.textContent.slice(0, 60))`

func searched(t testing.TB) string {
	r := grid(t, 2, "text")
	why := strings.Repeat("It asks for a source. ", 12)
	r.Manifest.Search = &results.Search{
		Prompt: "prompts/p0.md", Original: strings.Repeat("Write well.\n", 80), Text: "Write better.", Rounds: 1, Tuning: 8,
		Proposals: []*results.Proposal{{Number: 1, Round: 1, Why: why, Text: "Write better.", Episodes: 8, Gain: 1}, {Number: 2, Round: 1, Parent: 1, Why: why, Dropped: "it is the same as another"}},
	}
	return finished(t, r)
}

func (b tab) onPaper() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(700, 1000), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error { // A4, less its margins
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
		return err
	}))
	b.is(`dispatchEvent(new Event("beforeprint"))`, "true")
}

func TestEveryColumnPrintsInDarkInk(t *testing.T) {
	for _, address := range []string{finished(t, grid(t, 2, "text")), finished(t, grid(t, 6, "text")), finished(t, grid(t, 24, "text")), searched(t)} {
		tab := open(t, address)
		tab.is(`document.documentElement.dataset.theme = "dark"`, "dark")
		tab.onPaper()
		tab.is(cutOff, "")
		tab.is(`[getComputedStyle(document.body).color, document.querySelectorAll("#summary details:not([open])").length]`, "rgb(28, 33, 40),0")
	}
}

func TestAnOpenEpisodePrintsWhole(t *testing.T) {
	tab := open(t, finished(t, grid(t, 2, strings.Repeat("A line.\n", 500))))
	tab.click(firstID)
	tab.is(`document.querySelectorAll(".output .text").length`, "2")
	pdf, err := chromedp.Run(tab.ctx, chromedp.PrintToPDF())
	if sheets := bytes.Count(pdf, []byte("/Type /Page\n")); err != nil || sheets < 9 || sheets > 13 {
		t.Errorf("500 lines took %d sheets (%v)", sheets, err)
	}
	tab.is(`document.querySelectorAll("details[open]").length`, "0")
	tab.onPaper()
	tab.is(cutOff, "")
	tab.is(`["#summary", ".trace dd"].map(s => document.querySelector(s).checkVisibility())`, "false,true")
}

func TestLongNamesLeaveRoomForTheRest(t *testing.T) {
	for _, address := range []string{finished(t, grid(t, 2, "text")), finished(t, grid(t, 6, "text")), searched(t)} {
		for _, width := range []int64{1280, 390} {
			tab := open(t, address)
			tab.do(chromedp.EmulateViewport(width, 800))
			tab.is(`[document.documentElement, ...document.querySelectorAll(".ranking .scroll, .frontier, .descent, .card:has(.axis)")].some(e => e.scrollWidth > e.clientWidth)`, "false")
			tab.choose("#show", "with a problem")
			tab.is(`void document.getElementById("episodes").scrollIntoView()`, "undefined")
			tab.shows(firstID, "3f2a9c10…")
			tab.sees("#table td.trouble div")
			tab.click(firstID)
			tab.sees("#close")
			tab.sees(".output .text")
			tab.is(`document.querySelector("dialog > header").offsetHeight < innerHeight / 5`, "true")
			tab.is(`(e => e.scrollWidth > e.clientWidth)(document.getElementById("episode-body"))`, "false")
		}
	}
}
