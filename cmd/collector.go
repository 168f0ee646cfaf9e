package cmd

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// spareMemory keeps a large heap from doubling between collections, unless GOGC is set.
// It is for commands that end: a server is better off with more room, which saves processor time.
var spareMemory = pacer(16 << 20)

func pacer(room uint64) func() {
	return sync.OnceFunc(func() {
		if os.Getenv("GOGC") == "" {
			paceCollector(room)
		}
	})
}

// paceCollector lets garbage grow by a fixed room, but by at least a fifth of the heap. It runs again after each collection.
func paceCollector(room uint64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(100*room/max(live[0].Value.Uint64(), room), 20)))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector(room) }, struct{}{})
}
