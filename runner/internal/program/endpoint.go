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

// sameRequestOnly keeps the episode and the headers from any other host, and a
// POST from turning into a GET whose answer would be taken for the output.
func sameRequestOnly(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; next.Method != http.MethodPost || next.URL.Host != first.Host || next.URL.Scheme != first.Scheme || len(via) > 5 {
		return http.ErrUseLastResponse
	}
	return nil
}

func (e *endpoint) treat(ctx context.Context, episode []byte) (string, results.Program, error) {
	body, err := retry(ctx, func() (body []byte, again, err error) { return e.post(ctx, episode) })
	if err != nil {
		return "", results.Program{}, err
	}
	output, err := e.output(body)
	return e.redact(output), results.Program{}, err
}

// post makes one try. A failure that is worth another also sets again.
func (e *endpoint) post(ctx context.Context, episode []byte) (body []byte, again, err error) {
	ctx, cancel := e.limit(ctx)
	defer cancel()
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	req, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, trace), http.MethodPost, e.url.String(), bytes.NewReader(episode))
	if err != nil {
		return nil, nil, e.interruption(providers.Halted, err)
	}
	req.Header = e.header.Clone()
	resp, err := e.client.Do(req)
	if err == nil {
		defer resp.Body.Close()
		e.answered.Store(true)
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxOutput+1))
	}
	switch {
	case err != nil && !connected.Load() && e.answered.Load():
		return nil, errAgain, e.interruption(providers.Outage, err)
	case err != nil && !connected.Load():
		return nil, errAgain, e.interruption(providers.Halted, err)
	case err != nil && ctx.Err() != nil:
		return nil, nil, context.Cause(ctx)
	case err != nil:
		return nil, nil, e.interruption(providers.Outage, err)
	case resp.StatusCode/100 != 2:
		again, err = e.refusal(resp, body)
		return nil, again, err
	case len(body) > maxOutput:
		return nil, nil, errTooLarge
	}
	return body, nil, nil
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
