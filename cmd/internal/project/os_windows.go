package project

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
)

const exeSuffix = ".exe"

// become runs the binary and exits with its status. It returns only on failure.
func become(binary string, env []string, lock io.Closer) error {
	cmd := exec.Command(binary, os.Args[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the console tells the child too
	if err := cmd.Start(); err != nil {
		return err
	}
	_ = lock.Close() // at worst it lasts until the exit
	err := cmd.Wait()
	if cmd.ProcessState == nil {
		return err
	}
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}

// ownedByUser is not checked on Windows, where each user has a temporary folder of their own.
func ownedByUser(string) bool { return true }

// linkFolder falls back on a junction, which needs no privilege.
func linkFolder(target, path string) error {
	err := os.Symlink(target, path)
	if err != nil && exec.Command("cmd", "/c", "mklink", "/J", path, target).Run() == nil {
		return nil
	}
	return err
}
