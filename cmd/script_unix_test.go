//go:build unix

package cmd_test

import (
	"io"
	"net"
	"os"
	"strconv"
	"testing"
)

// The check and its child each hold a connection, which closes only when they end.
func TestAKilledRunLeavesNoScriptRunning(t *testing.T) {
	program(t, "python3")
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	w := &workspace{TB: t, dir: t.TempDir()}
	w.env = append(isolated(w.dir), "PATH="+os.Getenv("PATH"), "PORT="+strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	w.write("s.yaml", `{target: {output: input}, cases: [{input: a, assert: [{type: python, value: "file://stuck.py"}]}]}`)
	w.write("stuck.py", `import os, socket
def get_assert(output, context):
    os.fork()
    held = socket.create_connection(("127.0.0.1", int(os.environ["PORT"])))
    held.recv(1)
`)
	c := w.command("test", "s.yaml")
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = c.Wait()
		_ = listener.Close() // or a run that fails would hang the test
	}()
	var held []net.Conn
	for range 2 {
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		held = append(held, conn)
	}
	if err := c.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	for _, conn := range held {
		if _, err := io.ReadAll(conn); err != nil {
			t.Error(err)
		}
	}
}
