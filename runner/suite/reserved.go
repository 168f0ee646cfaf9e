package suite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/fieldname"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// NeedsInput is the field that marks a dataset's case as unfit to run until a person has written its input.
const NeedsInput = "needs_input"

// MendInput says what to do about that mark.
const MendInput = "Write made-up text into the case for what its trace lacks (exp traces ID shows where), and delete " + NeedsInput

// withInputs leaves out the cases that are marked as needing an input, which would pass without testing anything.
func withInputs(cases []golden.Case, problems *golden.Problems) (_ []golden.Case, notices []string) {
	var marked []string
	cases = slices.DeleteFunc(cases, func(c golden.Case) bool {
		needs := gjson.Parse(string(c.Get(NeedsInput))).Bool()
		if needs {
			marked = append(marked, c.Source)
		}
		return needs
	})
	if marked != nil && len(cases) == 0 {
		problems.Add(marked[0], "every case needs an input. %s", MendInput)
	} else if marked != nil {
		notices = append(notices, fmt.Sprintf("Not tested: %s an input (%.200s). %s.", words.Plural(len(marked), "case needs", "cases need"), strings.Join(marked, ", "), MendInput))
	}
	return cases, notices
}

// storedAnswers are the fields that may be taken for an output to test.
var storedAnswers = []string{"response", "answer", "output", "actual_output"}

// Reserves reports whether a dataset's field of this name would be more to a suite than a var: a check, a reference,
// a stored answer, or a mistake.
func Reserves(name string) bool {
	var problems golden.Problems
	vetName(name, "", &problems)
	others := []string{"vars", "inputs", "outputs", "target", "answers", chat.TurnsField, NeedsInput}
	return problems.Err() != nil || slices.Contains(slices.Concat(caseKeys, fieldname.Reference, fieldname.CaseReference, storedAnswers, others), fold(name))
}
