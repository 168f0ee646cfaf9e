package cmd_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

// mockGH keeps a pull request's comments in a file, and answers the three requests that the workflow may make.
const mockGH = `#!/bin/sh
set -e
store="$RUNNER_TEMP/comments.json"
case "$1 $2 $3 $4" in
"api repos/o/r/issues/7/comments --paginate --jq") exec jq "$5" "$store" ;;
"api repos/o/r/issues/7/comments --method POST") edit='. + [{id: (length + 1), user: {login: "github-actions[bot]"}, body: $body}]' ;;
"api repos/o/r/issues/comments/"*" --method PATCH") edit="map(if .id == ${2##*/} then .body = \$body else . end)" ;;
*) exit 1 ;;
esac
jq --rawfile body "${6#body=@}" "$edit" "$store" > "$store.new"
mv "$store.new" "$store"
`

func TestTheWorkflowKeepsOneCommentUpToDate(t *testing.T) {
	bash := program(t, "bash")
	program(t, "jq")
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	if err := yaml.Unmarshal([]byte(mustRead(t, filepath.Join(medicalExample, "workflow.yml"))), &workflow); err != nil {
		t.Fatal(err)
	}
	var script string
	for _, step := range workflow.Jobs["gate"].Steps {
		if strings.Contains(step.Run, "gh api") {
			script = step.Run
		}
	}
	w := newWorkspace(t, 0)
	w.write("c.jsonl", `{"input":"q","must_include":["yes"],"good":"yes","bad":"no"}`)
	w.write("comments.json", `[{"id":1,"user":{"login":"someone"},"body":"<!-- exp report --> quoted"},{"id":2,"user":{"login":"github-actions[bot]"},"body":"coverage"}]`)
	if err := os.WriteFile(filepath.Join(w.dir, "gh"), []byte(mockGH), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, push := range []struct{ output, want string }{{"", "exp did not run"}, {"bad", "Failed:"}, {"good", "Passed:"}} {
		if push.output != "" {
			_ = w.command("test", "c.jsonl", "--output", push.output, "--pr-comment", "comment.md").Run() // the comment tells how it ended
		}
		step := exec.Command(bash, "-eo", "pipefail", "-c", script)
		step.Env = []string{"PATH=" + w.dir + ":" + os.Getenv("PATH"), "RUNNER_TEMP=" + w.dir, "GITHUB_REPOSITORY=o/r", "PR=7"}
		if out, err := step.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		bodies := gjson.Get(mustRead(t, filepath.Join(w.dir, "comments.json")), "#.body").Array()
		if len(bodies) != 3 || !strings.HasSuffix(bodies[0].Str, "quoted") || bodies[1].Str != "coverage" || !strings.Contains(bodies[2].Str, push.want) {
			t.Errorf("want %q last of three comments, got %v", push.want, bodies)
		}
	}
}
