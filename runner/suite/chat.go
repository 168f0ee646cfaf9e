package suite

import (
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/fieldname"
	"github.com/exp/exp/runner/internal/pyliteral"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// askInput is the treatment of a model that has no prompt of its own.
func askInput(ctx context.Context, t *runner.Trial) (string, error) {
	// As in {"question": "..."}, which Langfuse and Braintrust often hold.
	if r := parseRecord(pyliteral.Parse(score.Value(t.Episode.Raw("input"))).Raw); len(r) == 1 && chat.Of(t.Episode) == nil {
		if text := gjson.Parse(string(r.get(inputKeys...))).Str; text != "" {
			return t.Send(ctx, golden.Step, []providers.Message{{Role: "user", Content: text}})
		}
	}
	return t.Ask(ctx, golden.Step, nil)
}

// vetTarget refuses the cases that a target would be asked wrongly, or judged on in vain.
func vetTarget(t golden.Target, suite *golden.Suite, l *checklist, problems *golden.Problems) {
	if t.Command != "" || t.URL != "" || t.Treat != nil {
		return
	}
	printed := chat.Printed(t.Template)
	for i, e := range l.episodes {
		c, conversation := &suite.Cases[i], chat.Of(e)
		for _, field := range printed {
			if !strings.HasPrefix(field, "_") && (conversation == nil || !conversation.Holds(field)) && chat.Parse(string(e.Raw(field))) != nil {
				problems.Add(c.Source, "%s is a list of chat messages, which the prompt would print as JSON; drop the prompt to send them as they are", field)
			}
		}
		if t.Output == "" && t.Tools == nil && (conversation == nil || conversation.Tools() == nil) && slices.ContainsFunc(slices.Concat(suite.Checks, c.Checks), isOfTools) {
			problems.Add(c.Source, "the case checks tool calls or steps, and the model of %s has no tools; give the target tools", t.Name)
		}
		if t.Template == "" && t.Output == "" {
			vetInput(c, problems)
		}
		// A prompt may ask its model to report what it retrieved.
		if t.Template != "" || fieldname.HasContexts(e, t.Output) {
			continue
		}
		for _, check := range slices.Concat(suite.Checks, c.Checks) {
			if isOfContexts(check) {
				problems.Add(c.Source, "%s: the case has no contexts; add the field %s", check.Type, strings.Join(fieldname.Contexts, " or "))
			}
		}
	}
}

// dependsOnTarget holds for the only checks of a case that [vetTarget] looks at.
func dependsOnTarget(c golden.Check) bool { return isOfTools(c) || isOfContexts(c) }

func isOfContexts(c golden.Check) bool {
	kind := strings.TrimPrefix(fold(c.Type), "not_")
	return kind == "faithfulness" || strings.HasPrefix(kind, "ragas_context_")
}

func isOfTools(c golden.Check) bool {
	return slices.Contains([]string{"expected_tools", "expected_tools_in_order", "no_other_tools", "max_steps"}, strings.TrimPrefix(fold(c.Type), "not_"))
}

// vetInput checks that the input is all that a model needs.
func vetInput(c *golden.Case, problems *golden.Problems) {
	for _, f := range c.Fields {
		if slices.Contains([]string{"choices", "options", "instruction"}, fold(f.Name)) && !blank(f.Value) {
			problems.Add(c.Source, "the model would get the input without the field %s; pass --prompt with a template that has both", f.Name)
		}
	}
}
