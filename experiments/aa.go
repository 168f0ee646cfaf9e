package experiments

import (
	"github.com/exp/exp/runner"
)

// AA changes nothing, so whatever it shows is the judge's noise.
type AA struct{ runner.AsStored }

func init() {
	runner.Register(AA{}, runner.Spec{
		Name: "aa", Doc: "Judge the same stored output twice, to see the judge's noise.",
		Stage: runner.FirstStage, LabelA: "as stored", LabelB: "as stored",
	})
}
