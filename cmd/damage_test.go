package cmd_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var mainJob = []string{"run", "outline_critique", "--data", "d.jsonl", "--concurrency", "2"}

func (w *workspace) eachFile(dir string, visit func(path string, data []byte)) {
	err := filepath.WalkDir(filepath.Join(w.dir, dir), func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		visit(path, data)
		return err
	})
	if err != nil {
		w.Fatal(err)
	}
}

// A limit on the size of files fails a write part of the way, as a full disk does.
func TestAFullDiskStopsTheRunAndLosesNothing(t *testing.T) {
	t.Parallel()
	want := newWorkspace(t, 40, "gain=1").report(mainJob...)
	w := newWorkspace(t, 40, "gain=1")
	c := w.command(mainJob...)
	c.Path, c.Args = program(t, "sh"), append([]string{"sh", "-c", `ulimit -f 128; exec "$0" "$@"`, program(t, "exp")}, mainJob...)
	if status := exitStatus(c.Run()); status != 3 || !strings.Contains(fmt.Sprint(c.Stdout), "the archive cannot be written") {
		t.Fatalf("status %d\n%s%s", status, c.Stdout, c.Stderr)
	}
	if got := w.report("resume", "latest"); figures(got) != figures(want) || w.models.takeCalls() != 160 {
		t.Errorf("got  %s\nwant %s", figures(got), figures(want))
	}
}

func TestADamagedCacheCostsOnlyItsDamagedEntries(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, 12, "gain=1")
	want := w.report(mainJob...).Get("overall").Raw
	var entries, damaged int
	w.eachFile(".cache", func(path string, data []byte) {
		if len(data) == 0 { // the file that calls in flight lock
			return
		}
		if entries++; entries%2 == 0 {
			damage := [][]byte{nil, data[:len(data)/2], bytes.Repeat([]byte{0}, len(data))}[damaged%3]
			damaged++
			if os.WriteFile(path, damage, 0o600) != nil {
				t.Fatal("the cache cannot be written")
			}
		}
	})
	w.models.takeCalls()
	if got := w.report(mainJob...).Get("overall").Raw; got != want || w.models.takeCalls() != damaged || damaged != 24 {
		t.Errorf("%d entries damaged: got %s, want %s", damaged, got, want)
	}
}

func TestASecondProcessCannotJoinARunButCanReadIt(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, 400, "latency=1s")
	w.background(w.command(mainJob...))
	w.awaitCalls(1)
	c := w.command("resume", "latest")
	if status := exitStatus(c.Run()); status != 2 || !strings.Contains(fmt.Sprint(c.Stderr), "another process") {
		t.Errorf("status %d: %s", status, c.Stderr)
	}
	if status := w.report("show", "latest").Get("status").Str; status != "running" {
		t.Errorf("the run is %s", status)
	}
}

func TestSecretsThatAnArmPrintsReachNoFileOrMessage(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, 6)
	secrets := []string{fakeSecret, "hunter2-database", "token-of-another-service"}
	w.env = append(w.env, "PATH="+os.Getenv("PATH"), "DATABASE_URL=postgres://u:"+secrets[1]+"@127.0.0.1/d", "OTHER_TOKEN="+secrets[2])
	w.write("fails.sh", `echo "$OPENAI_API_KEY $DATABASE_URL $OTHER_TOKEN" >&2; exit 1`)
	w.write("echoes.sh", `echo "$OPENAI_API_KEY"`)
	sh := program(t, "sh")
	c := w.command("run", "external_ab", "--data", "d.jsonl", "--a", sh+" echoes.sh", "--b", sh+" fails.sh", "--junit", "junit.xml")
	_ = c.Run()
	if !strings.Contains(fmt.Sprint(c.Stdout), "B failed in 6 of 6") {
		t.Fatalf("%s%s", c.Stdout, c.Stderr)
	}
	w.write("printed", fmt.Sprint(c.Stdout, c.Stderr))
	w.eachFile(".", func(path string, data []byte) {
		for _, secret := range secrets {
			if bytes.Contains(data, []byte(secret)) {
				t.Errorf("%s holds %s", path, secret)
			}
		}
	})
}
