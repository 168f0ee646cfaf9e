package program

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// An address is a URL and headers with their variables filled in.
type address struct {
	url     *url.URL
	header  http.Header
	secrets []string
}

var headerLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*([\w-]+):\s*(\S.*?)\s*$`) })

// parseAddress never quotes what it refuses, which may be a secret.
func parseAddress(rawURL string, o Options) (*address, error) {
	u, err := url.Parse(strings.TrimSpace(rawURL))
	switch {
	case urlPassword().MatchString(rawURL), err == nil && u.User != nil:
		return nil, errors.New("the URL holds a user or password, which the archive would record; send the header 'Authorization: Basic $VARIABLE' instead")
	case err != nil, u.Host == "", u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the URL is not of the form http://HOST/PATH")
	}
	a := &address{url: u, header: http.Header{"Content-Type": {"application/json"}}}
	pairs := strings.Split(u.RawQuery, "&")
	for i, pair := range pairs {
		if name, value, ok := strings.Cut(pair, "="); ok {
			if value, err = a.fill(name, value, o, url.QueryEscape); err != nil {
				return nil, fmt.Errorf("the URL's parameter %w", err)
			}
			pairs[i] = name + "=" + value
		}
	}
	u.RawQuery = strings.Join(pairs, "&")
	for _, line := range o.Headers {
		m := headerLine().FindStringSubmatch(line)
		if m == nil {
			return nil, errors.New("write a header as 'Name: value'")
		}
		value, err := a.fill(m[1], m[2], o, strings.Clone)
		if err != nil {
			return nil, fmt.Errorf("the header %w", err)
		}
		a.header.Set(m[1], value)
	}
	return a, nil
}

func (a *address) hide(secrets ...string) {
	const shortest = 4 // replacing anything shorter would garble outputs
	for _, secret := range secrets {
		if len(secret) >= shortest {
			a.secrets = append(a.secrets, secret, url.QueryEscape(secret))
		}
	}
	// Longest first, so that no secret is left half replaced.
	slices.SortFunc(a.secrets, func(x, y string) int { return cmp.Compare(len(y), len(x)) })
}

// fill puts environment variables into a named value, and notes them as secrets.
func (a *address) fill(name, written string, o Options, escape func(string) string) (value string, err error) {
	value = os.Expand(written, func(variable string) string {
		secret := strings.TrimSpace(o.getenv(variable))
		if secret == "" || strings.ContainsFunc(secret, unicode.IsControl) {
			err = fmt.Errorf("%s needs the environment variable %s set to one line of text", name, variable)
		}
		a.hide(secret)
		return escape(secret)
	})
	if value == written && secretName().MatchString(name) {
		err = fmt.Errorf("%s holds a secret, which the archive would record; write $VARIABLE in its place, in single quotes so that the shell leaves it", name)
	}
	return value, err
}

func (a *address) redact(s string) string {
	for _, secret := range a.secrets {
		s = strings.ReplaceAll(s, secret, "[redacted]")
	}
	return s
}
