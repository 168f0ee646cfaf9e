package cmd_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/runner/judge"
)

// The fake judge of facts and retrieval takes each word for a statement. It answers exp's
// questions and promptfoo's by the same rules, each in the form that its asker reads.

// relation is how the words of a text stand to those of a reference.
func relation(text, reference string) string {
	within := func(part, whole string) bool {
		return !slices.ContainsFunc(strings.Fields(part), func(word string) bool { return !strings.Contains(whole, word) })
	}
	return map[[2]bool]string{
		{true, true}: "agree", {true, false}: "subset", {false, true}: "superset", {false, false}: "disagree",
	}[[2]bool{within(text, reference), within(reference, text)}]
}

func eachWord(text, separator string, say func(word string) string) string {
	var said []string
	for word := range strings.FieldsSeq(text) {
		said = append(said, say(word))
	}
	return strings.Join(said, separator)
}

// gradeRetrieval answers exp, or returns "" for another question.
func gradeRetrieval(asked gjson.Result, blocks map[string]string) string {
	text, isOfText := blocks[judge.Subject]
	switch {
	case asked.Get("relation").Exists():
		return fmt.Sprintf(`{"quote":"","reason":"Going by the words.","relation":%q}`, relation(text, blocks["reference"]))
	case asked.Get("question_1").Exists():
		return fmt.Sprintf(`{"question_1":%q,"question_2":%[1]q,"question_3":%[1]q}`, text)
	case asked.Get("passage_1").Exists():
		var findings []string
		for name := range asked.Map() {
			findings = append(findings, fmt.Sprintf(`%q:{"quote":"","reason":"Going by the words.","needed":%t}`, name, strings.Contains(blocks[name], blocks["question"])))
		}
		return "{" + strings.Join(findings, ",") + "}"
	case asked.Get("statements").Exists():
		if !isOfText {
			text = blocks["reference"]
		}
		return `{"statements":[` + eachWord(text, ",", func(word string) string {
			return fmt.Sprintf(`{"statement":%q,"quote":"","supported":%t}`, word, strings.Contains(blocks["context_1"], word))
		}) + "]}"
	}
	return ""
}

// promptfooQuestions finds the material at the end of each of promptfoo's prompts.
var promptfooQuestions = map[*regexp.Regexp]func(m []string) string{
	regexp.MustCompile(`(?s)<expert_answer>(.*)</expert_answer>\s*<submitted_answer>(.*)</submitted_answer>`): func(m []string) string {
		category := map[string]string{"subset": "A", "superset": "B", "agree": "C", "disagree": "D"}[relation(m[2], m[1])]
		return fmt.Sprintf(`{"category":%q,"reason":"Going by the words."}`, category)
	},
	regexp.MustCompile(`\[Submission\]: (.*)\n\W*\[Criterion\]: (.*)`): func(m []string) string {
		return map[bool]string{true: "Y", false: "N"}[gjson.Get(grade("", gjson.Result{}, map[string]string{judge.Subject: m[1], "rubric": m[2]}), "pass").Bool()]
	},
	regexp.MustCompile(`\nanswer: (.*)\nstatements:\s*$`): func(m []string) string { return strings.Join(strings.Fields(m[1]), "\n") },
	regexp.MustCompile(`\ncontext:\n(.*)\nstatements:\n([^:]*)\nAnswer:\s*$`): func(m []string) string {
		return eachWord(m[2], "\n", func(word string) string {
			return map[bool]string{true: "Verdict: yes", false: "Verdict: no"}[strings.Contains(m[1], word)]
		})
	},
	regexp.MustCompile(`\ncontext:(.*)\nanswer:(.*)\nclassification:\s*$`): func(m []string) string {
		return eachWord(m[2], "\n", func(word string) string {
			return map[bool]string{true: "[Attributed]", false: "[Not Attributed]"}[strings.Contains(m[1], word)]
		})
	},
	regexp.MustCompile(`\nquery: (.*)\ncontext: (.*)\ncandidate sentences:\s*$`): func(m []string) string {
		return strings.Join(slices.DeleteFunc(strings.SplitAfter(m[2], "."), func(s string) bool { return !strings.Contains(s, m[1]) }), "")
	},
	regexp.MustCompile(`\nAnswer:(.*)\nQuestion:$`): func(m []string) string { return m[1] },
}

// gradeForPromptfoo returns "" for any other prompt.
func gradeForPromptfoo(prompt string) string {
	for question, answer := range promptfooQuestions {
		if m := question.FindStringSubmatch(prompt); m != nil {
			return answer(m)
		}
	}
	return ""
}
