package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func needs(t *testing.T, l *Language) {
	t.Helper()
	if _, err := l.interpreter(); err != nil && os.Getenv("EXP_CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

func inline(t *testing.T, l *Language, dir, body string) *Function {
	t.Helper()
	needs(t, l)
	f, err := l.Inline(dir, body)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func file(t *testing.T, dir, ref, source string) *Function {
	t.Helper()
	needs(t, Of(FilePrefix+ref))
	name, _ := split(ref)
	if err := os.WriteFile(filepath.Join(dir, name), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := Of(FilePrefix+ref).File(dir, FilePrefix+ref, "usual")
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// call gives the result as text, or else the error.
func call(f *Function, output string) string {
	text, _ := json.Marshal(output)
	result, err := f.Call(context.Background(), text, json.RawMessage("{}"))
	if err != nil {
		return "error: " + err.Error()
	}
	return result.String()
}

func TestOutputsComeBackWhateverIsPrinted(t *testing.T) {
	outputs := []string{"", "a\nb\r\n\u2028\x00", `"); process.exit(1); ("`, `{"value":true}`, strings.Repeat("日本語😀", 100_000)}
	for language, body := range map[*Language]string{
		JavaScript: `console.log(output); require("fs").writeSync(1, output.slice(0, 9000)); return output`,
		Python:     "import os\nprint(output)\nos.write(1, b'no line end')\nreturn output",
	} {
		f := inline(t, language, t.TempDir(), body)
		var wg sync.WaitGroup
		for i := range 40 {
			wg.Go(func() {
				if want := fmt.Sprint(outputs[i%len(outputs)], i); call(f, want) != want {
					t.Errorf("%s: %.200q came back as %.200q", language.programs[0], want, call(f, want))
				}
			})
		}
		wg.Wait()
	}
}

func TestAProcessStaysUpUntilItCrashesOrHangs(t *testing.T) {
	for language, body := range map[*Language]string{
		JavaScript: `if (output == "crash") process.exit(3); while (output == "hang"); if (output == "throw") throw Error("no");
			return output == "flood" ? "x".repeat(9 << 20) : process.pid`,
		Python: "import os\nif output == 'crash': os._exit(3)\nwhile output == 'hang': pass\nif output == 'throw': raise SystemExit('no')\n" +
			"return 'x' * (9 << 20) if output == 'flood' else os.getpid()",
	} {
		f := inline(t, language, t.TempDir(), body)
		hasty := *f
		hasty.Timeout = 100 * time.Millisecond
		for _, c := range []struct {
			f            *Function
			output, want string
			survives     bool
		}{{f, "throw", ": no", true}, {f, "crash", "exit status 3", false}, {&hasty, "hang", "timed out", false}, {f, "flood", "larger than", false}} {
			before := call(f, "")
			if got := call(c.f, c.output); !strings.HasPrefix(got, "error") || !strings.Contains(got, c.want) {
				t.Errorf("%s: got %.200q", c.output, got)
			}
			if after := call(f, ""); strings.HasPrefix(after, "error") || (after == before) != c.survives {
				t.Errorf("%s: the process was %s, and is %s", c.output, before, after)
			}
		}
	}
}

func TestWhatOneCallLeavesRunningDoesNotSpoilTheNext(t *testing.T) {
	f := inline(t, JavaScript, t.TempDir(), `setImmediate(() => { throw Error("late") }); return output`)
	for i := range 5 {
		if got := call(f, fmt.Sprint(i)); got != fmt.Sprint(i) {
			t.Errorf("call %d: %s", i, got)
		}
	}
}

func TestFiles(t *testing.T) {
	for ref, source := range map[string]string{
		"a.js":          `module.exports = (o) => o + "!"`,
		"b.cjs:f":       `module.exports = { mark: "!", f(o) { return o + this.mark } }`,
		"c.mjs":         `export default async (o) => o + await "!"`,
		"d.mjs:f":       `export default () => 0; export const f = (o) => o + "!"`,
		"e.js":          `exports.default = (o) => o + "!"`,
		"f.py":          "async def usual(o, c): return o + '!'\nif __name__ == '__main__': raise Exception()",
		"json.py:A.f":   "import json\nclass A:\n  f = staticmethod(lambda o, c: o + json.loads('\"!\"'))",
		"with space.py": "from dataclasses import dataclass\n@dataclass\nclass M:\n  m: str\ndef usual(o, c): return o + M('!').m",
	} {
		if got := call(file(t, t.TempDir(), ref, source), "a"); got != "a!" {
			t.Errorf("%s: %s", ref, got)
		}
	}
	for ref, source := range map[string]string{"a.js:g": `module.exports = () => true`, "b.mjs": "export default (", "c.py": "import lacking"} {
		_, err := file(t, t.TempDir(), ref, source).Call(t.Context(), []byte("1"), []byte("{}"))
		if _, thrown := errors.AsType[Exception](err); err == nil || thrown {
			t.Errorf("%s: %v", ref, err)
		}
	}
}

func TestTypeScript(t *testing.T) {
	f := file(t, t.TempDir(), "a.mts", `export default (o: string): string => o + "!"`)
	can, _ := exec.Command("node", "-p", "!!process.features.typescript").Output()
	if got := call(f, "a"); (got == "a!") != strings.HasPrefix(string(can), "true") {
		t.Errorf("got %q from a node whose TypeScript is %s", got, can)
	}
}

func TestAFunctionRunsOnlyTheFileThatItHashed(t *testing.T) {
	dir := t.TempDir()
	first := file(t, dir, "a.js", `module.exports = () => "first"`)
	got := []string{call(first, "")}
	second := file(t, dir, "a.js", `module.exports = () => "second"`)
	got = append(got, call(first, ""), call(second, ""), call(first, ""))
	if want := "[first first second error: a.js has changed since exp began]"; fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
}

func TestAMissingInterpreterIsRefused(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := Python.Inline(".", "return True"); err == nil {
		t.Error("no error")
	}
}
