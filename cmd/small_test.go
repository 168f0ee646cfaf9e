package cmd_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exp/exp/results"
)

// clone commits what the workspace's .gitignore lets through, and returns a colleague's copy.
func (w *workspace) clone() *workspace {
	w.Helper()
	colleague := &workspace{TB: w.TB, dir: w.TempDir(), models: w.models, env: w.env}
	for _, args := range [][]string{
		{"init"}, {"add", "--", ".", ":!.cache"}, {"-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "Runs"}, {"clone", ".", colleague.dir},
	} {
		git := exec.Command(program(w, "git"), args...)
		git.Dir, git.Env = w.dir, w.env
		if out, err := git.CombinedOutput(); err != nil {
			w.Fatalf("git %v: %v\n%s", args, err, out)
		}
	}
	return colleague
}

func (w *workspace) output(args ...string) (string, int) {
	c := w.command(args...)
	status := exitStatus(c.Run())
	return fmt.Sprint(c.Stdout, c.Stderr), status
}

func TestTheSmallFilesInGitGiveTheFiguresOfTheWholeArchives(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, 30, "gain=0.6", "noise=0.3", "bad=0.45", "cut=0.2")
	w.write("exp.yaml", "data: d.jsonl\n")
	w.output("init")
	// Two thirds of these are the same episodes, and the others only have the same ids.
	w.write("later.jsonl", strings.NewReplacer(`"topic 2`, `"subject 2`, `"Outline 2`, `"Draft 2`).Replace(episodes(34)))
	w.write("rows.csv", "topic,outline\n"+rows(0, 14))
	w.write("shifted.csv", "topic,outline\n"+rows(3, 17))
	var ids []string
	for _, flags := range [][]string{
		{"--by", "language", "--repeats", "2"}, {"--by", "language", "--data", "later.jsonl"}, {"--data", "rows.csv"}, {"--data", "shifted.csv"}, {"--below", "4"},
	} {
		r := w.report(append([]string{"run", "outline_critique", "--no-cache"}, flags...)...)
		if ids = append(ids, r.Get("id").Str); len(ids) == 1 && r.Get("arms.1.failed").Int()*r.Get("arms.1.unscored").Int() == 0 {
			t.Fatalf("the run needs failed and unscored trials: %s", r.Get("arms"))
		}
	}
	w.report("run", "aa", "--data", filepath.Join(w.dir, "d.jsonl"), "--results", "results")
	colleague := w.clone()

	colleague.eachFile("results", func(path string, data []byte) {
		if !slices.Contains(results.SmallFiles, filepath.Base(path)) || bytes.Contains(data, []byte(w.dir)) || bytes.Contains(data, []byte("Outline 1")) {
			t.Errorf("%s is no small file, or holds a path or an episode", path)
		}
	})
	commands := [][]string{
		{"list", "outline_critique"}, {"trend", "outline_critique"}, {"show", ids[0]},
		{"diff", ids[0], ids[1]}, {"diff", ids[0], ids[1], "--by", "language"}, {"diff", ids[2], ids[3]}, {"diff", ids[1], ids[2]}, {"diff", ids[0], ids[4]},
	}
	for _, args := range commands {
		for _, format := range []string{"text", "json"} {
			want, _ := w.output(append(args, "--format", format)...)
			if got, status := colleague.output(append(args, "--format", format)...); got != want || status != 0 {
				t.Errorf("exp %v gives\n%s\nwant\n%s", args, got, want)
			}
		}
	}
	// One side may be whole, and the other small.
	want := w.report("diff", ids[0], ids[1]).Get("arms").Raw
	if got := colleague.report("diff", ids[0], filepath.Join(w.dir, "results", ids[1])).Get("arms").Raw; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}

	w.models.takeCalls()
	for _, args := range [][]string{
		{"show", ids[0], "--episode", "e1"}, {"rejudge", ids[0]}, {"resume", ids[0]}, {"diff", ids[0], ids[1], "--by", "topic"},
	} {
		if got, status := colleague.output(args...); status != 2 || !strings.Contains(got, "only the small files") || w.models.takeCalls() > 0 {
			t.Errorf("exp %v: status %d\n%s", args, status, got)
		}
	}

	file := filepath.Join(colleague.dir, "results", ids[0], results.FiguresFile)
	if text, err := os.ReadFile(file); err != nil || os.WriteFile(file, text[:len(text)/2], 0o600) != nil {
		t.Fatal(err)
	}
	if got, status := colleague.output("diff", ids[0], ids[1]); status != 2 || !strings.Contains(got, "figures.jsonl is damaged") {
		t.Errorf("status %d\n%s", status, got)
	}
}

func rows(from, to int) (text string) {
	for i := from; i < to; i++ {
		text += fmt.Sprintf("The subject numbered %d,An outline numbered %[1]d of quality=%d\n", i, 2+i%3)
	}
	return text
}
