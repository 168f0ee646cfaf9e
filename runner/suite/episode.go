package suite

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/fieldname"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// identify makes the missing ids from what a case asks and checks, so that they
// survive a change of order, of other cases and of stored outputs.
func identify(cases []golden.Case) {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "c" + hex.EncodeToString(sum[:5])
	}
	alike := map[string][]*golden.Case{}
	for i := range cases {
		if c := &cases[i]; c.ID == "" {
			c.ID = hash(c.Key + string(describe(c.Checks)))
			alike[c.ID] = append(alike[c.ID], c)
		}
	}
	for _, group := range alike {
		if len(group) == 1 {
			continue
		}
		copies := map[string]int{}
		for _, c := range group {
			c.ID = hash(c.ID + string(object(c.Fields)))
			if copies[c.ID]++; copies[c.ID] > 1 {
				c.ID += "-" + strconv.Itoa(copies[c.ID])
			}
		}
	}
}

// episode keeps the checks with the case, so that the archive has them and a resume notices an edit.
func episode(c *golden.Case) (dataset.Episode, error) {
	fields := slices.Concat([]golden.Field{{Name: "id", Value: score.Text(c.ID)}}, c.Fields, []golden.Field{{Name: "assert", Value: describe(c.Checks)}})
	if c.Threshold != nil {
		fields = append(fields, golden.Field{Name: "assert_threshold", Value: score.Value(fmt.Sprint(*c.Threshold))})
	}
	e, err := dataset.Parse(object(fields))
	e.Source = c.Source
	return e, err
}

// question is what a program under test may see of a case: none of what is expected.
func question(e dataset.Episode) (dataset.Episode, error) {
	var fields []golden.Field
	for _, m := range parseRecord(string(e.JSON())) {
		expected := slices.Contains(checkKeys, m.key) || slices.Contains(fieldname.Reference, m.key) || m.key == "outputs" ||
			strings.HasPrefix(m.key, "reference_") || strings.HasPrefix(m.key, "expected_")
		if !expected {
			fields = append(fields, m.Field)
		}
	}
	return dataset.Parse(object(fields))
}

// describe writes checks as a JSON list.
func describe(checks []golden.Check) score.Value {
	items := make([]string, len(checks))
	for i, c := range checks {
		fields := []golden.Field{{Name: "type", Value: score.Text(c.Type)}}
		if c.Value != "" {
			fields = append(fields, golden.Field{Name: "value", Value: c.Value})
		}
		if c.Config != "" {
			fields = append(fields, golden.Field{Name: "config", Value: c.Config})
		}
		for _, f := range [][2]string{{"field", c.Field}, {"name", c.Name}, {"role", c.Role}, {"metric", c.Metric}} {
			if f[1] != "" {
				fields = append(fields, golden.Field{Name: f[0], Value: score.Text(f[1])})
			}
		}
		if c.Threshold != nil {
			fields = append(fields, golden.Field{Name: "threshold", Value: score.Text(fmt.Sprint(*c.Threshold))})
		}
		if c.Turn > 0 {
			fields = append(fields, golden.Field{Name: "turn", Value: score.Value(strconv.Itoa(c.Turn))})
		}
		if c.Weight != 1 {
			fields = append(fields, golden.Field{Name: "weight", Value: score.Text(fmt.Sprint(c.Weight))})
		}
		items[i] = string(object(fields))
	}
	return score.Value("[" + strings.Join(items, ",") + "]")
}

func object(fields []golden.Field) []byte {
	size := 2
	for _, f := range fields {
		size += len(f.Name) + len(f.Value) + 4
	}
	text := append(make([]byte, 0, size), '{')
	for i, f := range fields {
		if i > 0 {
			text = append(text, ',')
		}
		text, _ = jsontext.AppendQuote(text, f.Name) // invalid UTF-8 is replaced all the same
		text = append(append(text, ':'), f.Value...)
	}
	return append(text, '}')
}
