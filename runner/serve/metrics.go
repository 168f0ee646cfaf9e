package serve

import (
	"fmt"
	"net/http"
	"time"

	"github.com/VictoriaMetrics/metrics"
)

// count labels only with values that the program or its settings chose.
func (s *server) count(path string, status int, start time.Time) {
	if _, known := s.routes[path]; !known {
		path = "other"
	}
	s.metrics.GetOrCreateCounter(fmt.Sprintf(`exp_requests_total{path=%q,status="%d"}`, path, status)).Inc()
	s.metrics.GetOrCreatePrometheusHistogram(fmt.Sprintf(`exp_request_seconds{path=%q}`, path)).UpdateDuration(start)
}

func (s *server) writeMetrics(w http.ResponseWriter, _ *http.Request, _ []byte) error {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	now, stats := metrics.NewSet(), s.service.Stats()
	set := func(n int64, format string, labels ...any) {
		now.GetOrCreateCounter(fmt.Sprintf(format, labels...)).AddInt64(n)
	}
	for outcome, n := range map[string]int64{"stored": stats.Stored, "dropped": stats.Dropped, "lost": stats.Lost} {
		set(n, `exp_traces_total{outcome=%q}`, outcome)
	}
	set(stats.Unobserved, `exp_unobserved_total`)
	for _, g := range stats.Guardrails {
		for action, n := range g.Actions {
			set(n, `exp_guardrail_checks_total{guardrail=%q,action=%q}`, g.Name, action)
		}
		set(g.Errors, `exp_guardrail_errors_total{guardrail=%q}`, g.Name)
	}
	for _, m := range stats.Monitors {
		for outcome, n := range map[string]int64{"scored": m.Scored, "unscored": m.Unscored, "skipped": m.Skipped, "dropped": m.Dropped} {
			set(n, `exp_monitor_traces_total{monitor=%q,outcome=%q}`, m.Name, outcome)
		}
		now.NewGauge(fmt.Sprintf(`exp_monitor_waiting{monitor=%q}`, m.Name), nil).Set(float64(m.Waiting))
	}
	now.WritePrometheus(w)
	s.metrics.WritePrometheus(w)
	s.intake.Metrics.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
	return nil
}
