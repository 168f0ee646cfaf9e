package online

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/score"
)

// promptScorer is the check llm-rubric with the prompt as its rubric. A placeholder
// becomes a pointer to a fenced block, so no text of a user's is ever part of the prompt.
func promptScorer(name, prompt string) (score.Scorer, error) {
	const placeholder = `[\pL_][\pL\pN_.-]*`
	if name == "" {
		return score.Scorer{}, errors.New("a prompt needs a name")
	} else if doubled := regexp.MustCompile(`\{\{\s*\.?` + placeholder + `\s*\}\}`).FindString(prompt); doubled != "" {
		return score.Scorer{}, fmt.Errorf("%s would not be filled in; use single braces, as in {output}", doubled)
	}
	var arguments []string
	rubric := regexp.MustCompile(`\{ *`+placeholder+` *\}`).ReplaceAllStringFunc(prompt, func(match string) string {
		argument := strings.Trim(match, "{ }")
		if argument == Output {
			return fmt.Sprintf("(the block %q)", judge.Subject)
		} else if !slices.Contains(arguments, argument) {
			arguments = append(arguments, argument)
		}
		return fmt.Sprintf("(the block %q)", "argument: "+argument)
	})
	scorer, err := score.Spec{Type: "llm-rubric", Name: name, Value: score.Text(rubric)}.Build()
	inner := scorer.Score
	scorer.Context = arguments
	scorer.Score = func(ctx context.Context, in score.Input) ([]results.Score, error) {
		var blocks []judge.Block
		for _, argument := range arguments {
			text, err := in.Episode.Text(argument)
			if err != nil {
				return nil, fmt.Errorf("the prompt names {%s}, and the call has no such argument", argument)
			}
			blocks = append(blocks, judge.Block{Name: "argument: " + argument, Text: text})
		}
		in.Episode = dataset.New("", map[string]string{Input: judge.Fence(blocks...)})
		return inner(ctx, in)
	}
	return scorer, err
}
