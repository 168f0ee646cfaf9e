package providers

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A cause is what one try came to, and so what to do next.
type cause int

const (
	answered    cause = iota // a reply, good or bad
	invalid                  // the service objects to the request, perhaps to one setting
	tooLong                  // the request will never fit
	overRate                 // the request is larger than the account may send in a minute
	filtered                 // the service's policy forbids the request's text
	fatal                    // no request will work
	wrongAPI                 // the request must go to the Responses API
	throttled                // too many requests for now
	faulty                   // the service or the connection broke
	unreachable              // no connection was made
	timedOut
	unsent // given up on our side
)

// isFault reports whether the service or the way to it broke.
func (c cause) isFault() bool { return c == faulty || c == unreachable || c == timedOut }

// noRoute is in OpenRouter's 404 for a parameter that none of its providers takes.
const noRoute = "requested parameters"

// A failure is a try that brought no answer. The zero value is no failure.
type failure struct {
	cause   cause
	message string
	// complaint is the service's own words, in lower case.
	complaint string
	// wait is how long the service asked us to stay away.
	wait time.Duration
	// final reports that the service said not to try again.
	final bool
}

// diagnose explains a finished request. decodeErr is the client library's error.
func diagnose(t *tap, decodeErr error) failure {
	switch {
	case errors.Is(t.err, errTooLarge):
		return failure{cause: faulty, message: t.err.Error(), final: true}
	case t.err != nil:
		return networkFailure(t.err, t.service)
	case t.status == 0: // the library refused to send it
		return failure{cause: fatal, message: decodeErr.Error()}
	}
	problem := errorObject(t.body)
	if t.status >= 300 || problem.Exists() {
		return serviceFailure(t, problem)
	}
	if decodeErr != nil {
		return failure{cause: faulty, message: "unreadable reply: " + rootCause(decodeErr).Error()}
	}
	return failure{}
}

func networkFailure(err error, s *service) failure {
	op, _ := errors.AsType[*net.OpError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case badCertificate || errors.Is(err, http.ErrSchemeMismatch) || op != nil && (op.Op == "dial" || op.Op == "proxyconnect"):
		message := fmt.Sprintf("cannot reach %s: %v", s.BaseURL, rootCause(err))
		if s.BaseURL == builtin("llamacpp").url {
			message += "; builds up to August 2026 listen on 8080, so set LLAMACPP_BASE_URL=http://localhost:8080"
		}
		return failure{cause: unreachable, message: message}
	case errors.Is(err, context.DeadlineExceeded):
		return failure{cause: timedOut, message: fmt.Sprintf("no reply within %v", s.Timeout)}
	}
	return failure{cause: faulty, message: "the connection broke: " + rootCause(err).Error()}
}

// errorObject finds the error in a body. Gemini wraps it in an array, and
// OpenRouter puts it in a 200.
func errorObject(body []byte) gjson.Result {
	for _, path := range []string{"error", "0.error", "choices.0.error"} {
		if e := gjson.GetBytes(body, path); e.IsObject() || e.Str != "" {
			return e
		}
	}
	return gjson.Result{}
}

func serviceFailure(t *tap, problem gjson.Result) failure {
	status := t.status
	if status < 300 {
		status = int(problem.Get("code").Int())
		if status < 400 {
			status = http.StatusBadGateway
		}
	}
	said := cmp.Or(problem.Get("message").Str, problem.Str, gjson.GetBytes(t.body, "message").Str, string(t.body))
	f := failure{
		complaint: strings.ToLower(cmp.Or(problem.Raw, string(t.body))),
		wait:      askedWait(t.header, problem),
		final:     t.header.Get("X-Should-Retry") == "false",
	}
	var meaning string
	f.cause, meaning = classify(status, f, t.service)
	f.message = fmt.Sprintf("%s (HTTP %d): %s", meaning, status, said)
	return f
}

// classify goes by a service's words as well as its status, since each gives
// the same status to faults that pass and faults that do not.
func classify(status int, f failure, s *service) (cause, string) {
	says := func(words ...string) bool { return containsAny(f.complaint, words...) }
	switch {
	case status < 400:
		return fatal, "the base URL redirects elsewhere, which is not followed"
	case status == 402 && f.wait > 0:
		return throttled, "rate limited"
	case status == 402 || says("insufficient_quota", "credit balance is too low", "used all available credits"):
		return fatal, "the account has no credit"
	case status < 500 && status != 429 && says("usage limit", "spend limit", "spending limit", "spend_limit", "billing_hard_limit", "budget_exceeded", "budget has been exceeded"):
		return fatal, "the account's spend limit is reached"
	case status == 400 && says("failed_precondition"):
		return fatal, "the service does not serve this account here"
	case status == 429 && says("request too large"), status == 413 && says("tokens per minute"):
		return overRate, "the request is too long"
	case status == 429 && says("perday", "per day", "per-day"):
		return fatal, "the daily quota is used up"
	case status == 413 || says("context_length_exceeded", "exceed_context_size", "maximum context length", "request too large", "too large to process", "prompt is too long", "exceed context limit"):
		return tooLong, "the request is too long"
	case status == 429:
		return throttled, "rate limited"
	case status < 500 && says("context length", "maximum prompt length", "input is too long", "input token count", "tokens + `max_new_tokens`", "reduce the length of the messages"):
		return tooLong, "the request is too long" // which Together says with a 403
	case status == 403 && says("moderation", "flagged"), status == 400 && says("content_filter", "content_policy", "invalid_prompt", "content exists risk"):
		return filtered, "the request was refused"
	case status == 401 || status == 403 || status == 400 && says("api_key_invalid", "api key not valid", "valid api key", "api key expired", "incorrect api key"):
		return fatal, "access was refused; check " + s.keyVar
	case status == 404 && says(noRoute):
		return invalid, "the request was refused"
	case status == 404 || status == 405 || status == 501 ||
		status < 500 && says("model_not_found", "model not exist", "not a valid model", "invalid model", "model names are", "model not found", "model identifier is invalid", "model_decommissioned", "model_not_available"):
		return fatal, "no such model at " + s.BaseURL
	case status == 408 || status == 409 || status >= 500:
		return faulty, "the service failed"
	}
	return invalid, "the request was refused"
}

// askedWait returns the wait that a service asks for, or 0.
func askedWait(h http.Header, problem gjson.Result) time.Duration {
	if wait := duration(h.Get("Retry-After-Ms"), time.Millisecond); wait > 0 {
		return wait
	}
	if date, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(time.Until(date), 0)
	}
	delay := problem.Get("details.#.retryDelay|0").Str
	return cmp.Or(duration(h.Get("Retry-After"), time.Second), duration(strings.TrimSuffix(delay, "s"), time.Second))
}

func duration(number string, unit time.Duration) time.Duration {
	const year = 365 * 24 * time.Hour // keeps any number from overflowing
	if n, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil && n > 0 {
		return time.Duration(min(n*float64(unit), float64(year)))
	}
	return 0
}
