package cmd_test

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/serve"
)

var rewriteManual = flag.Bool("rewrite-manual", false, "put today's outputs into the tutorial and the guides")

var (
	// A file is a block after a line that ends in its name and a colon.
	shownFile    = regexp.MustCompile("(?s)`([\\w./-]+)`:\n\n```\\w*\n(.*?)```")
	shownConsole = regexp.MustCompile("(?s)```console\n.*?```")
	// A command goes on after a backslash, and its output runs to the next command.
	shownCommand = regexp.MustCompile("(?m)^\\$ ((?:.*\\\\\n)*.*)\n((?:(?:[^$`\n].*)?\n)*)")
	// Figures include dates, and the bars that draw intervals.
	shownFigure = regexp.MustCompile(`[-+]?\d[\d.,]*|[│├┤┼─●·]`)
)

// TestTheManualShowsRealOutputs runs each page in a folder of its own. A guide
// that links to the tutorial starts with the tutorial's files.
func TestTheManualShowsRealOutputs(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"sh", "curl", "python3", "node"} {
		program(t, name)
	}
	tutorial := filepath.Join("..", "docs", "tutorial.md")
	guides, _ := filepath.Glob(filepath.Join("..", "docs", "guides", "*.md"))
	tutorialText := readPage(t, tutorial)
	for _, path := range append(guides, tutorial) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			page, r := readPage(t, path), newReader(t)
			if strings.Contains(page, "(../tutorial.md") {
				r.save(tutorialText)
			}
			r.save(page)
			today := shownConsole.ReplaceAllStringFunc(page, func(block string) string {
				return shownCommand.ReplaceAllStringFunc(block, r.replay)
			})
			if r.commands == 0 {
				t.Error("the page shows no command")
			}
			if *rewriteManual {
				r.must(writeFile(path, today))
			}
		})
	}
}

func readPage(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// A reader does what a page says.
type reader struct {
	*workspace
	commands int
	status   int       // of the last command
	server   *exec.Cmd // exp serve
	address  string    // where it listens, in place of the page's address
}

func newReader(t *testing.T) *reader {
	models := providertest.Start(providertest.Options{Key: fakeSecret, Reply: shopModels})
	t.Cleanup(models.Close)
	w := &workspace{TB: t, dir: t.TempDir()}
	w.env = slices.Concat(isolated(w.dir), models.Env("openai"),
		[]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()})
	return &reader{workspace: w, address: "127.0.0.1:1"}
}

func (r *reader) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *reader) save(page string) {
	for _, file := range shownFile.FindAllStringSubmatch(page, -1) {
		r.must(os.MkdirAll(filepath.Join(r.dir, filepath.Dir(file[1])), 0o777))
		r.write(file[1], file[2])
	}
}

// replay runs one command, holds its output to the page's, and returns both as
// the page should show them. A last line of three dots stands for the rest.
func (r *reader) replay(shown string) string {
	parts := shownCommand.FindStringSubmatch(shown)
	line, want := parts[1], parts[2]
	r.commands++
	got := r.run(line)
	if lines := strings.SplitAfter(got, "\n"); strings.HasSuffix(want, "...\n") {
		got = strings.Join(lines[:min(len(lines), strings.Count(want, "\n")-1)], "") + "...\n"
	}
	words := func(s string) []string { return strings.Fields(shownFigure.ReplaceAllString(s, " ")) }
	same := slices.Equal(words(got), words(want)) && (line != "echo $?" || got == want)
	if !same && !*rewriteManual {
		r.Errorf("-rewrite-manual would show:\n$ %s\n%s", line, got)
	}
	return "$ " + line + "\n" + got
}

func (r *reader) run(line string) string {
	switch {
	case line == "echo $?":
		defer func() { r.status = 0 }()
		return fmt.Sprintln(r.status)
	case line == "exp serve &":
		return r.serve()
	case line == "kill %1; wait":
		r.must(r.server.Process.Signal(os.Interrupt))
		r.must(r.server.Wait())
		return ""
	case strings.HasSuffix(line, "--labels sheet.csv"):
		r.label("sheet.csv")
	}
	c := exec.Command("sh", "-c", strings.ReplaceAll(line, serve.DefaultAddress, r.address))
	var notices bytes.Buffer
	c.Dir, c.Env, c.Stderr = r.dir, r.env, &notices
	out, err := c.Output()
	r.status = exitStatus(err)
	if r.status != 0 && r.status != 1 {
		r.Errorf("%s: %v\n%s", line, err, &notices)
	}
	return string(out)
}

