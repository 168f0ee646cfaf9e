package cmd_test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
)

// verdictsFile holds, beside each config, what promptfoo itself gave for each case and target.
const verdictsFile = "verdicts.txt"

// eachConfig runs a test in a copy of each config's folder, whose models are on loopback.
func eachConfig(t *testing.T, test func(t *testing.T, w *workspace, frozen string)) {
	for name, interpreters := range map[string][]string{
		"text": nil, "weights": nil, "files": nil, "models": nil, "graded": nil, "sets": nil,
		"javascript": {"node"}, "retrieval": {"node"}, "python": {"python3"}, "transforms": {"node", "python3"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, interpreter := range interpreters {
				program(t, interpreter)
			}
			server, env := startGrader()
			defer server.Close()
			source := filepath.Join("testdata", "promptfoo", name)
			w := copyOf(t, source, "promptfooconfig.yaml", "http://127.0.0.1:9/v1", server.BaseURL("local"))
			w.env = slices.Concat(w.env, env, []string{"PATH=" + os.Getenv("PATH")})
			test(t, w, filepath.Join(source, verdictsFile))
		})
	}
}

// copyOf copies a folder, and replaces old and new texts in one of its files.
func copyOf(t testing.TB, dir, file string, oldnew ...string) *workspace {
	w := &workspace{TB: t, dir: t.TempDir()}
	w.env = isolated(w.dir)
	if err := os.CopyFS(w.dir, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	w.write(file, strings.NewReplacer(oldnew...).Replace(mustRead(t, filepath.Join(w.dir, file))))
	return w
}

func mustRead(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// verdict names a case by its description and short vars, which tell apart the cases of one test.
func verdict(description string, vars gjson.Result, target int, outcome string) string {
	var short []string
	for name, v := range vars.Map() {
		if text := strings.TrimSpace(v.Str); text != "" && !strings.Contains(description, "from a file") && description != "a var with vars" {
			if gjson.Valid(text) { // promptfoo's export lays JSON out afresh
				text = gjson.Get(text, "@ugly").Raw
			}
			short = append(short, fmt.Sprintf("%s=%q", name, text))
		}
	}
	slices.Sort(short)
	return fmt.Sprintf("%s (%s), target %d: %s\n", description, strings.Join(short, " "), target+1, outcome)
}

func sameVerdicts(t *testing.T, frozen string, lines []string) {
	slices.Sort(lines)
	if diff := udiff.Unified(frozen, "now", mustRead(t, frozen), strings.Join(lines, "")); diff != "" {
		t.Error(diff)
	}
}

func TestPromptfooConfigsPassAndFailAsInPromptfoo(t *testing.T) {
	eachConfig(t, func(t *testing.T, w *workspace, frozen string) {
		r := w.report("test", "promptfooconfig.yaml", "--gate", "overall>=0")
		archive, err := results.Open(filepath.Join(w.dir, r.Get("archive").Str))
		if err != nil {
			t.Fatal(err)
		}
		cases, err := archive.Cases()
		if err != nil {
			t.Fatal(err)
		}
		episodes := mustRead(t, archive.Path(results.EpisodesFile))
		var lines []string
		for _, c := range cases {
			e := gjson.Get(episodes, fmt.Sprintf("..#(id==%q)", c.Episode))
			target := slices.IndexFunc(archive.Manifest.Arms, func(a results.Arm) bool { return a.Name == c.Arm })
			lines = append(lines, verdict(e.Get("description").Str, e.Get("vars"), target, string(c.Outcome)))
		}
		sameVerdicts(t, frozen, lines)
	})
}

// TestFrozenVerdictsArePromptfoos runs the program that EXP_PROMPTFOO names, and
// writes any verdicts file that is missing. See docs/promptfoo.md.
func TestFrozenVerdictsArePromptfoos(t *testing.T) {
	program := os.Getenv("EXP_PROMPTFOO")
	if program == "" {
		t.Skip("EXP_PROMPTFOO is not set")
	}
	links, err := net.Interfaces()
	if err != nil || slices.ContainsFunc(links, func(l net.Interface) bool { return l.Flags&net.FlagUp != 0 && l.Flags&net.FlagLoopback == 0 }) {
		t.Fatal("promptfoo calls home: run this in a network namespace that has only loopback")
	}
	eachConfig(t, func(t *testing.T, w *workspace, frozen string) {
		c := exec.Command(program, "eval", "--no-cache", "--no-write", "--no-table", "--output", "out.json")
		c.Dir = w.dir
		c.Env = append(slices.DeleteFunc(w.env, func(v string) bool { return strings.Contains(v, "_PROXY=") }),
			"HOME="+w.dir, "PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1")
		if out, err := c.CombinedOutput(); exitStatus(err) != 0 && exitStatus(err) != 100 {
			t.Fatalf("%v\n%s", err, bytes.TrimSpace(out))
		}
		var lines []string
		for _, r := range gjson.Get(mustRead(t, filepath.Join(w.dir, "out.json")), "results.results").Array() {
			outcome := map[int64]string{0: "passed", 1: "failed", 2: "undecided"}[r.Get("failureReason").Int()]
			lines = append(lines, verdict(r.Get("testCase.description").Str, r.Get("vars"), int(r.Get("promptIdx").Int()), outcome))
		}
		if _, err := os.Stat(frozen); err != nil {
			slices.Sort(lines)
			if err := writeFile(frozen, strings.Join(lines, "")); err != nil {
				t.Fatal(err)
			}
		}
		sameVerdicts(t, frozen, lines)
	})
}
