package cmd

import (
	"errors"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/history"
	"github.com/exp/exp/results/production"
	"github.com/exp/exp/results/report"
)

func trendCommand() *cli.Command {
	return &cli.Command{
		Name: "trend", Usage: "draw scores over time, and compare the newest run with the one before", ArgsUsage: "[NAME]",
		Description: "With the NAME traces, it draws production: scores, block rate, latency and cost.",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "dimension", Usage: "follow the dimension `NAME`", DefaultText: results.Overall},
			&cli.StringFlag{Name: "operation", Usage: "of traces, follow only the operation `NAME`"},
			&cli.StringFlag{Name: "per", Usage: "of traces, draw a point per `hour|day`", DefaultText: "hour, for up to 36"},
		}, filterFlags()...),
		Action: func(c *cli.Context) error {
			if strings.EqualFold(c.Args().First(), string(results.Traces)) {
				return trendTraces(c)
			} else if c.IsSet("operation") || c.IsSet("per") {
				return errors.New("--operation and --per are for exp trend traces")
			}
			return readMany(c, history.ReadTrend, func(f report.Format, t *history.Trend) (bool, error) {
				return len(t.Series) == 0, t.Write(os.Stdout, f)
			})
		},
	}
}

func trendTraces(c *cli.Context) error {
	if c.IsSet("label") {
		return errors.New("traces have no --label; choose among them with --operation")
	}
	read := func(dir string, f history.Filter) (*production.Traffic, []error, error) {
		t, err := production.ReadTraffic(dir, production.TrafficFilter{
			Period: f.Period, Dimension: f.Dimension, Operation: c.String("operation"), Per: c.String("per"),
		}, skipper())
		return t, nil, err
	}
	return readMany(c, read, func(f report.Format, t *production.Traffic) (bool, error) {
		return len(t.Series) == 0, t.Write(os.Stdout, f)
	})
}
