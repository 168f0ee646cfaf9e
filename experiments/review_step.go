package experiments

import "github.com/exp/exp/runner"

// ReviewStep asks what the pipeline's review did to the script.
type ReviewStep struct{ runner.AsStored }

func init() {
	runner.Register(ReviewStep{}, runner.Spec{
		Name: "review_step", Doc: "Compare the script before and after review, under one rubric.",
		Stage: "final_script",
		Prepare: func(d *runner.Draft) error {
			d.Keep(d.A, d.Stage("draft_script").Field)
			d.Keep(d.B, "")
			d.B.Label = "as reviewed"
			return nil
		},
	})
}
