package cmd

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// How much garbage may gather between collections. A server gets more room, which saves processor time.
const (
	commandRoom = 16 << 20
	serverRoom  = 48 << 20
)

var pacing sync.Once

// spareMemory keeps a large heap from doubling between collections, unless GOGC is set.
func spareMemory(room uint64) {
	if os.Getenv("GOGC") == "" {
		pacing.Do(func() { paceCollector(room) })
	}
}

// paceCollector lets garbage grow by a fixed room, but by at least a fifth of the heap. It runs again after each collection.
func paceCollector(room uint64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(100*room/max(live[0].Value.Uint64(), room), 20)))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector(room) }, struct{}{})
}
