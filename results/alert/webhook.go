package alert

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Bounds on one post.
const (
	timeLimit = 15 * time.Second
	maxTries  = 4
)

// ErrUnconfirmed marks a post that was sent, and not answered.
var ErrUnconfirmed = errors.New("the message may still arrive")

// A Webhook is a Slack incoming webhook. Its URL is a secret, and is in none of
// its errors. It is safe for concurrent use.
type Webhook struct {
	url     *string // a pointer, so that printing a Webhook shows only an address
	client  *http.Client
	backoff time.Duration // after a first failure; it then grows
}

// NewWebhook checks a URL, without contacting it.
func NewWebhook(address string) (*Webhook, error) {
	address = strings.TrimSpace(address)
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, errors.New("the webhook is not a URL that starts with https://")
	}
	if u.Scheme == "http" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		return nil, errors.New("the webhook is a secret, so it needs https://")
	}
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Webhook{&address, &http.Client{CheckRedirect: noRedirects}, 500 * time.Millisecond}, nil
}

// Post sends a message. It tries up to 4 times within 15 seconds, and never
// again after a try that went unanswered: that one may have pinged people.
func (w *Webhook) Post(ctx context.Context, m Message) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	body := m.JSON()
	var failure error
	_, _ = backoff.Retry(ctx, func() (_ struct{}, next error) {
		var r retry
		r, failure = w.try(ctx, body)
		switch {
		case failure == nil:
		case !r.again:
			next = backoff.Permanent(failure)
		case r.after > 0:
			next = &backoff.RetryAfterError{Duration: r.after}
		default:
			next = failure
		}
		return
	},
		backoff.WithBackOff(&backoff.ExponentialBackOff{InitialInterval: w.backoff, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: timeLimit}),
		backoff.WithMaxTries(maxTries), backoff.WithMaxElapsedTime(timeLimit))
	return failure
}

// A retry says whether a failed try may be repeated, and how soon if the server said.
type retry struct {
	again bool
	after time.Duration
}

func (w *Webhook) try(ctx context.Context, body []byte) (retry, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, *w.url, bytes.NewReader(body))
	if err != nil {
		return unanswered(err)
	}
	req.Header.Set("Content-Type", "application/json; charset=utf-8")
	resp, err := w.client.Do(req)
	if err != nil {
		return unanswered(err)
	}
	defer resp.Body.Close()
	status := resp.StatusCode
	switch {
	case status/100 == 2 && strings.HasPrefix(http.DetectContentType(head(resp)), "text/html"):
		return retry{}, errors.New("a web page answered, not a webhook")
	case status/100 == 2:
		return retry{}, nil
	case status/100 == 3:
		return retry{}, fmt.Errorf("the webhook answered HTTP %d, and redirects are not followed", status)
	}
	message := fmt.Sprintf("the webhook answered HTTP %d", status)
	// Slack's codes are passed on. Any other body may echo the URL.
	if code := string(bytes.TrimSpace(head(resp))); regexp.MustCompile(`^[a-z_]{1,60}$`).MatchString(code) && !strings.Contains(*w.url, code) {
		message += " " + code
	}
	r := retry{status == http.StatusTooManyRequests || status >= 500, retryAfter(resp.Header.Get("Retry-After"))}
	if r.after > 0 {
		message += fmt.Sprintf(" and asks for a wait of %v", r.after.Round(time.Second))
	}
	return r, errors.New(message)
}

func head(resp *http.Response) []byte {
	data, _ := io.ReadAll(io.LimitReader(resp.Body, 512)) // the status has said what matters
	return data
}

func retryAfter(value string) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseUint(value, 10, 31) // 0 if absent, the largest if too large
	return time.Duration(seconds) * time.Second
}

// unanswered names the cause in words of our own, since Go's errors quote the URL.
func unanswered(err error) (retry, error) {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return retry{}, fmt.Errorf("the webhook did not answer in time; %w", ErrUnconfirmed)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return retry{}, errors.New("the webhook's certificate is not trusted")
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return retry{again: !e.IsNotFound}, errors.New("the webhook's host was not found")
	}
	if e, ok := errors.AsType[*net.OpError](err); ok && (e.Op == "dial" || e.Op == "proxyconnect") {
		return retry{again: true}, errors.New("the webhook cannot be reached")
	}
	return retry{}, fmt.Errorf("the connection to the webhook broke; %w", ErrUnconfirmed)
}
