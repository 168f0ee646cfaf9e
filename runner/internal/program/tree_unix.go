//go:build unix

package program

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
)

// startTree starts the command in a session of its own, which Ctrl-C at the terminal does not reach.
func startTree(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd.Start()
}

// waitTree leaves none of the command's process group behind.
func waitTree(cmd *exec.Cmd) error {
	err := cmd.Wait()
	_ = cmd.Cancel() // usually there is nothing left to kill
	return err
}

// tether ends a started command's group when this program ends, even by SIGKILL: a shell waits
// for its input to close. Where there is no shell, the command must notice that for itself.
func tether(cmd *exec.Cmd) (release func()) {
	watcher := exec.Command("/bin/sh", "-c", `read -r _ || kill -s KILL -- "-$0"`, strconv.Itoa(cmd.Process.Pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := watcher.StdinPipe()
	if err != nil || watcher.Start() != nil {
		return func() {}
	}
	return func() {
		_, _ = input.Write([]byte("\n")) // either way it ends
		_ = watcher.Wait()
	}
}

// toldToStop tells a shutdown, which signals every process, from a crash.
func toldToStop(state *os.ProcessState) bool {
	status, ok := state.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && slices.Contains([]syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}, status.Signal())
}
