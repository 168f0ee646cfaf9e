package cmd_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/cmd"
)

// TestMain puts the real command on PATH as "exp".
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"exp": cmd.Main}) }

type scriptCommand = func(ts *testscript.TestScript, neg bool, args []string)

// scriptCommands holds the commands that other test files add from init.
var scriptCommands = map[string]scriptCommand{}

// TestStories runs the scripts in testdata/script. Beside testscript's own commands they have:
//
//	exits N COMMAND...     run a command that must end with status N
//	json PATH OP VALUE     hold a value in the last standard output against VALUE (== != < >)
//	keep PATH FILE         write a value in the last standard output to FILE, for cmp
//	glob NAME PATTERN      set $NAME to the last path that matches
//	episodes FILE N        write N episodes with the fields id, language, topic and outline
//	fake [KEY=VALUE]...    start the fake models, or change their behaviour: see fakeModels
//	calls [<]N             check how many requests they got since the last check
//	age DURATION           make every cached reply that much older
func TestStories(t *testing.T) {
	commands := map[string]scriptCommand{
		"exits": exitsCommand, "json": jsonCommand, "keep": keepCommand, "glob": globCommand, "episodes": episodesCommand,
		"fake": fakeCommand, "calls": callsCommand, "age": ageCommand,
	}
	maps.Copy(commands, scriptCommands)
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"), Cmds: commands, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			models := &fakeModels{}
			env.Values[fakeKey{}], env.Values[testKey{}] = models, env.T()
			env.Defer(models.close)
			env.Vars = append(env.Vars, isolated(env.WorkDir)...)
			return nil
		},
	})
}

// isolated keeps a run in dir from the user's cache, and from every real service.
func isolated(dir string) []string {
	const nowhere = "http://127.0.0.1:1"
	return []string{"EXP_CACHE_DIR=" + filepath.Join(dir, ".cache"), "EXP_OUTAGE_WAIT=2s", "HTTPS_PROXY=" + nowhere, "HTTP_PROXY=" + nowhere}
}

func need(ts *testscript.TestScript, neg bool, args []string, n int) {
	if neg || len(args) < n {
		ts.Fatalf("needs %d arguments and no !", n)
	}
}

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func exitsCommand(ts *testscript.TestScript, neg bool, args []string) {
	need(ts, neg, args, 2)
	if got := exitStatus(ts.Exec(args[1], args[2:]...)); strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d", got)
	}
}

func jsonCommand(ts *testscript.TestScript, neg bool, args []string) {
	need(ts, neg, args, 3)
	out := ts.ReadFile("stdout")
	if !gjson.Valid(out) {
		ts.Fatalf("standard output is not JSON")
	}
	got := gjson.Get(out, args[0])
	limit, _ := strconv.ParseFloat(args[2], 64)
	equal := got.String() == args[2] || got.Raw == args[2]
	isNumber := got.Type == gjson.Number
	holds := map[string]bool{"==": equal, "!=": !equal, "<": isNumber && got.Num < limit, ">": isNumber && got.Num > limit}
	if !got.Exists() || !holds[args[1]] {
		ts.Fatalf("%s is %s", args[0], got.Raw)
	}
}

func keepCommand(ts *testscript.TestScript, neg bool, args []string) {
	need(ts, neg, args, 2)
	got := gjson.Get(ts.ReadFile("stdout"), args[0])
	if !got.Exists() {
		ts.Fatalf("there is no %s", args[0])
	}
	ts.Check(writeFile(ts.MkAbs(args[1]), got.Get("@pretty").Raw))
}

func globCommand(ts *testscript.TestScript, neg bool, args []string) {
	need(ts, neg, args, 2)
	paths, _ := filepath.Glob(ts.MkAbs(args[1]))
	if len(paths) == 0 {
		ts.Fatalf("nothing matches %s", args[1])
	}
	ts.Setenv(args[0], paths[len(paths)-1])
}

func episodesCommand(ts *testscript.TestScript, neg bool, args []string) {
	need(ts, neg, args, 2)
	n, err := strconv.Atoi(args[1])
	ts.Check(err)
	ts.Check(writeFile(ts.MkAbs(args[0]), episodes(n)))
}

func ageCommand(ts *testscript.TestScript, neg bool, args []string) {
	need(ts, neg, args, 1)
	by, err := time.ParseDuration(args[0])
	ts.Check(err)
	paths, _ := filepath.Glob(filepath.Join(ts.Getenv("EXP_CACHE_DIR"), "*", "*"))
	for _, path := range paths {
		info, err := os.Stat(path)
		ts.Check(err)
		ts.Check(os.Chtimes(path, time.Time{}, info.ModTime().Add(-by)))
	}
}

// episodes have true qualities of 2, 3 and 4 in turn, which the fake judge reads.
func episodes(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, `{"id":"e%d","language":%q,"topic":"topic %[1]d","outline":"Outline %[1]d, quality=%[3]d."}`+"\n", i, []string{"en", "ja"}[i%2], 2+i%3)
	}
	return b.String()
}
