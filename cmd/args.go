package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst moves a command's arguments behind its flags. The library stops
// parsing at the first argument, and would take "--dry-run" after it for another.
func flagsFirst(commands []*cli.Command, args []string) []string {
	command, n := findCommand(commands, args[1:])
	if command == nil || len(command.Subcommands) > 0 || command.SkipFlagParsing {
		return args
	}
	start := n + 1
	flags, rest := slices.Clone(args[:start]), []string{"--"}
	for i := start; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return slices.Concat(flags, rest, args[i+1:])
		case arg == "--help" || arg == "-h":
			return append(args[:start:start], arg)
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			rest = append(rest, arg)
		case !takesValue(command, strings.TrimLeft(arg, "-")):
			flags = append(flags, arg)
		case i+1 == len(args) || strings.HasPrefix(args[i+1], "--") && !strings.ContainsAny(args[i+1], " \n"):
			// Left last, so the library reports it rather than swallow the next flag.
			return append(flags, arg)
		default:
			flags = append(flags, arg, args[i+1])
			i++
		}
	}
	if len(rest) == 1 {
		return flags
	}
	return append(flags, rest...)
}

// findCommand returns the command that the first words name, and how many words that takes.
func findCommand(commands []*cli.Command, words []string) (command *cli.Command, n int) {
	for ; n < len(words); n++ {
		i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(words[n]) })
		if i < 0 {
			break
		}
		command, commands = commands[i], commands[i].Subcommands
	}
	return command, n
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(f cli.Flag) bool {
		doc, ok := f.(cli.DocGenerationFlag)
		return ok && doc.TakesValue() && slices.Contains(f.Names(), name)
	})
}

// wantArgs checks that a command got just the arguments that it names.
func wantArgs(c *cli.Context, names ...string) error {
	switch {
	case c.NArg() > len(names):
		return fmt.Errorf("unexpected argument %q; see %s --help", c.Args().Get(len(names)), c.Command.HelpName)
	case c.NArg() < len(names):
		return fmt.Errorf("%s needs %s", c.Command.HelpName, strings.Join(names, " and "))
	}
	return nil
}
