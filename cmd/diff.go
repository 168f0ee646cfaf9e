package cmd

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/history"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/dataset"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "say whether the second run is better than the first, and what changed", ArgsUsage: "RUN1 RUN2",
		Description: "RUN is an id, a unique prefix, a day or a month (its newest run that fits the other side), or latest.",
		Flags:       shared("where", "by", "margin", "results", "format"),
		Action: func(c *cli.Context) error {
			f, err := format(c)
			if err = errors.Join(wantArgs(c, "RUN1", "RUN2"), err); err != nil {
				return err
			}
			dir, err := resultsDir(c)
			if err != nil {
				return err
			}
			before, after, err := history.FindPair(dir, c.Args().Get(0), c.Args().Get(1))
			if err != nil {
				return err
			}
			for i, taken := range []*results.Archive{before, after} {
				if newest, err := results.Find(dir, c.Args().Get(i)); err == nil && newest.Dir != taken.Dir {
					why := " fits the other side better than the newer "
					if newest.Source().ID == taken.Source().ID {
						why = " has the judge that fits the other side, and the outputs of "
					}
					fmt.Fprintln(os.Stderr, "exp:", words.Printable(taken.Manifest.ID+why+newest.Manifest.ID))
				}
			}
			o, err := diffOptions(c, before, after)
			if err != nil {
				return err
			}
			d, err := o.Diff(before, after)
			if err != nil {
				return err
			}
			return report.WriteDiff(os.Stdout, f, d)
		},
	}
}

func diffOptions(c *cli.Context, before, after *results.Archive) (results.DiffOptions, error) {
	flags, err := options(c)
	o := results.DiffOptions{Where: flags.Where, By: flags.By, Margin: flags.Margin}
	if err != nil || len(o.Where)+len(o.By) == 0 {
		return o, err
	}
	if o.Before, err = storedGroups(before, o); err != nil {
		return o, err
	}
	o.After, err = storedGroups(after, o)
	return o, err
}

// storedGroups applies --where and --by to a run's copy of its episodes, so any field will do.
func storedGroups(a *results.Archive, o results.DiffOptions) (map[string]map[string]string, error) {
	data, err := storedEpisodes(a, o)
	if err == nil {
		data, err = data.Where(o.Where)
	}
	if err != nil {
		return nil, err
	}
	groups, limit, seen := map[string]map[string]string{}, results.GroupLimit{}, map[string]bool{}
	for e, err := range data.All() {
		own := map[string]string{}
		for _, field := range o.By {
			text, _ := e.Text(field) // an episode without it is in a group of its own
			own[field], seen[field] = results.GroupName(text), seen[field] || e.Has(field)
		}
		if err = errors.Join(err, limit.Add(own)); err != nil {
			return nil, err
		}
		groups[e.ID] = own
	}
	for _, field := range o.By {
		if !seen[field] {
			return nil, fmt.Errorf("--by: %w", data.Require(field))
		}
	}
	return groups, nil
}

// storedEpisodes has, from a run's small files, only the fields that the run was broken down by.
func storedEpisodes(a *results.Archive, o results.DiffOptions) (*dataset.Set, error) {
	if !a.Small() || a.Has(results.EpisodesFile) {
		return dataset.Open(a.Path(results.EpisodesFile))
	}
	by := a.Manifest.By
	if len(o.Where) > 0 || slices.ContainsFunc(o.By, func(field string) bool { return !slices.Contains(by, field) }) {
		return nil, fmt.Errorf("--where, or --by a field that the run was not broken down by: %w", a.NeedTexts())
	}
	tally, err := a.Tally()
	if err != nil {
		return nil, err
	}
	var arms []string
	for _, arm := range a.Manifest.Arms {
		arms = append(arms, arm.Name)
	}
	var lines bytes.Buffer
	for _, id := range tally.EpisodeIDs(arms) {
		record := map[string]string{"id": id}
		for _, field := range by {
			record[field] = tally.GroupOf(id, field)
		}
		if err := results.NewEncoder(&lines).Encode(record); err != nil {
			return nil, err
		}
	}
	return dataset.Read(results.FiguresFile, &lines)
}
