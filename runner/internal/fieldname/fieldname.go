// Package fieldname lists the names that datasets, Ragas's among them, give to
// a case's parts, so that suites and checks read the same fields.
package fieldname

// The names for what a case asks, and for the answer that it expects.
var (
	Input     = []string{"input", "user_input", "question", "query"}
	Reference = []string{"reference", "reference_answer", "ground_truth", "expected_output", "expected_answer"}
)
