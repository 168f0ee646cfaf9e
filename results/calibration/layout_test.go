package calibration

import (
	"strings"
	"testing"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/report"
)

func TestLongIDsAreShortForPeopleAndWholeInJSON(t *testing.T) {
	const id = "64b2d2bc-815a-47c5-f0df-b4a5d8a064df"
	ratings := Ratings{
		Dimension: results.Dimension{Name: results.Overall, Scale: results.Scale{Min: 1, Max: 5, Step: 1}},
		Outputs:   []Rated{{Output: Output{Episode: id}, Judge: []float64{4}, Reference: []float64{1}}},
	}
	var a Agreement
	if err := a.Measure([]Ratings{ratings}, nil, 1); err != nil {
		t.Fatal(err)
	}
	for format, want := range map[report.Format]string{report.Text: "64b2d2bc…", report.JSON: id} {
		var text strings.Builder
		if err := a.Write(&text, format); err != nil || !strings.Contains(text.String(), want) {
			t.Errorf("%v: %v\n%s", format, err, &text)
		}
	}
}
