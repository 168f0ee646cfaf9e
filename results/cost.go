package results

import (
	"fmt"
	"math"
	"os"
	"time"

	"github.com/exp/exp/results/words"
	"github.com/exp/exp/stats"
)

// Usage adds up model calls.
type Usage struct {
	Calls int `json:"calls"`
	// Cached counts calls that an earlier run paid for. They are not in the other figures.
	Cached int `json:"cached_calls,omitempty"`
	// CachedSince is when the oldest of those was made.
	CachedSince  time.Time `json:"cached_since,omitzero"`
	InputTokens  int       `json:"input_tokens"`
	OutputTokens int       `json:"output_tokens"`
	// Cost is in US dollars, and nil when the cost of any call is unknown.
	Cost *float64 `json:"cost_usd"`
	// Estimated is the part of Cost that is for tries that were lost or cut short.
	Estimated float64 `json:"estimated_usd,omitempty"`
}

// A meter is a running [Usage].
type meter struct {
	calls, cached, unpriced int32
	cachedSince             uint32 // Unix time
	in, out                 int
	estimated               int64 // the part of nanoUSD
	nanoUSD                 int64 // whole numbers add up alike in any order
}

func (m *meter) count(c *Call) {
	m.calls++
	m.in += c.Tokens.In()
	m.out += c.Tokens.Out()
	switch {
	case c.Cost != nil:
		m.nanoUSD += nano(*c.Cost)
	case c.Lost && c.Estimate > 0:
		m.estimate(c.Estimate)
	default:
		m.unpriced++
		m.nanoUSD += nano(c.Estimate) // for the budget only
	}
}

// countInFull counts a call at its list price. Which call finds a prefix cached, or
// which tier has room, is chance, and must not make one arm look cheaper than another.
func (m *meter) countInFull(c *Call) {
	m.count(c)
	m.nanoUSD += nano(c.Saved.Caching + c.Saved.Tier)
}

func nano(usd float64) int64 { return int64(math.Round(usd * 1e9)) }

func (m *meter) estimate(usd float64) {
	m.nanoUSD += nano(usd)
	m.estimated += nano(usd)
}

func (m *meter) noteCached(at uint32) {
	if at > 0 && (m.cachedSince == 0 || at < m.cachedSince) {
		m.cachedSince = at
	}
}

// pay counts a call unless an earlier run paid for it.
func (m *meter) pay(c *Call) {
	if c.Cached {
		m.cached++
		m.noteCached(uint32(max(c.PaidAt.Unix(), 0)))
	} else {
		m.count(c)
	}
}

func (m *meter) add(o meter) {
	m.calls += o.calls
	m.cached += o.cached
	m.unpriced += o.unpriced
	m.in += o.in
	m.out += o.out
	m.nanoUSD += o.nanoUSD
	m.estimated += o.estimated
	m.noteCached(o.cachedSince)
}

func (m *meter) usage() Usage {
	u := Usage{Calls: int(m.calls), Cached: int(m.cached), InputTokens: m.in, OutputTokens: m.out}
	if m.cachedSince > 0 {
		u.CachedSince = time.Unix(int64(m.cachedSince), 0)
	}
	if m.unpriced == 0 {
		u.Cost = new(float64(m.nanoUSD) / 1e9)
		u.Estimated = float64(m.estimated) / 1e9
	}
	return u
}

// UsageOf adds up calls at their full price, whoever paid for them, without lost tries.
func UsageOf(calls []Call) Usage {
	var m meter
	for i := range calls {
		if !calls[i].Lost {
			m.countInFull(&calls[i])
		}
	}
	return m.usage()
}

// PaidFor adds up the calls that no earlier run paid for, lost tries included.
func PaidFor(calls []Call) Usage {
	var m meter
	for i := range calls {
		m.pay(&calls[i])
	}
	return m.usage()
}

// Paid is what this run paid for the trial's calls, in US dollars.
func (t *Trial) Paid() float64 {
	var m meter
	for c := range t.AllCalls() {
		m.pay(&c)
	}
	return float64(m.nanoUSD) / 1e9
}

