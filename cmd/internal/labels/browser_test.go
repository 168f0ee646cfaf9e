package labels

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/sheet"
)

// startBrowser gives each test a profile of its own, and so an empty storage.
func startBrowser(t *testing.T) context.Context {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if testing.Short() || err != nil && os.Getenv("EXP_CI") == "" {
		t.Skip("drives chromium")
	}
	must(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	t.Cleanup(func() { cancel(); free() })
	must(t, chromedp.Do(ctx))
	return ctx
}

type tab struct {
	t     *testing.T
	ctx   context.Context
	close func()
}

// openTab fails the test if the page throws, or breaks its content security policy.
func openTab(parent context.Context, t *testing.T) tab {
	ctx, closeTab := chromedp.NewContext(parent)
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	var watching sync.WaitGroup
	b := tab{t, ctx, func() { closeTab(); cancel(); watching.Wait() }}
	t.Cleanup(b.close)
	b.do(chromedp.EmulateViewport(1280, 800))
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for m, err := range messages {
			if err == nil && (m.Type == chromedp.ConsoleError || m.Type == chromedp.ConsoleException) {
				t.Errorf("the page reports: %s", m.Text)
			}
		}
	})
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) load(path string) tab {
	b.t.Helper()
	b.do(chromedp.Navigate((&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()))
	return b
}

func (b tab) press(keys string) { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

func (b tab) read(expression string) string {
	b.t.Helper()
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	must(b.t, err)
	return got
}

func (b tab) until(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(15 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never: %s\nthe page says: %s", what, b.read("document.body.innerText"))
		}
	}
}

func (b tab) is(expression, want string) {
	b.t.Helper()
	b.until(expression+" is "+want, func() bool { return b.read(expression) == want })
}

func (b tab) tap(selector string) {
	b.t.Helper()
	b.read(`document.querySelector(` + strconv.Quote(selector) + `).scrollIntoView({block: "center"})`)
	b.do(chromedp.Tap(chromedp.CSS(selector)))
}

// save presses the button, and returns the file that the browser writes.
func (b tab) save() string {
	b.t.Helper()
	dir := b.t.TempDir()
	_, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	must(b.t, err)
	b.do(chromedp.Click(chromedp.CSS("#save")))
	var files []string
	b.until("a file is saved", func() bool {
		files, _ = filepath.Glob(filepath.Join(dir, "*.csv"))
		if len(files) == 0 {
			return false
		}
		info, err := os.Stat(files[0])
		return err == nil && info.Size() > 0
	})
	return files[0]
}

const chosen = `[...document.querySelectorAll("[aria-pressed=true]")].map(e => e.value)`

func exportPage(t *testing.T, a *results.Archive, rows int) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sheet.html")
	_, err := Export(a, path, Options{Context: []string{"topic"}, Rows: rows})
	must(t, err)
	return path
}

func TestLabellingInABrowserFromStartToFinish(t *testing.T) {
	const markup = `</script><!--<img src=x onerror="throw 1"> `
	chromium, a := startBrowser(t), archive(t, markup)
	path := exportPage(t, a, 8)
	b := openTab(chromium, t).load(path)
	level := func() string { return b.read(`document.querySelector("#texts .text").textContent.at(-1)`) }
	for i := range 8 {
		b.is(`$("place").textContent`, fmt.Sprintf("%d of 8", i+1))
		b.is(`document.querySelector("#texts .text").textContent.startsWith(`+strconv.Quote(markup)+`)`, "true")
		if i == 3 {
			b.press("2")
			b.do(chromedp.SendKeys(chromedp.CSS("#comment"), `=1, "odd"; 変`))
			b.close()
			b = openTab(chromium, t).load(path)
			b.is(`[$("place").textContent, $("done").textContent, `+chosen+`, $("unkept").hidden]`, "4 of 8,3 done,2,true")
			b.press(kb.ArrowUp + strings.Repeat(map[bool]string{true: "5", false: "1"}[level() < "3"], 3) + kb.Enter)
			continue
		}
		b.press(strings.Repeat(level(), 3) + kb.Enter)
	}
	b.is(`$("summary").textContent.includes("8 of 8")`, "true")
	early := b.save()
	b.do(chromedp.SendKeys(chromedp.CSS("#name"), "Aiko"))
	aiko := b.save()

	b.read(`confirm = () => true`)
	b.do(chromedp.Click(chromedp.CSS("#reset")))
	b.is(`$("done").textContent`, "0 done")
	b.press(strings.Repeat(level(), 3) + kb.Enter)
	b.press(strings.Repeat(level(), 3))

	got, err := Agree(a, []string{early, aiko, b.save()}, Options{})
	must(t, err)
	if d := got.Dimensions[0]; d.N != 8 || d.ReferenceN != 2 {
		t.Errorf("two people gave %+v", d)
	}
	if d := got.Disagreements; len(d) != 1 || len(d[0].Comments) != 1 || d[0].Comments[0].By != "Aiko" || d[0].Comments[0].Text != `=1, "odd"; 変` {
		t.Errorf("%+v", d)
	}
}

