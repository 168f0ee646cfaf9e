package program

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/cenkalti/backoff/v5"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
)

type endpoint struct {
	Options
	*address
	client *http.Client
	// answered tells an outage from a wrong address.
	answered atomic.Bool
}

// Endpoint returns what posts to a URL.
func Endpoint(rawURL string, o Options) (Program, error) {
	a, err := parseAddress(rawURL, o)
	if err != nil {
		return nil, err
	}
	e := &endpoint{Options: o, address: a, client: &http.Client{CheckRedirect: sameRequestOnly}}
	return e.treat, nil
}

// A Request is one that its caller lays out.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte
	// Accepts, if set, says whether a status is an answer. Otherwise those from 200 to 299 are.
	Accepts func(status int) bool
}

// A Response has no secret of its request in its body.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Service returns what sends requests to one host, with an [Endpoint]'s tries and limits.
func Service(host string, secrets []string, o Options) func(context.Context, Request) (Response, error) {
	a := &address{url: &url.URL{Host: host}}
	a.hide(secrets...)
	e := &endpoint{Options: o, address: a, client: &http.Client{CheckRedirect: sameRequestOnly}}
	return func(ctx context.Context, r Request) (Response, error) {
		resp, err := retry(ctx, func() (_ Response, again, err error) { return e.send(ctx, r) })
		resp.Body = e.redact(resp.Body)
		return resp, err
	}
}

// sameRequestOnly keeps the episode and the headers from any other host, and a
// POST from turning into a GET whose answer would be taken for the output.
func sameRequestOnly(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; next.Method != via[0].Method || next.URL.Host != first.Host || next.URL.Scheme != first.Scheme || len(via) > 5 {
		return http.ErrUseLastResponse
	}
	return nil
}

func (e *endpoint) treat(ctx context.Context, episode []byte) (string, results.Program, error) {
	post := Request{Method: http.MethodPost, URL: e.url.String(), Header: e.header, Body: episode}
	resp, err := retry(ctx, func() (_ Response, again, err error) { return e.send(ctx, post) })
	if err != nil {
		return "", results.Program{}, err
	}
	output, err := e.output([]byte(resp.Body))
	return e.redact(output), results.Program{}, err
}

// send makes one try. A failure that is worth another also sets again.
func (e *endpoint) send(ctx context.Context, r Request) (none Response, again, err error) {
	ctx, cancel := e.limit(ctx)
	defer cancel()
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	req, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, trace), r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return none, nil, e.interruption(providers.Halted, err)
	}
	req.Header = r.Header.Clone()
	var body []byte
	resp, err := e.client.Do(req)
	if err == nil {
		defer resp.Body.Close()
		e.answered.Store(true)
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxOutput+1))
	}
	switch {
	case err != nil && !connected.Load() && e.answered.Load():
		return none, errAgain, e.interruption(providers.Outage, err)
	case err != nil && !connected.Load():
		return none, errAgain, e.interruption(providers.Halted, err)
	case err != nil && ctx.Err() != nil:
		return none, nil, context.Cause(ctx)
	case err != nil:
		return none, nil, e.interruption(providers.Outage, err)
	case r.Accepts == nil && resp.StatusCode/100 != 2, r.Accepts != nil && (resp.StatusCode == http.StatusTooManyRequests || !r.Accepts(resp.StatusCode)):
		again, err = e.refusal(resp, body)
		return none, again, err
	case len(body) > maxOutput:
		return none, nil, errTooLarge
	}
	return Response{resp.StatusCode, resp.Header, string(body)}, nil, nil
}

// refusal decides whose fault a status is.
func (e *endpoint) refusal(resp *http.Response, body []byte) (again, err error) {
	code := resp.StatusCode
	err = errors.New(strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", code, e.excerpt(body)), ": "))
	switch {
	case code/100 == 3:
		return nil, e.interruption(providers.Halted, fmt.Errorf("HTTP %d redirects to %q, which is not followed", code, resp.Header.Get("Location")))
	case code == http.StatusUnauthorized, code == http.StatusPaymentRequired, code == http.StatusProxyAuthRequired, code == http.StatusMethodNotAllowed:
		return nil, e.interruption(providers.Halted, err)
	case code == http.StatusTooManyRequests, code == http.StatusServiceUnavailable:
		again = errAgain
		if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
			again = backoff.RetryAfter(seconds)
		}
		return again, e.interruption(providers.Outage, err)
	case code == http.StatusBadGateway, code == http.StatusGatewayTimeout, code >= 520 && code <= 530: // the last are Cloudflare's
		return nil, e.interruption(providers.Outage, err)
	}
	return nil, err
}

// interruption is a failure that says nothing of the arm's quality.
func (e *endpoint) interruption(kind providers.Kind, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the wrapper prints the whole URL
	}
	return &providers.Error{Kind: kind, Message: e.redact(fmt.Sprintf("%s: %v", e.url.Host, err))}
}

func (e *endpoint) output(body []byte) (string, error) {
	if e.Field == "" {
		return strings.TrimRight(string(body), "\r\n"), nil
	}
	// The reply is read as a record's member, so a field is found as in a dataset.
	if reply := (dataset.Episode{}).With("reply", body); reply.Has("reply." + e.Field) {
		text, err := reply.Text("reply." + e.Field)
		text = withRetrieval(text, string(body))
		if err != nil || strings.TrimSpace(text) == "" || chat.Parse(gjson.GetBytes(body, "messages").Raw) == nil {
			return text, err
		}
		beside := gjson.GetBytes(body, "{messages,usage}").Raw
		if e.Field == "messages" {
			return beside, nil
		}
		return `{"output":` + string(gjson.AppendJSONString(nil, text)) + "," + beside[1:], nil
	}
	return "", fmt.Errorf("the reply has no JSON field %q: %s", e.Field, e.excerpt(body))
}

func (e *endpoint) excerpt(body []byte) string {
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(strings.ToValidUTF8(e.redact(string(body)), "")), " "))
}
