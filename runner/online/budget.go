package online

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/exp/exp/providers"
)

const (
	// coolDown is how long a halted pool stands before a fresh one tries again, and spentCoolDown one at its cap.
	coolDown, spentCoolDown = time.Second, 15 * time.Second
	// recount is how often a process looks at what others have spent.
	recount = 2 * time.Second
)

// A dailyBudget is a [providers.Client] for a process that runs for months. Each day,
// and after a halt, it starts a new pool with a [providers.Budget] of what is left.
// Under a cap, each pool writes what it has spent to a ledger in the day's folder,
// where restarts and replicas find it.
type dailyBudget struct {
	name    string
	service *Service
	config  providers.Config
	limit   float64 // for a day, in US dollars; 0 is none

	mu      sync.Mutex
	current *dayPool
}

// A dayPool is the pool in use, with its accounts.
type dayPool struct {
	*providers.Pool
	day, ledger string
	// spentBefore is what the day had cost when the pool began, and written what its ledger holds.
	spentBefore, written float64
	replaceAt, countedAt time.Time
}

func (s *Service) newDailyBudget(name string, dailyCost float64) *dailyBudget {
	c := s.options.Config.Pool(s.options.Getenv)
	c.Serving = true
	c.CacheDir = "" // production text never reaches the cache
	if math.IsInf(dailyCost, 1) {
		dailyCost = 0
	}
	c.Budget = providers.NewBudget(dailyCost, providers.Spending{}, nil)
	return &dailyBudget{name: name, service: s, config: c, limit: dailyCost}
}

// Call implements [providers.Client].
func (b *dailyBudget) Call(ctx context.Context, req providers.Request) (providers.Reply, error) {
	pool := b.currentPool()
	reply, err := pool.Call(ctx, req)
	b.account(pool, err)
	return reply, err
}

// await is [providers.Pool.Await].
func (b *dailyBudget) await(ctx context.Context, unanswered providers.Request) (wasDown bool, err error) {
	pool := b.currentPool()
	wasDown, err = pool.Await(ctx, unanswered)
	b.account(pool, err)
	return wasDown, err
}

// waiting is [providers.Pool.Waiting].
func (b *dailyBudget) waiting() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current == nil {
		return ""
	}
	return b.current.Waiting()
}

// account notes what a call has spent, and whether it found the pool halted.
func (b *dailyBudget) account(pool *dayPool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e, ok := errors.AsType[*providers.Error](err); ok && (e.Kind == providers.Halted || pool.Budget().Closed()) && pool.replaceAt.IsZero() {
		pool.replaceAt = b.service.options.Now().Add(coolDown)
		if pool.Budget().Closed() {
			pool.replaceAt = b.service.options.Now().Add(spentCoolDown)
			_ = writeLedger(b.ledgers(pool.day)+atCap, 0) // without it, a later start scores what was skipped
			b.service.warn("the "+b.name+" have reached max_daily_cost, until local midnight", err)
		}
	}
	if spent := pool.Budget().Spent().Bound - pool.spentBefore; b.limit > 0 && spent > pool.written {
		pool.written = spent
		if err := writeLedger(pool.ledger, spent); err != nil {
			b.service.warn("spending could not be recorded", err)
			pool.Halt("spending could not be recorded")
		}
	}
}

// atCap ends the name of an empty ledger, which says that the day reached its cap.
const atCap = "at-cap"

func (b *dailyBudget) ranOut(day string) bool {
	_, err := os.Stat(b.ledgers(day) + atCap)
	return err == nil
}

func (b *dailyBudget) currentPool() *dayPool {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, pool := b.service.options.Now(), b.current
	day := now.Format(time.DateOnly)
	if pool == nil || pool.day != day || !pool.replaceAt.IsZero() && !now.Before(pool.replaceAt) {
		c := b.config
		spent := b.spent(day, "")
		if pool != nil && pool.day == day {
			spent = max(spent, pool.Budget().Spent().Bound) // in case its ledger failed
		}
		c.Budget = providers.NewBudget(b.limit, providers.Spending{Billed: spent, Bound: spent}, nil)
		pool = &dayPool{Pool: providers.NewPool(c), day: day, ledger: b.ledgers(day) + rand.Text(), spentBefore: spent, countedAt: now}
		b.current = pool
	} else if b.limit > 0 && now.Sub(pool.countedAt) >= recount {
		pool.countedAt = now
		if b.spent(day, pool.ledger)+pool.written >= b.limit {
			pool.Budget().Close("other processes used the rest")
		}
	}
	return pool
}

// ledgers is how the paths of a day's ledgers start.
func (b *dailyBudget) ledgers(day string) string {
	return filepath.Join(b.service.options.Results, day, ".spent-"+b.name+"-")
}

// spent adds up a day's ledgers, except for the one at a path.
func (b *dailyBudget) spent(day, except string) (usd float64) {
	dir := filepath.Dir(b.ledgers(day))
	files, _ := os.ReadDir(dir) // the folder comes with the day's first record
	for _, file := range files {
		if path := filepath.Join(dir, file.Name()); strings.HasPrefix(path, b.ledgers(day)) && path != except {
			text, _ := os.ReadFile(path) // one that is being made counts next time
			amount, _ := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
			usd += amount
		}
	}
	return usd
}

// writeLedger overwrites in place and at one width, so that a reader never finds it empty.
func writeLedger(path string, usd float64) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%20.9f\n", usd)
	return cmp.Or(err, file.Close())
}
