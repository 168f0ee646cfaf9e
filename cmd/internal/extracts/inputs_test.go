package extracts

import (
	"strings"
	"testing"

	"github.com/exp/exp/runner/dataset"
)

func TestARequestsArgumentNeverBecomesACheck(t *testing.T) {
	e, _ := withInputs(dataset.Episode{}, []byte(`{"assert":1," Assert\t":2}`), caseKeys...)
	for _, field := range e.Fields() {
		if !strings.HasPrefix(field, "arg_") {
			t.Errorf("it kept the name %q", field)
		}
	}
}
