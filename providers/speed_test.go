package providers

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/exp/exp/providers/providertest"
)

// onLoopback returns a pool for a fake server that really listens.
func onLoopback(t testing.TB, opts options, cfg Config) (*Pool, *providertest.Server) {
	server := providertest.Start(opts)
	t.Cleanup(server.Close)
	cfg.Getenv = envAt(server.URL)
	return NewPool(cfg), server
}

// The goal for x-floor is 1.25. Configured rates need whole minutes, and are
// in TestALimitedRunEndsCloseToItsFloor.
func BenchmarkLimiter(b *testing.B) {
	for _, l := range append(rates(3*time.Second, 40), capped) {
		for wait, retryAfter := range waits {
			b.Run(l.name+wait, func(b *testing.B) {
				for b.Loop() {
					p, server := onLoopback(b, l.options(retryAfter), Config{})
					b.ReportMetric(l.ratio(b, p, "openai"), "x-floor")
					b.ReportMetric(float64(server.Counts().Throttled), "refusals")
				}
			})
		}
	}
	b.Run("beside a slow provider", func(b *testing.B) {
		for b.Loop() {
			p, _ := onLoopback(b, slowDeepSeek, Config{})
			b.ReportMetric(besideASlowProvider(b, p), "x-floor")
		}
	})
}

// One operation is 4,000 calls with 4 KB each way, the server's work included.
func BenchmarkCalls(b *testing.B) {
	text := strings.Repeat("A line of an outline, \"quoted\" in part.\n", 100)
	opts := options{Reply: func(asked) told { return told{Text: text} }}
	run := func(p *Pool, provider, draw string) {
		var group errgroup.Group
		group.SetLimit(32)
		for i := range 4000 {
			group.Go(func() error {
				_, err := p.Call(b.Context(), Request{Model: model(provider), Prompt: text, Draw: draw + strconv.Itoa(i)})
				return err
			})
		}
		if err := group.Wait(); err != nil {
			b.Fatal(err)
		}
	}
	for _, c := range []struct {
		name, provider string
		cache, hit     bool
	}{{"openai", "openai", false, false}, {"deepseek", "deepseek", false, false}, {"filling the cache", "openai", true, false}, {"cached", "openai", true, true}} {
		b.Run(c.name, func(b *testing.B) {
			var cfg Config
			if c.cache {
				cfg.CacheDir = b.TempDir()
			}
			p, _ := onLoopback(b, opts, cfg)
			draw := ""
			if c.hit {
				run(p, c.provider, draw)
			}
			b.ReportAllocs()
			for b.Loop() {
				if !c.hit {
					draw += "+"
				}
				run(p, c.provider, draw)
			}
		})
	}
}
