// Package serve puts guardrails and monitors behind HTTP, for apps in any
// language, and takes in OpenTelemetry's GenAI spans and log records.
package serve

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"
	json "github.com/go-json-experiment/json/v1" // the standard library's output, sooner
	"golang.org/x/sync/semaphore"

	"github.com/exp/exp/runner/online"
	"github.com/exp/exp/runner/serve/spans"
)

const (
	// mostBody and mostExport bound a body, both as sent and inflated.
	mostBody   = 4 << 20
	mostExport = 16 << 20
	// mostInFlight bounds the bodies being worked on; each counts as leastWeight or more.
	mostInFlight = 128 << 20
	leastWeight  = 64 << 10
	// queueTime is how long a request waits for others to finish, and requestTime how long it may take in all.
	queueTime   = 2 * time.Second
	requestTime = time.Minute

	healthPath = "/healthz"
	spansPath  = "/v1/traces"
	logsPath   = "/v1/logs"
)

type server struct {
	service  *online.Service
	intake   *spans.Intake
	access   Access
	routes   map[string]route
	inFlight *semaphore.Weighted
	metrics  *metrics.Set
}

type route struct {
	method string
	limit  int64
	serve  func(w http.ResponseWriter, r *http.Request, body []byte) error
}

// A refusal is an error with its HTTP status.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func badRequest(format string, args ...any) error {
	return refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

// Handler serves the service's API.
func Handler(service *online.Service, intake *spans.Intake, access Access) http.Handler {
	s := &server{service: service, intake: intake, access: access, inFlight: semaphore.NewWeighted(mostInFlight), metrics: metrics.NewSet()}
	// An export takes several times its size while it is decoded.
	decoding := semaphore.NewWeighted(mostExport)
	s.routes = map[string]route{
		"/v1/check":    {http.MethodPost, mostBody, endpoint(s.check)},
		"/v1/submit":   {http.MethodPost, mostBody, endpoint(s.submit)},
		"/v1/feedback": {http.MethodPost, mostBody, endpoint(s.feedback)},
		spansPath:      {http.MethodPost, mostExport, export(intake, decoding, spans.ReadSpans, "rejectedSpans")},
		logsPath:       {http.MethodPost, mostExport, export(intake, decoding, spans.ReadLogs, "rejectedLogRecords")},
		healthPath:     {http.MethodGet, 0, s.health},
		"/metrics":     {http.MethodGet, 0, s.writeMetrics},
	}
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start, status := time.Now(), http.StatusOK
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := s.serve(w, r); err != nil {
		status = refuse(w, r, err)
	}
	s.count(r.URL.Path, status, start)
}

func (s *server) serve(w http.ResponseWriter, r *http.Request) error {
	route, known := s.routes[r.URL.Path]
	switch err := s.access.admit(r); {
	case err != nil:
		return err
	case !known:
		return refusal{http.StatusNotFound, "the paths are /v1/check, /v1/submit, /v1/feedback, /v1/traces, /v1/logs, /healthz and /metrics"}
	case r.Method != route.method:
		w.Header().Set("Allow", route.method)
		return refusal{http.StatusMethodNotAllowed, "use " + route.method}
	case route.limit == 0:
		return route.serve(w, r, nil)
	case r.ContentLength > route.limit:
		return tooLarge(route.limit)
	}
	ctx, cancel := context.WithTimeout(r.Context(), requestTime)
	defer cancel()
	// A body of unknown size takes room for the largest, until it has been read.
	weight := max(r.ContentLength, leastWeight)
	if r.ContentLength < 0 || r.Header.Get("Content-Encoding") != "" {
		weight = route.limit
	}
	if err := enter(ctx, s.inFlight, weight); err != nil {
		return err
	}
	defer func() { s.inFlight.Release(weight) }()
	body, err := readBody(w, r, route.limit)
	if err != nil {
		return err
	}
	spare := max(weight-max(int64(len(body)), leastWeight), 0)
	s.inFlight.Release(spare)
	weight -= spare
	return route.serve(w, r.WithContext(ctx), body)
}

func enter(ctx context.Context, room *semaphore.Weighted, weight int64) error {
	if room.TryAcquire(weight) { // with no timer
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, queueTime)
	defer cancel()
	if room.Acquire(ctx, weight) != nil {
		return refusal{http.StatusServiceUnavailable, "too many requests are in flight"}
	}
	return nil
}

func tooLarge(limit int64) error {
	return refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %d MiB", limit>>20)}
}

func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	body := http.MaxBytesReader(w, r.Body, limit)
	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity":
	case "gzip":
		inflated, err := gzip.NewReader(body)
		if err != nil {
			return nil, badRequest("the body is not gzip")
		}
		body = http.MaxBytesReader(w, inflated, limit)
	default:
		return nil, refusal{http.StatusUnsupportedMediaType, "the only Content-Encoding is gzip"}
	}
	data := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := data.ReadFrom(body)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge(limit)
	} else if err != nil {
		return nil, badRequest("the body could not be read: %v", err)
	}
	return data.Bytes(), nil
}

// refuse tells an error, and returns its status. What is not the caller's fault is worth a retry.
func refuse(w http.ResponseWriter, r *http.Request, err error) int {
	e, ok := errors.AsType[refusal](err)
	switch {
	case errors.Is(err, online.ErrInvalid):
		e = refusal{http.StatusBadRequest, err.Error()}
	case errors.Is(err, online.ErrJudgeDown):
		e = refusal{http.StatusServiceUnavailable, err.Error()}
	case !ok:
		e = refusal{http.StatusServiceUnavailable, "the request could not be finished; see the server's log"}
	}
	switch e.status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	switch {
	case r.URL.Path != spansPath && r.URL.Path != logsPath:
		reply(w, e.status, map[string]string{"error": e.message})
	case mediaType(r) == protobufType:
		replyProtobuf(w, e.status, appendMessage(nil, e.message))
	default:
		reply(w, e.status, map[string]string{"message": e.message})
	}
	return e.status
}

func reply[T any](w http.ResponseWriter, status int, v T) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // the caller has gone
}

func (s *server) health(w http.ResponseWriter, _ *http.Request, _ []byte) error {
	if s.service.Stats().Failing {
		return refusal{http.StatusServiceUnavailable, "traces cannot be stored"}
	}
	reply(w, http.StatusOK, map[string]string{"status": "ok"})
	return nil
}
