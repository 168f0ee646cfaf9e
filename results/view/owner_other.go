//go:build !linux

package view

import (
	"net"
	"net/http"
)

// ownerOnly lets all through: only Linux tells whose a loopback connection is.
func ownerOnly(_ net.Listener, _ string, next http.Handler) http.Handler { return next }
