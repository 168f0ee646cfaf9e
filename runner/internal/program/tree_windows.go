package program

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// startTree starts the command in a group of its own, which Ctrl-C at the console
// does not reach. Cancelling it ends its descendants too.
func startTree(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	cmd.Cancel = func() error { return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() }
	return cmd.Start()
}

func waitTree(cmd *exec.Cmd) error { return cmd.Wait() }

// tether leaves it to the command to end when its input closes.
func tether(*exec.Cmd) (release func()) { return func() {} }

// toldToStop is false because Windows does not say why a process ended.
func toldToStop(*os.ProcessState) bool { return false }
