package cmd

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/results/view"
)

func viewCommand() *cli.Command {
	return &cli.Command{
		Name: "view", Usage: "browse runs, trends and diffs, and watch a run in progress",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "listen", Usage: "serve on the loopback address `[HOST:]PORT`", DefaultText: "7340, or any free port"},
		}, shared("results")...),
		Action: func(c *cli.Context) error {
			dir, err := resultsDir(c)
			if err = errors.Join(wantArgs(c), err); err != nil {
				return err
			}
			listener, err := view.Listen(c.String("listen"))
			if err != nil {
				return fmt.Errorf("--listen: %w", err)
			}
			ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
			defer stop()
			fmt.Printf("http://%s/\n", listener.Addr())
			fmt.Fprintln(os.Stderr, "Open that address in a browser. Ctrl-C stops the viewer.")
			return view.Serve(ctx, listener, dir)
		},
	}
}
