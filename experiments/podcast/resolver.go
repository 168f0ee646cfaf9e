package podcast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/exp/exp/providers"
)

const (
	lookupsAtOnce = 8
	maxLinks      = 10_000 // in one text
)

// A Resolver finds where the opaque links of Gemini's grounding lead. It asks
// only the redirect service: a text supplies the token and nothing else, and
// the answer is never followed.
//
// The zero value is ready to use, and safe for concurrent use. It asks about
// each link once.
type Resolver struct {
	// BaseURL replaces the service's address. The default is EXP_REDIRECT_URL, if that is set.
	BaseURL string
	// Timeout limits each request. The default is five seconds.
	Timeout time.Duration

	mu      sync.Mutex
	slots   chan struct{}
	targets map[string]*target
}

// A target is locked while it is being looked up.
type target struct {
	sync.Mutex
	known bool
	url   string // empty if the link has expired
}

// Resolve returns the text, Markdown or JSON, with each opaque link followed by
// its resolved link. A JSON object whose member is such a link gains
// "resolved_url". An expired link stays as it is. A service that gives no clear
// answer is a [providers.Outage]: no fault of the text's, and worth another try.
func (r *Resolver) Resolve(ctx context.Context, text string) (string, error) {
	resolved := map[string]*string{}
	annotate(text, func(token string) string {
		resolved[token] = new(string)
		return ""
	})
	if len(resolved) > maxLinks {
		return "", fmt.Errorf("the text has %d links to resolve; the limit is %d", len(resolved), maxLinks)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lookupsAtOnce)
	for token, into := range resolved {
		group.Go(func() (err error) {
			*into, err = r.lookUp(ctx, token)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	return annotate(text, func(token string) string { return *resolved[token] }), nil
}

func (r *Resolver) lookUp(ctx context.Context, token string) (string, error) {
	r.mu.Lock()
	if r.targets == nil {
		r.targets, r.slots = map[string]*target{}, make(chan struct{}, lookupsAtOnce)
	}
	t := cmp.Or(r.targets[token], &target{})
	r.targets[token] = t
	r.mu.Unlock()

	t.Lock()
	defer t.Unlock()
	if t.known {
		return t.url, nil
	}
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	location, err := r.ask(ctx, token)
	if err != nil {
		return "", cmp.Or[error](ctx.Err(), &providers.Error{Kind: providers.Outage, Message: "resolving citations: " + err.Error()})
	}
	t.known, t.url = true, location
	return location, nil
}

func (r *Resolver) ask(ctx context.Context, token string) (string, error) {
	limit := cmp.Or(r.Timeout, 5*time.Second)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	base := strings.TrimSuffix(cmp.Or(r.BaseURL, os.Getenv("EXP_REDIRECT_URL"), redirectService), "/")
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, base+redirectPath+token, http.NoBody)
	if err != nil {
		return "", err
	}
	resp, err := http.DefaultTransport.RoundTrip(req) // a transport, unlike a client, never follows a redirect
	if errors.Is(err, context.DeadlineExceeded) {
		return "", fmt.Errorf("%s did not answer within %s", req.URL.Host, limit)
	} else if err != nil {
		return "", fmt.Errorf("cannot reach %s: %w", req.URL.Host, err)
	}
	defer resp.Body.Close()
	switch status := resp.StatusCode; {
	case status/100 == 3:
		return citable(resp.Header.Get("Location")), nil
	case status == http.StatusNotFound, status == http.StatusGone, status == http.StatusBadRequest:
		return "", nil
	default:
		return "", fmt.Errorf("%s answered with status %d", req.URL.Host, status)
	}
}

var uncitable = pattern(`[^\w.~:/?#@!$&+,;=%-]`)

// citable returns a web address in a form that cannot break out of Markdown, and "" for anything else.
func citable(location string) string {
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || isOpaque(location) {
		return ""
	}
	return uncitable().ReplaceAllStringFunc(u.String(), url.PathEscape)
}
