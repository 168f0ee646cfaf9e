// Package fieldname lists the names that datasets and other tools' exports give to
// a case's parts, so that suites and checks read the same fields.
package fieldname

import (
	"slices"
	"strings"
)

// The names for what a case asks, for the answer that it expects, and for the passages behind an answer.
var (
	Input     = []string{"input", "user_input", "question", "query"}
	Reference = []string{"reference", "reference_answer", "ground_truth", "expected_output", "expected_answer"}
	Contexts  = []string{"retrieved_contexts", "contexts", "context"}
)

// Further names, which only a suite's cases go by: in other datasets they may mean something else.
var (
	CaseInput     = []string{"messages", "conversations", "conversation", "prompt", "question_text", "problem", "text"}
	CaseReference = []string{
		"ideal", "expected", "expectedoutput", "ground_truths", "groundtruth", "truth", "expected_response",
		"ideal_answer", "correct_answer", "gold_answer", "golden_answer", "ground_truth_answer",
	}
	// CaseRetrieved is what DeepEval calls the retrieved contexts.
	CaseRetrieved = []string{"retrieval_context", "retrievalcontext", "retrieved_context"}
)

// IsReference reports whether a field, or the end of a path, is named as the expected answer.
func IsReference(path string) bool {
	path = strings.ToLower(path)
	return slices.Contains(Reference, path[strings.LastIndexByte(path, '.')+1:]) || path == "outputs" || strings.HasPrefix(path, "outputs.")
}
