package experiments_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	_ "github.com/exp/exp/experiments" // the built-in rubrics and the offline stand-ins
	"github.com/exp/exp/runner"
)

// FirstLine cuts the stored answer down to its first line.
type FirstLine struct{ runner.AsStored }

func (FirstLine) B(_ context.Context, t *runner.Trial) (string, error) {
	answer, err := t.Stored()
	first, _, _ := strings.Cut(answer, "\n")
	return first, err
}

func init() { runner.Register(FirstLine{}, runner.Spec{Name: "first_line", Stage: "answer"}) }

// The engine needs no command line.
func Example_library() {
	dir, err := os.MkdirTemp("", "exp")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	episodes := `{"answer": "Water boils at 100 degrees.\nI hope that helps!"}
{"answer": "Mars has 2 moons.\nLet me know if you need more."}`

	report, err := runner.Run(context.Background(), runner.Options{
		Name: "first_line", Dir: dir, Data: "-", Offline: true,
		Session: runner.Session{Stdin: strings.NewReader(episodes)},
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(report.Status, report.Pairs, report.Overall.Verdict)
	// Output: complete 2 inconclusive
}