func (r *reader) serve() string {
	r.server = r.command("serve", "--listen", "127.0.0.1:0")
	r.server.Stdout = nil
	out, err := r.server.StdoutPipe()
	r.must(err)
	r.must(r.server.Start())
	r.Cleanup(func() { _ = r.server.Process.Kill() })
	url, err := bufio.NewReader(out).ReadString('\n')
	r.must(err)
	r.address = strings.TrimSpace(strings.TrimPrefix(url, "http://"))
	return strings.ReplaceAll(url, r.address, serve.DefaultAddress)
}

// label fills in a sheet in place of a person, who often agrees with the judge.
func (r *reader) label(name string) {
	text, err := os.ReadFile(filepath.Join(r.dir, name))
	r.must(err)
	rows, err := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF")))).ReadAll()
	r.must(err)
	for _, row := range rows[2:] {
		reply := row[slices.Index(row, "")-1]
		for i, column := range rows[0] {
			if _, ok := shopRubric[column]; ok {
				level, _ := shopLevel(column, reply)
				row[i] = fmt.Sprint(min(level+luck("person"+column+reply, 3)/2, 5))
			}
		}
	}
	var filled strings.Builder
	r.must(csv.NewWriter(&filled).WriteAll(rows))
	r.write(name, filled.String())
}

// luck is a number below n that only the text decides, so that a page's outputs never vary.
func luck(text string, n uint32) int { return int(crc32.ChecksumIEEE([]byte(text)) % n) }

// shopRubric has what the fake judge looks for in a reply, and its reasons.
var shopRubric = map[string]struct {
	sign      *regexp.Regexp
	good, bad string
}{
	"accuracy":  {regexp.MustCompile(`\d|free`), "It gives the policy's terms.", "It leaves out the policy's terms."},
	"next_step": {regexp.MustCompile(`Please`), "It says what to do next.", "The customer is not told what to do."},
	"tone":      {regexp.MustCompile(`Thank|Sorry`), "It is warm.", "It is curt."},
}

func shopLevel(dimension, reply string) (level int, reason string) {
	rule, noise := shopRubric[dimension], []int{-1, 0, 0, 0, 1}[luck(dimension+reply, 5)]
	if rule.sign.MatchString(reply) {
		return 4 + noise, rule.good
	}
	return 2 + noise, rule.bad
}

// shopModels plays the writer, the judge and the improver of the tutorial's bicycle shop.
// Unlike fakeModels it needs no marks in the prompts, which people read.
func shopModels(req providertest.Request) providertest.Reply {
	asked := gjson.Get(req.Schema, "properties")
	if !asked.Exists() {
		return providertest.Reply{Text: shopReply(req)}
	}
	blocks, answer := judge.Unfence(req.Prompt), map[string]any{}
	if asked.Get("prompt").Exists() {
		answer["why"] = "The weakest replies are curt."
		const rule = "Thank the customer first.\n"
		answer["prompt"] = rule + strings.TrimPrefix(blocks[0].Text, rule)
	} else {
		reply := blocks[slices.IndexFunc(blocks, func(b judge.Block) bool { return b.Name == judge.Subject })].Text
		for name := range asked.Map() {
			level, reason := shopLevel(name, reply)
			answer[name] = map[string]any{"quote": reply, "reason": reason, "level": level}
		}
	}
	text, _ := json.Marshal(answer)
	return providertest.Reply{Text: string(text)}
}

func shopReply(req providertest.Request) string {
	prompt, reply := req.System+req.Prompt, "We will look into it."
	if _, policy, ok := strings.Cut(prompt, "Policy: "); ok {
		reply, _, _ = strings.Cut(policy, "\n")
	}
	if strings.Contains(prompt, "Thank") {
		reply = "Thank you for writing. " + reply
	}
	if strings.Contains(prompt, "do next") && luck(prompt+req.Model, 8) > 0 {
		reply += " Please send us your order number."
	}
	return reply
}
