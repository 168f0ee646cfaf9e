package view

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// ownerOnly refuses connections that another user of the machine made.
func ownerOnly(l net.Listener, dir string, next http.Handler) http.Handler {
	server := l.Addr().(*net.TCPAddr).AddrPort()
	if _, listed := socketOwner(server, netip.AddrPort{}); !listed {
		return next // as in a sandbox that has no table of sockets
	}
	// Under WSL the browser runs on Windows, whose sockets are in no table.
	wsl := os.Getenv("WSL_DISTRO_NAME") != ""
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client, _ := netip.ParseAddrPort(r.RemoteAddr) // the server wrote it
		uid, listed := socketOwner(client, server)
		if listed && mayRead(uid, dir) || !listed && wsl {
			next.ServeHTTP(w, r)
			return
		}
		http.Error(w, "exp view answers only to the user who started it", http.StatusForbidden)
	})
}

// mayRead takes the viewer's user, under sudo too, and those who can read the folder anyway.
func mayRead(uid, dir string) bool {
	users := []string{strconv.Itoa(os.Geteuid()), os.Getenv("SUDO_UID"), "0"}
	if info, err := os.Stat(dir); err == nil {
		users = append(users, fmt.Sprint(info.Sys().(*syscall.Stat_t).Uid))
	}
	return slices.Contains(users, uid)
}

// socketOwner finds the user id of an open TCP socket. One that listens has no remote address.
func socketOwner(local, remote netip.AddrPort) (uid string, listed bool) {
	const (
		localColumn, remoteColumn, uidColumn, inodeColumn = 1, 2, 7, 9
		// A reading can miss a row while other sockets come and go.
		tries = 3
	)
	for _, table := range slices.Repeat([]string{"/proc/net/tcp", "/proc/net/tcp6"}, tries) {
		text, _ := os.ReadFile(table) // a missing table lists nothing
		for line := range strings.Lines(string(text)) {
			row := strings.Fields(line)
			// A closed socket has no inode, and is listed as root's.
			if len(row) > inodeColumn && row[inodeColumn] != "0" && spells(row[localColumn], local) && spells(row[remoteColumn], remote) {
				return row[uidColumn], true
			}
		}
	}
	return "", false
}

// spells reports whether a cell such as 0100007F:1CAC is the address. The kernel prints each four bytes as a native number.
func spells(cell string, address netip.AddrPort) bool {
	host, ok := strings.CutSuffix(cell, fmt.Sprintf(":%04X", address.Port()))
	if !ok || !address.IsValid() {
		return ok
	}
	var bytes []byte
	for word := range slices.Chunk([]byte(host), 8) {
		n, _ := strconv.ParseUint(string(word), 16, 32) // anything else is no loopback address
		bytes = binary.NativeEndian.AppendUint32(bytes, uint32(n))
	}
	ip, _ := netip.AddrFromSlice(bytes)
	return ip.Unmap() == address.Addr().Unmap()
}
