package experiments

import "github.com/exp/exp/runner"

// FieldAB compares two outputs that the dataset already holds.
type FieldAB struct{ runner.AsStored }

func init() {
	runner.Register(FieldAB{}, runner.Spec{
		Name: "field_ab", Doc: "Compare two outputs that are stored in the dataset.",
		Rubric: "answer",
		Flags: []runner.Flag{
			{Name: "a", Usage: "the `FIELD` that holds the control's output", Required: true},
			{Name: "b", Usage: "the `FIELD` that holds the candidate's output", Required: true},
		},
		Prepare: func(d *runner.Draft) error {
			d.Keep(d.A, d.Flags["a"])
			d.Keep(d.B, d.Flags["b"])
			return nil
		},
	})
}
