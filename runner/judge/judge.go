// Package judge scores outputs with a model and a rubric.
//
// The judge is blind and shows its evidence. One call covers all dimensions:
// for each, a quotation, a reason and then a level. The program does the
// arithmetic, and looks up each quotation in the text.
package judge

import (
	"cmp"
	"context"
	_ "embed" // for the instructions
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

// Role is the role that judges.
const Role = "judge"

//go:embed instructions.md
var instructions string

// New returns the scorer for a rubric. It gives [results.Overall] and each of
// the rubric's dimensions and items.
func New(r *Rubric) score.Scorer {
	judged := r.judged()
	system, schema := r.system(), r.schema()
	var weights []float64
	r.root().walk("", func(c Criterion, _ string) { weights = append(weights, c.weight()) })
	fields := slices.Clone(r.Context)
	return score.Scorer{
		Name:       cmp.Or(r.Name, Role),
		Dimensions: r.dimensions(),
		Definition: fmt.Sprintf("%s\n%s\n%q\n%v", system, schema, fields, weights),
		Roles:      []string{Role},
		Context:    fields,
		Score: func(ctx context.Context, in score.Input) ([]results.Score, error) {
			var given map[string]finding
			accept := func(reply string) (err error) {
				given, err = r.read(reply, judged)
				return err
			}
			_, err := in.Models.Call(ctx, Role, providers.Request{
				System: system, Prompt: Present(in, fields), Schema: schema, Accept: accept, AskAgain: true,
			})
			if err != nil {
				return nil, err
			}
			return r.scores(given, in.Output), nil
		},
	}
}

func (r *Rubric) scores(given map[string]finding, text string) []results.Score {
	var scores []results.Score
	source := quotable{text: text}
	r.root().walk("", func(c Criterion, _ string) {
		f := given[c.Name]
		scores = append(scores, results.Score{
			Dimension: c.Name, Value: r.value(c, c.level(given)),
			Quote: f.quote, Reason: f.reason, QuoteNotFound: !source.has(f.quote),
		})
	})
	return scores
}

// system is the same for every call of a run, so services can cache it.
func (r *Rubric) system() string {
	var b strings.Builder
	b.WriteString(instructions)
	fmt.Fprintf(&b, "\n# Rubric\n\n%s\n", strings.TrimSpace(r.Description))
	r.root().walk("", func(c Criterion, _ string) {
		if len(c.Items) > 0 {
			if c.Description != "" {
				fmt.Fprintf(&b, "\nOn %s, which the next criteria make up: %s\n", c.Name, strings.TrimSpace(c.Description))
			}
			return
		}
		fmt.Fprintf(&b, "\n## %s\n", c.Name)
		if c.Description != "" {
			fmt.Fprintln(&b, strings.TrimSpace(c.Description))
		}
		for level := r.low; level <= r.high; level++ {
			fmt.Fprintf(&b, "- Level %d: %s\n", level, strings.TrimSpace(c.Anchors[level]))
		}
	})
	return b.String()
}

// schema is written as text because its order matters: evidence comes before the level.
func (r *Rubric) schema() json.RawMessage {
	var levels, names, properties []string
	for level := r.low; level <= r.high; level++ {
		levels = append(levels, strconv.Itoa(level))
	}
	one := `{"type":"object","properties":{"quote":{"type":"string","maxLength":400},"reason":{"type":"string","maxLength":600},` +
		`"level":{"type":"integer","enum":[` + strings.Join(levels, ",") + `]}},"required":["quote","reason","level"],"additionalProperties":false}`
	for _, c := range r.judged() {
		name, _ := json.Marshal(c.Name) // a string always encodes
		names = append(names, string(name))
		properties = append(properties, string(name)+":"+one)
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s],"additionalProperties":false}`,
		strings.Join(properties, ","), strings.Join(names, ","))
}
