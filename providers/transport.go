package providers

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

const maxReplyBytes = 32 << 20

var errTooLarge = fmt.Errorf("the reply is larger than %d MiB", maxReplyBytes>>20)

func newHTTPClient(slots int) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			ForceAttemptHTTP2:   true,
			TLSHandshakeTimeout: 10 * time.Second,
			IdleConnTimeout:     90 * time.Second,
			MaxIdleConnsPerHost: slots,
			// A usual request or reply then takes one system call.
			WriteBufferSize: 32 << 10,
			ReadBufferSize:  16 << 10,
		},
		// Neither the key nor the prompt may go anywhere but where the user said.
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if first := via[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme || len(via) > 5 {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

// A tap sits between a client library and the network for one request. It adds
// the settings that the library cannot express, and keeps the status, headers
// and body that the library would lose.
type tap struct {
	service *service
	key     string
	extra   string
	// whole, if set, takes the place of the library's JSON.
	whole []byte

	status int
	header http.Header
	body   []byte
	err    error // the network's, not the library's
}

// Do implements the HTTP client interface of both libraries.
func (t *tap) Do(req *http.Request) (*http.Response, error) {
	var resp *http.Response
	if t.err = t.amend(req); t.err == nil {
		resp, t.err = t.service.http.Do(req)
	}
	if t.err != nil {
		return nil, t.err
	}
	defer resp.Body.Close()
	t.status, t.header = resp.StatusCode, resp.Header
	if t.body, t.err = readAll(resp.Body, resp.ContentLength, maxReplyBytes); t.err != nil {
		return nil, t.err
	}
	return &http.Response{StatusCode: t.status, Header: t.header, Body: io.NopCloser(bytes.NewReader(t.body))}, nil
}

func (t *tap) amend(req *http.Request) error {
	req.URL.User, req.URL.RawQuery = t.service.user, t.service.query
	if t.key == "" {
		req.Header.Del("Authorization")
	}
	if t.service.quotaProject != "" {
		req.Header.Set("X-Goog-User-Project", t.service.quotaProject)
	}
	if t.whole != nil {
		setBody(req, t.whole)
		return nil
	}
	if t.extra == "" {
		return nil
	}
	body := make([]byte, req.ContentLength, int(req.ContentLength)+len(t.extra))
	if _, err := io.ReadFull(req.Body, body); err != nil {
		return err
	}
	body, ok := bytes.CutSuffix(body, []byte("}"))
	if !ok {
		return errors.New("the client library did not send a JSON object")
	}
	setBody(req, append(append(body, t.extra...), '}'))
	return nil
}

func setBody(req *http.Request, body []byte) {
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
}

// hasJSON reports whether the service answered in whole JSON, which a library may still fail to decode.
func (t *tap) hasJSON() bool { return t.err == nil && t.status == http.StatusOK && json.Valid(t.body) }

func readAll(r io.Reader, expected, limit int64) ([]byte, error) {
	buf := bytes.NewBuffer(make([]byte, 0, min(max(expected, 4096), 1<<20)+bytes.MinRead))
	n, err := buf.ReadFrom(io.LimitReader(r, limit+1))
	if n > limit {
		return nil, errTooLarge
	}
	return buf.Bytes(), err
}
