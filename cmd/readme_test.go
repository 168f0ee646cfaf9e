package cmd_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func readme(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestTheReadmeShowsTheRealOutputAndItsCommandsRun(t *testing.T) {
	t.Parallel()
	w, exp := &workspace{TB: t, dir: t.TempDir()}, buildExp(t)
	w.env = append(os.Environ(), isolated(w.dir)...)
	run := func(line string) string {
		c := w.command(strings.Fields(line)...)
		c.Path = exp
		if err := c.Run(); err != nil {
			t.Fatalf("exp %s: %v\n%s", line, err, c.Stderr)
		}
		return fmt.Sprint(c.Stdout)
	}
	// The archive's name and the latency depend on the clock.
	timeless := func(s string) string { return regexp.MustCompile(`Archive: .*| +\d+ms`).ReplaceAllString(s, "") }
	first := regexp.MustCompile("(?s)\\$ go run ./cmd/exp (.*?)\n(.*?)```").FindStringSubmatch(readme(t))
	if got := run(first[1]); timeless(got) != timeless(first[2]) {
		t.Errorf("the README should show:\n%s", got)
	}
	commands := regexp.MustCompile(`(?m)^exp ([^#\n]+)`).FindAllStringSubmatch(readme(t), -1)
	if len(commands) < 5 {
		t.Errorf("only %d commands were found", len(commands))
	}
	for _, command := range commands {
		run(command[1])
	}
}

func TestTheDocsLinkOnlyToFilesThatExist(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join("..", "docs", "*.md"))
	guides, _ := filepath.Glob(filepath.Join("..", "docs", "guides", "*.md"))
	for _, page := range append(append(pages, guides...), filepath.Join("..", "README.md")) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range regexp.MustCompile(`\]\(([a-z./][\w./-]*)(#[\w-]+)?\)`).FindAllSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), string(link[1]))); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