// Saved is what calls cost less than their list price, in US dollars, by the service's own
// counts. Caching is net of what writing to the prompt cache costs, and can be negative.
type Saved struct {
	Caching float64 `json:"prompt_caching_usd,omitempty"`
	Tier    float64 `json:"tier_usd,omitempty"`
}

func (s *Saved) add(c *Call) {
	if !c.Cached {
		s.Caching += c.Saved.Caching
		s.Tier += c.Saved.Tier
	}
}

// Savings is what a run did not have to pay.
type Savings struct {
	Saved
	// EarlyStopping is an estimate: the trials that were left out, at the mean that their arm paid.
	EarlyStopping float64 `json:"early_stopping_estimated_usd,omitempty"`
}

func (t *Tally) savings(r *Report) Savings {
	var caching, tier, stopping int64
	for _, arm := range t.arms {
		var paid int64
		for _, row := range arm.rows {
			caching += nano(row.saved.Caching)
			tier += nano(row.saved.Tier)
			paid += row.paid.nanoUSD
		}
		if r.Stopping != nil && r.Status == Complete && r.Usage.Cost != nil && arm.Phase == "" && len(arm.rows) > 0 {
			leftOut := max(r.Stopping.Planned*t.Manifest.Repeats-len(arm.rows), 0)
			stopping += paid / int64(len(arm.rows)) * int64(leftOut)
		}
	}
	return Savings{Saved{float64(caching) / 1e9, float64(tier) / 1e9}, float64(stopping) / 1e9}
}

// ledgerFile holds what an unfinished run has spent, the calls in flight included.
const ledgerFile = ".spent"

// A Ledger keeps a run's spending across a kill. The journal cannot: it lacks the
// calls of trials that were under way. Both amounts are in US dollars.
type Ledger struct {
	// Billed is the likely bill when the ledger was opened, and Bound the most that it can be.
	Billed, Bound float64
	// Calls counts the requests behind Billed.
	Calls int
	file  *os.File
}

