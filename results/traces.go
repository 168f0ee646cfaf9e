package results

import (
	"os"
	"slices"
	"time"
)

// Traces is the kind of archive that one process in production writes on one day.
// Each of its trials is a trace: a call that the process served, whose episode is the trace's id.
const Traces Kind = "traces"

const (
	// TraceArm is the one arm of an archive of traces.
	TraceArm = "production"
	// OperationField is the group that names the function that a trace is a call of.
	OperationField = "operation"
	// AmendmentsFile holds scorings that came after their trace, which may be in
	// another archive. A line is a trial with only a key, a time, scorings and,
	// from a monitor, the trace's operation and time.
	AmendmentsFile = "amendments.jsonl"
	// Feedback names the scorer, and its one dimension, for a person's rating from 0 (bad) to 1 (good).
	Feedback = "feedback"
	// Attachment stands in a user's message for an image, a sound or a file, which a trace does not keep.
	Attachment = "[attachment]"
	// AtCap is the error of a scoring that the monitors' daily cap ruled out.
	AtCap = "skipped, since the monitors had reached max_daily_cost"
)

// An Action is what a guardrail does about text that fails its check.
type Action string

// The actions. Flag lets the text through, and Template puts a fixed text in its place.
const (
	Flag       Action = "flag"
	Block      Action = "block"
	Mask       Action = "mask"
	Regenerate Action = "regenerate"
	Template   Action = "template"
)

// An Intervention is what one guardrail did to a trace.
type Intervention struct {
	// Guardrail is also the name of its scorer.
	Guardrail string `json:"guardrail"`
	// On is "input" or "output".
	On     string `json:"on"`
	Action Action `json:"action"`
	Reason string `json:"reason,omitempty"`
	// Error marks an action taken because the check could not be made.
	Error bool `json:"error,omitempty"`
	// Withheld is the output that the user did not get, after masking.
	Withheld string `json:"withheld,omitempty"`
}

// TraceKey is the key of the trace with an id.
func TraceKey(id string) Key { return Key{Episode: id, Arm: TraceArm, Repeat: 1} }

// Operation names the function that a trace is a call of.
func (t *Trial) Operation() string { return t.Groups[OperationField] }

// Did reports whether any guardrail took the action on a trace.
func (t *Trial) Did(a Action) bool {
	return slices.ContainsFunc(t.Guardrails, func(i Intervention) bool { return i.Action == a })
}

// Blocked reports whether a guardrail refused a trace's call, or answered it with a template.
func (t *Trial) Blocked() bool { return t.Did(Block) || t.Did(Template) }

// FeedbackScorer describes people's ratings. Every archive of traces lists it.
func FeedbackScorer() Scorer {
	return Scorer{Name: Feedback, Fingerprint: "person", Dimensions: []Dimension{{Name: Feedback, Scale: Scale{Max: 1, Step: 1}}}}
}

// Amendment is the record that adds scorings to the trace with an id. Each
// replaces any earlier scoring of that trace by the same scorer.
func Amendment(id string, at time.Time, scorings ...Scoring) *Trial {
	return &Trial{Key: TraceKey(id), Time: at, Scorings: scorings}
}

// Rating is the scoring for a person's feedback.
func Rating(value float64, comment string) Scoring {
	s := FeedbackScorer()
	return Scoring{Scorer: s.Name, Fingerprint: s.Fingerprint, Scores: []Score{{Dimension: Feedback, Value: value, Reason: comment}}}
}

// unclosedFile is in an archive of traces until its writer closes it in good order.
const unclosedFile = ".unclosed"

// traceStatus is incomplete after a kill or a failed write, when traces or scores may have been lost.
func (a *Archive) traceStatus() Status {
	if a.Running() {
		return Running
	} else if _, err := os.Stat(a.Path(unclosedFile)); err == nil {
		return Incomplete
	}
	return Complete
}
