package providers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"golang.org/x/sync/singleflight"
)

const (
	cloudScope   = "https://www.googleapis.com/auth/cloud-platform"
	tokenTimeout = 20 * time.Second
	renewEarly   = 4 * time.Minute
	// tokenTries is how many tokens one request may be refused with.
	tokenTries = 3
)

// A login keeps a Google access token fresh.
type login struct {
	endpoint *endpoint
	http     *http.Client
	// hide is told every secret before it can reach a message.
	hide func(...string)
	// discover finds credentials where there is no file. It contacts the metadata server.
	discover func(ctx context.Context, scopes ...string) (*google.Credentials, error)

	current atomic.Pointer[token]
	renewal singleflight.Group
}

type token struct {
	value string
	// Both times are zero if the token's life is not known.
	renewAt, expiry time.Time
	worked          atomic.Bool
}

func (t *token) fresh() bool { return t != nil && (t.expiry.IsZero() || time.Now().Before(t.renewAt)) }

// token returns a token to send. An error that matches [ErrNoKey] lasts, and any other may pass.
func (l *login) token(ctx context.Context) (*token, error) {
	if t := l.current.Load(); t.fresh() {
		return t, nil
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case r := <-l.renewal.DoChan("", func() (any, error) { return l.renew() }):
		return r.Val.(*token), r.Err
	}
}

func (l *login) renew() (*token, error) {
	old := l.current.Load()
	if old.fresh() {
		return old, nil
	}
	got, err := l.fetch()
	if err != nil {
		if old == nil || time.Until(old.expiry) < time.Second || l.current.Load() != old {
			return nil, err
		}
		got = &oauth2.Token{AccessToken: old.value, Expiry: old.expiry} // good for a while yet
	} else {
		l.hide(got.AccessToken)
	}
	t := &token{value: got.AccessToken, expiry: got.Expiry}
	t.renewAt = t.expiry.Add(-min(renewEarly, time.Until(t.expiry)/2))
	l.current.Store(t)
	return t, nil
}

// fetch starts from the file each time: the library would hand back a token
// that the service has refused, and the user may have signed in again.
func (l *login) fetch() (*oauth2.Token, error) {
	file, err := l.endpoint.readCredentials()
	if err != nil {
		return nil, err
	}
	l.hide(credentialSecrets(file)...)
	last := &lastTrip{next: l.http.Transport}
	client := &http.Client{Transport: last, CheckRedirect: l.http.CheckRedirect, Timeout: tokenTimeout}
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, client)

	var credentials *google.Credentials
	if file.Exists() {
		credentials, err = google.CredentialsFromJSONWithType(ctx, []byte(file.Raw), google.CredentialsType(file.Get("type").Str), cloudScope)
	} else {
		credentials, err = l.discover(ctx, cloudScope)
	}
	if err != nil {
		return nil, noCredentials(err.Error())
	}
	got, err := credentials.TokenSource.Token()
	switch {
	case err == nil && got.AccessToken != "":
		return got, nil
	case last.err != nil:
		return nil, fmt.Errorf("cannot reach the token endpoint: %w", rootCause(last.err))
	case last.status == 0 && file.Exists():
		return nil, noCredentials(fmt.Sprint(err))
	case last.status == 0:
		return nil, fmt.Errorf("the metadata server gave no token: %w", err)
	case last.status < 300 || last.status >= 500 || last.status == http.StatusRequestTimeout || last.status == http.StatusTooManyRequests:
		return nil, fmt.Errorf("the token endpoint gave no token (HTTP %d)", last.status)
	}
	return nil, noCredentials(fmt.Sprintf("the token endpoint refused them (HTTP %d, %s)", last.status, refusalCode(err)))
}

var oauthCode = regexp.MustCompile(`^[a-z_]{1,40}$`)

// refusalCode is all that is shown of a refusal, whose text may repeat the signed request.
func refusalCode(err error) string {
	var code string
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		code = oauthCode.FindString(gjson.GetBytes(refusal.Body, "error").Str)
	}
	return cmp.Or(code, "no reason given")
}

// A lastTrip keeps how the library's last request ended, which most of its errors do not tell.
type lastTrip struct {
	next   http.RoundTripper
	status int
	err    error
}

func (t *lastTrip) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	t.err = err
	if err == nil {
		t.status = resp.StatusCode
	}
	return resp, err
}

// send makes a request with a token, and again with a new one if the service refuses that.
func (l *login) send(ctx context.Context, s *service, out *outgoing) (*tap, answer, failure) {
	for tries := 1; ; tries++ {
		token, err := l.token(ctx)
		switch {
		case errors.Is(err, ErrNoKey):
			return &tap{}, answer{}, failure{cause: fatal, message: err.Error()}
		case errors.Is(ctx.Err(), context.Canceled):
			return &tap{}, answer{}, failure{cause: unsent}
		case err != nil:
			return &tap{}, answer{}, failure{cause: unreachable, message: err.Error()}
		}
		t, a, f := s.sendWith(ctx, token.value, out)
		if t.status != http.StatusUnauthorized {
			if t.status == http.StatusOK {
				token.worked.Store(true)
			}
			return t, a, f
		}
		l.current.CompareAndSwap(token, nil)
		if tries == tokenTries {
			if token.worked.Load() { // so the credentials are good
				f.cause = faulty
			}
			return t, a, f
		}
	}
}
