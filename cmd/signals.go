package cmd

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// grace is how long calls in flight may go on when nobody is there to press Ctrl-C again.
const grace = 3 * time.Second

// onSignals closes stop at the first signal, so that calls in flight, which are
// paid for, can end. The second cancels the context, and the third kills.
func onSignals(parent context.Context, d *display) (ctx context.Context, stop <-chan struct{}, release func()) {
	ctx, cancel := context.WithCancel(parent)
	stopping := make(chan struct{})
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		defer signal.Stop(signals)
		defer cancel()
		var patience <-chan time.Time
		select {
		case <-ctx.Done():
			return
		case s := <-signals:
			if s == os.Interrupt && d.live {
				d.notice("Stopping once the calls in flight have ended. Press Ctrl-C again to abandon them.")
			} else {
				patience = time.After(grace)
			}
		}
		close(stopping)
		select {
		case <-ctx.Done():
		case <-signals:
		case <-patience:
		}
	}()
	return ctx, stopping, cancel
}
