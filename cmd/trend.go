package cmd

import (
	"errors"
	"fmt"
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
		Description: "With the NAME traces, it draws production: scores, block rate, latency and cost.\nWith --by, it ends with a verdict between the versions.",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "dimension", Usage: "follow the dimension `NAME`", DefaultText: results.Overall},
			&cli.StringFlag{Name: "operation", Usage: "of traces, follow only the operation `NAME`"},
			whereFlag(),
			&cli.StringSliceFlag{Name: "by", Usage: "of traces, compare the versions that the tag or field `NAME` tells apart"},
			&cli.StringFlag{Name: "per", Usage: "of traces, draw a point per `hour|day`", DefaultText: "hour, for up to 36"},
		}, filterFlags()...),
		Action: func(c *cli.Context) error {
			if strings.EqualFold(c.Args().First(), string(results.Traces)) {
				return trendTraces(c)
			} else if c.IsSet("operation") || c.IsSet("per") || c.IsSet("by") || c.IsSet("where") {
				return errors.New("--operation, --where, --by and --per are for exp trend traces")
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
	by := strings.TrimSpace(strings.Join(c.StringSlice("by"), ""))
	if c.IsSet("by") && (by == "" || len(c.StringSlice("by")) > 1) {
		return errors.New("--by takes one tag or field; narrow by another with --where")
	}
	read := func(dir string, f history.Filter) (*production.Traffic, []error, error) {
		t, err := production.ReadTraffic(dir, production.TrafficFilter{
			Period: f.Period, Dimension: f.Dimension, Operation: c.String("operation"), Per: c.String("per"),
			Where: c.StringSlice("where"), By: by,
		}, skipper())
		return t, nil, err
	}
	return readMany(c, read, func(f report.Format, t *production.Traffic) (bool, error) {
		narrowed := c.IsSet("where") || c.IsSet("operation")
		if len(t.Series) == 0 && narrowed {
			fmt.Fprintln(os.Stderr, "exp: no trace matches; exp traces lists them with their operations and tags")
		}
		return len(t.Series) == 0 && !narrowed, t.Write(os.Stdout, f)
	})
}
