package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/results"
)

// The shells pass the words so far to a command of its own. The library's
// completion goes through the real command, which a Tab after "--" would run.
var completionScripts = map[string]string{
	"bash": `_exp() { mapfile -t COMPREPLY < <(exp complete "${COMP_WORDS[@]:1:COMP_CWORD}"); }
complete -o default -F _exp exp`,
	"zsh": `_exp() { local -a found; found=(${(f)"$(exp complete "${(@)words[2,CURRENT]}")"}); compadd -a found || _files; }
compdef _exp exp`,
	"fish": `function _exp; set -l last (commandline -ct); exp complete (commandline -opc)[2..] "$last"; end
complete -c exp -a '(_exp)'`,
}

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print a shell's script for Tab completion", ArgsUsage: "bash|zsh|fish",
		Description: "Load it from your shell's start-up file: source <(exp completion bash), or exp completion fish | source",
		Action: func(c *cli.Context) error {
			script, ok := completionScripts[c.Args().First()]
			if !ok || c.NArg() != 1 {
				return errors.New("name a shell: bash, zsh or fish")
			}
			fmt.Println(script)
			return nil
		},
	}
}

func completeCommand() *cli.Command {
	return &cli.Command{
		Name: "complete", Hidden: true, SkipFlagParsing: true,
		Action: func(c *cli.Context) error {
			if words := c.Args().Slice(); len(words) > 0 {
				last := words[len(words)-1]
				for _, word := range candidates(c, words[:len(words)-1], last) {
					if strings.HasPrefix(word, last) {
						fmt.Println(word)
					}
				}
			}
			return nil
		},
	}
}

// candidates returns nothing where a file's name fits, which the shell then completes.
func candidates(c *cli.Context, before []string, last string) (words []string) {
	command, n := findCommand(c.App.Commands, before)
	if command == nil {
		command = &cli.Command{Subcommands: c.App.Commands}
	}
	switch previous := strings.Join(before[max(len(before)-1, 0):], ""); {
	case previous == "--format":
		return []string{"text", "json", "markdown"}
	case strings.HasPrefix(previous, "-") && takesValue(command, strings.TrimLeft(previous, "-")):
	case strings.HasPrefix(last, "-"):
		for _, f := range command.VisibleFlags() {
			words = append(words, "--"+f.Names()[0])
		}
	case n == len(before) && len(command.Subcommands) > 0:
		for _, sub := range command.VisibleCommands() {
			words = append(words, sub.Name)
		}
	case strings.Contains(command.ArgsUsage, "RUN"):
		dir, _ := resultsDir(c) // with no archives to be found, there is still "latest"
		ids, _ := results.IDs(dir)
		words = slices.Insert(ids, 0, "latest")
	}
	return words
}
