// Package program runs code outside exp: a command or an HTTP endpoint.
package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/exp/exp/results"
)

// DefaultTimeout is how long one trial may take unless [Options] say otherwise.
const DefaultTimeout = 30 * time.Minute

const maxOutput = 8 << 20

// ErrTimedOut is matched by the error of a [Resident] that took too long.
var ErrTimedOut = errors.New("timed out")

var errTooLarge = fmt.Errorf("the output is larger than %d MiB", maxOutput>>20)

// Options are as package external describes them.
type Options struct {
	Timeout time.Duration
	Dir     string
	Headers []string
	Field   string
	Getenv  func(string) string
}

// A Program is given an episode as JSON. It also describes the code that ran. An error is
// the arm's own failure, unless it is a [providers.Error].
type Program func(ctx context.Context, episode []byte) (reply string, ran results.Program, err error)

// New returns an [Endpoint] for an http or https URL, and otherwise a [Command].
func New(target string, o Options) (Program, error) {
	if scheme, _, ok := strings.Cut(strings.ToLower(strings.TrimSpace(target)), "://"); ok && (scheme == "http" || scheme == "https") {
		return Endpoint(target, o)
	}
	if len(o.Headers) > 0 || o.Field != "" {
		return nil, errors.New("a header or a field needs a URL that starts with http:// or https://")
	}
	return Command(target, o)
}

func (o Options) getenv(name string) string {
	if o.Getenv == nil {
		return os.Getenv(name)
	}
	return o.Getenv(name)
}

// limit starts one trial's clock.
func (o Options) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	timeout := cmp.Or(o.Timeout, DefaultTimeout)
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w after %v", ErrTimedOut, timeout))
}

// Archives record the command line, so a secret must not be written in it.
var (
	urlPassword = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^\s/@]*:[^\s/]+@`) })
	secretName  = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(auth|authorization|key|token|secret|password|passwd|cookie|credentials?|signature|\bsig)$`)
	})
)