// everyKind has a row for each kind of answer.
func everyKind(t *testing.T) string {
	t.Helper()
	texts := []sheet.Block{{Name: "first text", Text: "مرحبا بالعالم، هذه تجربة.\nThen English."}, {Name: "second text", Text: "ワルファリンの投与量は、INRで調整します。"}}
	long := []sheet.Block{{Name: "text to rate", Text: strings.Repeat("https://example.com/", 30)}}
	s := sheet.Sheet{
		Questions: []sheet.Question{
			{Name: "clarity", Choices: pairChoices}, {Name: "refusal", Choices: yesNo(false)},
			{Name: "to_ten", Choices: steps(results.Scale{Max: 10, Step: 1})}, {Name: "to_hundred", Choices: steps(results.Scale{Max: 100, Step: 1})},
		},
		Rows: []sheet.Row{{Key: "a", Texts: texts, Asks: []string{"clarity"}}, {Key: "b", Texts: long, Asks: []string{"refusal", "to_ten", "to_hundred"}}},
	}
	var text strings.Builder
	must(t, s.WritePage(&text, "kinds"))
	path := filepath.Join(t.TempDir(), "kinds.html")
	must(t, os.WriteFile(path, []byte(text.String()), 0o600))
	return path
}

func TestEveryScaleWorksByKeyWithoutStorage(t *testing.T) {
	b := openTab(startBrowser(t), t)
	_, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: `Object.defineProperty(window, "localStorage", {get() { throw new DOMException("", "SecurityError") }})`,
	})
	must(t, err)
	b.load(everyKind(t)).is(`$("unkept").hidden`, "false")
	b.press(kb.Enter)
	b.is(`$("place").textContent`, "1 of 2")
	b.press("3" + kb.Enter + "n" + "10" + "75")
	b.is(chosen, "0,10,75")
	b.press(kb.Backspace + kb.ArrowUp + "1" + kb.Enter + "100")
	saved, err := os.ReadFile(b.save())
	must(t, err)
	if !strings.Contains(string(saved), ",tie,,,\r\n") || !strings.HasSuffix(string(saved), ",,0,1,100\r\n") {
		t.Errorf("%q", saved)
	}
}

func TestEveryScaleWorksByTouchOnAPhone(t *testing.T) {
	const fits = `document.documentElement.scrollWidth == 320 && [...document.querySelectorAll("button")].every(e => !e.offsetHeight || Math.min(e.offsetHeight, e.offsetWidth) >= 44)`
	b := openTab(startBrowser(t), t)
	b.do(chromedp.EmulateViewport(320, 640, chromedp.EmulateMobile, chromedp.EmulateTouch))
	b.load(everyKind(t)).is(fits, "true")
	b.is(`[...document.querySelectorAll(".text")].map(e => getComputedStyle(e).direction + e.lang)`, "rtl,ltrja")
	b.tap(`[value=second]`)
	b.is(chosen, "second")
	b.tap("#next")
	b.is(`$("place").textContent`, "2 of 2")
	for _, choice := range []string{`[aria-label=refusal] [value="1"]`, `[aria-label=to_ten] [value="10"]`, `[value="64"]`} {
		b.tap(choice)
	}
	b.is(chosen+` + " " + $("done").textContent`, "1,10,64 2 done")
	b.is(fits, "true")
	b.tap("#next")
	b.is(`!$("end").hidden && `+fits, "true")
}
