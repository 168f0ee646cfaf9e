package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/runner/online"
	"github.com/exp/exp/runner/serve"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "run the guardrails and monitors of exp.yaml over HTTP, and take in OpenTelemetry spans",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "listen", Usage: "serve on `[HOST:]PORT`; any host but loopback needs " + serve.TokenEnv, Value: serve.DefaultAddress},
		}, shared("results")...),
		Action: serveAction,
	}
}

func serveAction(c *cli.Context) error {
	if err := wantArgs(c); err != nil {
		return err
	}
	watch, err := driftTimer(c)
	if err != nil {
		return err
	}
	o := online.Options{Results: c.String("results")}
	spans, flush := export(slackNotice)
	defer flush()
	if spans != nil {
		o.Observe = spans.Observe
	}
	service, err := online.Open(o)
	if err != nil {
		return err
	}
	listener, access, err := serve.Listen(c.String("listen"), os.Getenv(serve.TokenEnv))
	if err != nil {
		return errors.Join(fmt.Errorf("--listen: %w", err), service.Close(c.Context))
	}
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills
	stats := service.Stats()
	fmt.Printf("http://%s\n", listener.Addr())
	fmt.Fprintf(os.Stderr, "Guardrails: %d. Monitors: %d. Ctrl-C stops the server.\n", len(stats.Guardrails), len(stats.Monitors))
	defer watch(ctx)()
	if err := serve.Run(ctx, listener, serve.Handler(service, access), service.Close); err != nil {
		return exitError{exitIncomplete, err}
	}
	return nil
}
