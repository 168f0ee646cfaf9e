package portable_test

import (
	"encoding/json"
	"runtime"
	"testing"

	"github.com/exp/exp/results/internal/portable"
)

func TestPathsAreShortElsewhereAndWholeAtHome(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("its paths are Unix's")
	}
	t.Setenv("HOME", "/home/zoë")
	dir := t.TempDir()
	if err := portable.Note(dir, "/home/zoë/my app"); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"/home/zoë/my app":                        ".",
		"--data=/home/zoë/my app/d.jsonl":         "--data=./d.jsonl",
		"File \"/home/zoë/.venv/x.py\", line 3":   "File \"~/.venv/x.py\", line 3",
		"failed:\n/home/zoë/my app/a.py":          "failed:\n./a.py",
		"/home/zoë/my apple/a":                    "~/my apple/a",
		"https://example.com/home/zoë/my app/faq": "https://example.com/home/zoë/my app/faq",
		`a prompt about \u002e and \\u007e`:       `a prompt about \u002e and \\u007e`,
	} {
		whole, _ := json.Marshal(text)
		short := portable.Shorten(dir, whole)
		var got string
		if err := json.Unmarshal(portable.Restore(t.TempDir(), short), &got); err != nil || got != want {
			t.Errorf("elsewhere, %q is %q (%v)", text, got, err)
		}
		if back := portable.Restore(dir, short); string(back) != string(whole) {
			t.Errorf("at home, %s is %s", whole, back)
		}
	}
}
