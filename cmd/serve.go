package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/runner/online"
	"github.com/exp/exp/runner/serve"
	"github.com/exp/exp/runner/serve/spans"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "run the guardrails and monitors of exp.yaml over HTTP, and take in OpenTelemetry spans",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "listen", Usage: "serve on `[HOST:]PORT`; any host but loopback needs " + serve.TokenEnv, Value: serve.DefaultAddress},
			&cli.DurationFlag{Name: "wait", Usage: "wait `TIME` for the spans and log records that a request lacks", Value: spans.DefaultWait},
		}, shared("results")...),
		Action: serveAction,
	}
}

func serveAction(c *cli.Context) error {
	if err := wantArgs(c); err != nil {
		return err
	}
	if c.Duration("wait") < time.Second || c.Duration("wait") > time.Hour {
		return errors.New("--wait is a time from 1s to 1h")
	}
	watch, err := driftTimer(c)
	if err != nil {
		return err
	}
	spareMemory(serverRoom)
	o := online.Options{Results: c.String("results")}
	exporter, flush := export(slackNotice)
	defer flush()
	if exporter != nil {
		o.Observe = exporter.Observe
	}
	service, err := online.Open(o)
	if err != nil {
		return err
	}
	listener, access, err := serve.Listen(c.String("listen"), os.Getenv(serve.TokenEnv))
	if err != nil {
		return errors.Join(fmt.Errorf("--listen: %w", err), service.Close(c.Context))
	}
	intake := spans.Open(spans.Options{Results: service.ResultsDir(), Secret: access.Token, Wait: c.Duration("wait"), Submit: service.Submit})
	drain := func(ctx context.Context) error { return errors.Join(intake.Close(ctx), service.Close(ctx)) }
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills
	stats := service.Stats()
	fmt.Printf("http://%s\n", listener.Addr())
	fmt.Fprintf(os.Stderr, "Guardrails: %d. Monitors: %d. Ctrl-C stops the server.\n", len(stats.Guardrails), len(stats.Monitors))
	defer watch(ctx)()
	if err := serve.Run(ctx, listener, serve.Handler(service, intake, access), drain); err != nil {
		return exitError{exitIncomplete, err}
	}
	return nil
}
