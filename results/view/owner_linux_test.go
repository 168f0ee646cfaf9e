package view_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"syscall"
	"testing"

	"github.com/exp/exp/results/view"
)

// statusFor asks over a socket that belongs to a user. Only root can make another's.
func statusFor(t *testing.T, uid int, address string) int {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	check(t, syscall.Setfsuid(uid))
	conn, err := net.Dial("tcp", address)
	check(t, syscall.Setfsuid(os.Geteuid()))
	check(t, err)
	defer conn.Close()
	fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOtherUsersOfTheMachineAreRefused(t *testing.T) {
	const sudoer, owner, stranger = 61001, 61002, 61003
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			l, err := view.Listen(address)
			if err != nil {
				t.Skip(err)
			}
			root, want := t.TempDir(), map[int]int{os.Geteuid(): http.StatusOK}
			if os.Geteuid() == 0 && os.Chown(root, owner, owner) == nil {
				t.Setenv("SUDO_UID", fmt.Sprint(sudoer))
				want[sudoer], want[owner], want[stranger] = http.StatusOK, http.StatusOK, http.StatusForbidden
			}
			go func() { _ = view.Serve(t.Context(), l, root) }() // a failure shows as a refused connection
			for uid, status := range want {
				if got := statusFor(t, uid, l.Addr().String()); got != status {
					t.Errorf("user %d: status %d, want %d", uid, got, status)
				}
			}
		})
	}
}