// OpenLedger reads what earlier attempts spent. Open the journal first, which claims the archive.
func (a *Archive) OpenLedger() (*Ledger, error) {
	f, err := os.OpenFile(a.Path(ledgerFile), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	l := &Ledger{file: f}
	_, _ = fmt.Fscan(f, &l.Billed, &l.Bound, &l.Calls) // a new one is empty
	return l, nil
}

// Save overwrites the amounts in place and at one width, so that a kill never leaves them half written.
func (l *Ledger) Save(billed, bound float64, calls int) error {
	_, err := l.file.WriteAt(fmt.Appendf(nil, "%20.9f %20.9f %20d\n", billed, bound, calls), 0)
	return err
}

// Close ends the writing.
func (l *Ledger) Close() error { return l.file.Close() }

// Discard removes the ledger of a run that is complete.
func (l *Ledger) Discard() {
	_ = l.Close() // only tidiness is at stake
	_ = os.Remove(l.file.Name())
}

// An Estimate is what a run would take if nothing came from the cache.
type Estimate struct {
	Name    string  `json:"name"`
	Status  string  `json:"status"` // always "dry-run"
	Dataset Dataset `json:"dataset"`
	// Episodes is an upper bound when AtMost is set: selection decides.
	Episodes int            `json:"episodes"`
	AtMost   bool           `json:"at_most,omitempty"`
	Trials   int            `json:"trials"`
	Roles    []RoleEstimate `json:"roles"`
	Usage    Usage          `json:"usage"`
	// CostRange is where the cost is likely to lie. Like is the run that the calls and tokens go by.
	CostRange *Bounds `json:"cost_range_usd,omitempty"`
	Like      string  `json:"like,omitempty"`
	Sizing    *Sizing `json:"plan,omitempty"`
	// Search is set where a prompt is searched for. Episodes are then those of the verdict.
	Search   *SearchEstimate `json:"search,omitempty"`
	Warnings []string        `json:"warnings"`
}

// Price spells the cost and its range.
func (e *Estimate) Price() string {
	price := "at an unknown cost"
	if e.Usage.Cost != nil {
		price = "for about " + words.USD(*e.Usage.Cost)
	}
	if r := e.CostRange; r != nil && r.High > 0 {
		price += fmt.Sprintf(" (%s to %s)", words.USD(r.Low), words.USD(r.High))
	}
	return price
}

// A RoleEstimate is one role's share of an [Estimate].
type RoleEstimate struct {
	Role  string `json:"role"`
	Model string `json:"model"`
	Usage Usage  `json:"usage"`
}

// Add adds v to u. The cost becomes unknown if either is.
func (u *Usage) Add(v Usage) {
	u.Calls += v.Calls
	u.Cached += v.Cached
	u.InputTokens += v.InputTokens
	u.OutputTokens += v.OutputTokens
	if u.Cost == nil || v.Cost == nil {
		u.Cost = nil
	} else {
		u.Cost = new(Round(*u.Cost + *v.Cost))
	}
}

// A Sizing says what a run could detect, with 80% power, going by an earlier run's spread.
type Sizing struct {
	From         string  `json:"from"`
	FromEpisodes int     `json:"from_episodes"`
	Detectable   float64 `json:"detectable"`
	// Designs are ways to detect a difference of Effect.
	Effect  float64  `json:"effect"`
	Designs []Design `json:"designs"`
}

// A Design is a size of run.
type Design struct {
	Repeats  int      `json:"repeats"`
	Episodes int      `json:"episodes"`
	Cost     *float64 `json:"cost_usd"`
}

// Sizing sizes a run like this one, of the given episodes, repeats and error rate. An effect
// of 0 stands for a fifth of a step. It returns nil if this run has too few pairs.
func (t *Tally) Sizing(episodes, repeats int, effect, alpha float64) *Sizing {
	rows, o := t.differencesByRepeat()
	o.Alpha = alpha
	if len(rows) < 2 {
		return nil
	}
	var means []float64
	for _, row := range rows {
		means = append(means, average(row))
	}
	p := &Sizing{From: t.Manifest.ID, FromEpisodes: len(rows), Effect: effect}
	if effect == 0 {
		p.Effect = o.Step / 5
	}
	needed := func(repeats int, effect float64) (n int, known bool) {
		if n, ok := stats.NeededWithRepeats(rows, repeats, effect, o); ok {
			return n, true
		}
		// With one try each, what repeats would remove is unknown; no gain is assumed.
		return stats.Needed(means, effect, o), false
	}
	// The smallest effect that the episodes suffice for, so that the two halves of a plan agree.
	low, high := 0.0, 100*max(o.Step, stats.Detectable(means, episodes, o))
	for range 30 {
		if n, _ := needed(repeats, (low+high)/2); n <= max(episodes, stats.MinEpisodes) {
			high = (low + high) / 2
		} else {
			low = (low + high) / 2
		}
	}
	p.Detectable = Round(high)
	for k := 1; k <= max(repeats, 5); k++ {
		if n, known := needed(k, p.Effect); k == repeats || known && (k <= 3 || k == 5) {
			p.Designs = append(p.Designs, Design{Repeats: k, Episodes: n})
		}
	}
	return p
}

// differencesByRepeat gives the main contrast's overall differences, a row for each episode.
func (t *Tally) differencesByRepeat() (rows [][]float64, o stats.Options) {
	main, ok := t.Manifest.MainContrast()
	if !ok {
		return nil, o
	}
	a, b := t.arms[main.A], t.arms[main.B]
	m, ok := overall(shared(a, b))
	if !ok {
		return nil, o
	}
	for _, p := range pairUp(a.byEpisode(), b.byEpisode()) {
		var row []float64
		for i := range min(len(p.a.rows), len(p.b.rows)) {
			if diff := p.b.rows[i].values[m.b] - p.a.rows[i].values[m.a]; !math.IsNaN(diff) {
				row = append(row, Round(diff))
			}
		}
		if len(row) > 0 {
			rows = append(rows, row)
		}
	}
	return rows, stats.Options{Step: m.Step}
}
