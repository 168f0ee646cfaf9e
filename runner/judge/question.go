package judge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/score"
)

// An answerForm is what follows the quotation and the reason, for each criterion.
type answerForm struct {
	key, schema string
	want        string // for messages
	read        func(gjson.Result) (float64, bool)
}

func (r *Rubric) levelForm() answerForm {
	var levels []string
	for level := r.low; level <= r.high; level++ {
		levels = append(levels, strconv.Itoa(level))
	}
	return answerForm{
		key: "level", schema: `{"type":"integer","enum":[` + strings.Join(levels, ",") + `]}`,
		want: fmt.Sprintf("a whole number from %d to %d", r.low, r.high),
		read: func(v gjson.Result) (float64, bool) {
			// Without a strict schema, models also write 4.0 and "4".
			n, err := strconv.ParseFloat(v.String(), 64)
			return n, err == nil && n == math.Trunc(n) && n >= float64(r.low) && n <= float64(r.high)
		},
	}
}

// A question is the part of a judge's request that is the same for every output,
// and that services can therefore cache.
type question struct {
	system string
	schema json.RawMessage
	form   answerForm
	judged []Criterion
}

// A finding is the model's answer on one criterion.
type finding struct {
	quote, reason string
	level         float64
}

func (r *Rubric) question(instructions string, form answerForm) question {
	q := question{system: r.Language.Instruct(instructions) + r.explain(), form: form, judged: r.judged()}
	// The schema is written as text because its order matters: evidence comes first.
	one := fmt.Sprintf(`{"type":"object","properties":{"quote":{"type":"string","maxLength":400},"reason":{"type":"string","maxLength":600},`+
		`%q:%s},"required":["quote","reason",%[1]q],"additionalProperties":false}`, form.key, form.schema)
	var names, properties []string
	for _, c := range q.judged {
		name, _ := json.Marshal(c.Name) // a string always encodes
		names = append(names, string(name))
		properties = append(properties, string(name)+":"+one)
	}
	q.schema = fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s],"additionalProperties":false}`,
		strings.Join(properties, ","), strings.Join(names, ","))
	return q
}

func (r *Rubric) explain() string {
	var b strings.Builder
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
		levels, anchors := c.levels()
		for i, level := range levels {
			fmt.Fprintf(&b, "- Level %s: %s\n", level, strings.TrimSpace(anchors[i]))
		}
	})
	return b.String()
}

func (q question) ask(ctx context.Context, in score.Input, background []Block, texts ...Block) (given map[string]finding, err error) {
	req := Fenced(in.Language.Instruct(q.system), background, texts...)
	// Each text has its turn in the first place.
	req.Common, req.Shared.Calls = providers.Prefix{Size: len(req.System), Calls: len(texts)}, len(texts)
	req.Schema, req.AskAgain = q.schema, true
	req.Accept = func(reply string) (err error) {
		given, err = q.read(reply)
		return err
	}
	_, err = in.Models.Call(ctx, Role, req)
	return given, err
}

// read accepts a reply only if every criterion has its evidence and a valid answer.
func (q question) read(reply string) (map[string]finding, error) {
	parsed := gjson.Parse(reply)
	if !parsed.IsObject() || !json.Valid([]byte(reply)) {
		return nil, errors.New("the reply is not a JSON object")
	}
	answers := parsed.Map()
	given := make(map[string]finding, len(q.judged))
	for _, c := range q.judged {
		answer := answers[c.Name]
		quote, reason, value := answer.Get("quote"), answer.Get("reason"), answer.Get(q.form.key)
		if quote.Type != gjson.String || reason.Type != gjson.String || !value.Exists() {
			return nil, fmt.Errorf("the reply lacks a quote, reason or %s for %s", q.form.key, c.Name)
		}
		level, ok := q.form.read(value)
		if !ok {
			return nil, fmt.Errorf("the %s for %s is off the scale: it must be %s", q.form.key, c.Name, q.form.want)
		}
		given[c.Name] = finding{quote.Str, reason.Str, level}
	}
	return given, nil
}
