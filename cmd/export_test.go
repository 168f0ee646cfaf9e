package cmd_test

import (
	"fmt"
	"strconv"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/exp/exp/runner/otel/oteltest"
)

// Scripts also have:
//
//	collector   start a new OTLP collector, and set OTEL_EXPORTER_OTLP_ENDPOINT
//	spans N     check how many spans it got, and print them
func init() {
	var collectors sync.Map
	scriptCommands["collector"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		c := oteltest.New()
		collectors.Store(ts, c)
		ts.Defer(c.Close)
		ts.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", c.URL)
	}
	scriptCommands["spans"] = func(ts *testscript.TestScript, neg bool, args []string) {
		need(ts, neg, args, 1)
		c, _ := collectors.Load(ts)
		spans := c.(*oteltest.Collector).Spans()
		for _, s := range spans {
			fmt.Fprintf(ts.Stdout(), "%s: %d tokens, %d events: %s\n", s.Name,
				oteltest.Value(s.Attributes, "gen_ai.usage.input_tokens").GetIntValue(), len(s.Events), s.String())
		}
		if strconv.Itoa(len(spans)) != args[0] {
			ts.Fatalf("%d spans", len(spans))
		}
	}
}
