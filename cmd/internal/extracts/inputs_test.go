package extracts

import (
	"strings"
	"testing"

	"github.com/exp/exp/runner/dataset"
)

func TestARequestsArgumentNeverBecomesACheck(t *testing.T) {
	e, _ := withInputs(dataset.Episode{}, []byte(`{"assert":1," Assert\t":2,"expected_answer":3,"Expected-Answer":4,"ideal":5,
		"gold answer":6,"expected_tools":7,"max_steps":8,"turns":9,"must_say":10,"references":11,"response":12,"needs_input":13}`), inCase)
	for _, field := range e.Fields() {
		if !strings.HasPrefix(field, "arg_") {
			t.Errorf("it kept the name %q", field)
		}
	}
}
