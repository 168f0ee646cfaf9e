package experiments

import (
	"context"

	"github.com/exp/exp/runner"
)

// AA changes nothing, so whatever it shows is the judge's noise.
type AA struct{}

func init() {
	runner.Register(AA{}, runner.Spec{
		Name: "aa", Doc: "Judge the same stored output twice, to see the judge's noise.",
		Stage: runner.FirstStage, LabelA: "as stored", LabelB: "as stored",
	})
}

// A is the stored output.
func (AA) A(_ context.Context, t *runner.Trial) (string, error) { return t.Stored() }

// B is the stored output too.
func (AA) B(_ context.Context, t *runner.Trial) (string, error) { return t.Stored() }
