package cmd

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/report"
)

func init() { more = append(more, trendCommand) }

func trendCommand() *cli.Command {
	return &cli.Command{
		Name: "trend", Usage: "draw scores over time, and compare the newest run with the one before", ArgsUsage: "[NAME]",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "dimension", Usage: "follow the dimension `NAME`", DefaultText: results.Overall},
		}, filterFlags()...),
		Action: func(c *cli.Context) error {
			return readMany(c, results.ReadTrend, func(f report.Format, t *results.Trend) (bool, error) {
				return len(t.Series) == 0, report.WriteTrend(os.Stdout, f, t)
			})
		},
	}
}
