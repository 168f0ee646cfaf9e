package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// refuseRepeats refuses a flag that takes one value and is given twice, of which the library keeps the last.
func refuseRepeats(commands []*cli.Command, args []string) error {
	command, n := findCommand(commands, args[1:])
	if command == nil || command.SkipFlagParsing {
		return nil
	}
	given := map[string]string{}
	for i := n + 1; i < len(args) && args[i] != "--"; i++ {
		word := args[i]
		name, _, joined := strings.Cut(strings.TrimLeft(word, "-"), "=")
		at := slices.IndexFunc(command.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) })
		if at < 0 || !strings.HasPrefix(word, "-") {
			continue
		}
		valued := takesValue(command, name)
		if valued && !joined {
			i++
		}
		_, repeats := command.Flags[at].(*cli.StringSliceFlag)
		if earlier, twice := given[name]; twice && !repeats && (valued || earlier != word) {
			// The values are not echoed, since one may be a secret.
			return fmt.Errorf("--%s is given twice, and takes one value", name)
		}
		given[name] = word
	}
	return nil
}

// refuseIdle refuses the flags that would have no effect, before any command acts.
func refuseIdle(c *cli.Context) error {
	blank := func(value string) bool { return strings.TrimSpace(value) == "" }
	for _, f := range c.Command.Flags {
		var values []string
		name := f.Names()[0]
		switch f.(type) {
		case *cli.StringFlag:
			values = []string{c.String(name)}
		case *cli.StringSliceFlag:
			values = c.StringSlice(name)
		}
		// An unset variable in a script would otherwise stand for the default.
		if c.IsSet(name) && slices.ContainsFunc(values, blank) {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	switch out := c.String("out"); {
	case c.IsSet("junit") && c.Bool("dry-run"):
		return errors.New("--dry-run has no result for --junit; drop one")
	case c.IsSet("pr-comment") && c.Bool("dry-run"):
		return errors.New("--dry-run has no result for --pr-comment; drop one")
	case c.Command.HelpName == "exp extract" && c.Bool("force") && (out == "" || out == "-"):
		return errors.New("--force replaces a file; name it with --out")
	case c.IsSet("stage") && slices.ContainsFunc(c.StringSlice("context"), func(f string) bool { return strings.EqualFold(f, c.String("stage")) }):
		return fmt.Errorf("--context %s would show the judge a stored output that is being compared or judged", c.String("stage"))
	case c.Command.HelpName == "exp traces" && c.Args().Present():
		return only(c, "the ID of a trace", "since", "until", "results", "format")
	}
	return nil
}

// only refuses the flags that one use of a command does not read.
func only(c *cli.Context, use string, flags ...string) error {
	for _, name := range c.LocalFlagNames() {
		if !slices.Contains(flags, name) {
			return fmt.Errorf("--%s does not go with %s; see %s --help", name, use, c.Command.HelpName)
		}
	}
	return nil
}
