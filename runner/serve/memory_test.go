package serve_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/exp/exp/runner/serve"
)

func TestAWaitingSpanHoldsOnlyWhatIsStored(t *testing.T) {
	s := newSite(t, serve.Access{}, "")
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // which empties pools
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	messages := `[{"role":"user","parts":[{"type":"text","content":"What is this?"},{"type":"blob","content":"` + strings.Repeat("A", 1<<20) + `"}]}]`
	before := heap()
	for i := range 16 {
		s.expect(200, "{}", "/v1/traces", fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032d","spanId":"%016[1]d","attributes":[
			{"key":"gen_ai.input.messages","value":{"stringValue":%q}}]}]}]}]}`, i+1, messages))
	}
	grown := heap() - before
	s.expect(200, "exp_spans_waiting 16", "/metrics", "")
	if grown > 8<<20 {
		t.Errorf("16 spans hold %d MiB of images", grown>>20)
	}
}
