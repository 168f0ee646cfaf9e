package execute

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/score"
)

// A Cluster carries a run's trials to workers on other machines.
type Cluster interface {
	// Offer has a worker check the run, and returns how many requests to keep under way.
	Offer(ctx context.Context, offer Offer) (int, error)
	// Fits reports why an episode is too large to send, if it is.
	Fits(episode []byte) error
	// Do has a request carried out, or joins the work on an earlier one with its
	// ID. Once stop is closed, it withdraws a request that has not started.
	Do(ctx context.Context, stop <-chan struct{}, req Request) (Response, error)
	Close()
}

// An Offer is all that a worker needs to make the coordinator's plan again. It
// holds no key and no provider's address: workers have their own.
type Offer struct {
	Manifest results.Manifest
	Stages   []config.Stage
	Prices   map[string]providers.Price
	Language score.Language
	// Files are the prompts and rubrics that the plan read.
	Files map[string][]byte
	// Samples are enough episodes, as JSONL, to show every field.
	Samples []byte
}

// A Request is work on its way to a worker.
type Request struct {
	ID   string
	Work Work
	// Episode is the work's, as JSON, and Key is the episode's.
	Episode json.RawMessage
	Key     string
	// Allowance is the most that it may spend, in US dollars, or 0 for no cap.
	Allowance float64
}

// A Response is a request's trials, and what cut them short if anything did.
type Response struct {
	Trials       []*results.Trial
	Interruption *providers.Error
	Spent        providers.Spending
	// Lost counts the attempts that ended with their worker, at an unknown cost.
	Lost int
}

// A Remote executor holds the budget for all workers, and gives each request an allowance from it.
type Remote struct {
	Budget *providers.Budget
	// Window is how many requests to keep under way.
	Window int

	cluster Cluster
	token   string
	halted  chan struct{}

	mu  sync.Mutex
	why string // it halted
	// allowances is what a request of each arm has been found to need, in US dollars.
	allowances map[string]float64
}

// Connect checks, before anything is archived, that a worker can do the run.
func Connect(ctx context.Context, cluster Cluster, offer Offer, data *dataset.Set) (_ *Remote, err error) {
	r := &Remote{cluster: cluster, token: offer.Manifest.Token, halted: make(chan struct{}), allowances: map[string]float64{}}
	if offer.Samples, err = samples(data, cluster); err != nil {
		return nil, err
	}
	r.Window, err = cluster.Offer(ctx, offer)
	return r, err
}

// samples picks the first episode and each that has a new field, and checks the size of all.
func samples(data *dataset.Set, cluster Cluster) (jsonl []byte, err error) {
	seen := map[string]bool{}
	for e, err := range data.All() {
		if err != nil {
			return nil, err
		}
		if err := cluster.Fits(e.JSON()); err != nil {
			return nil, fmt.Errorf("%s: %w", e.Source, err)
		}
		before := len(seen)
		for _, field := range slices.DeleteFunc(e.Fields(), func(f string) bool { return !e.Has(f) }) {
			seen[field] = true
		}
		if len(seen) > before {
			jsonl = append(append(jsonl, e.JSON()...), '\n')
		}
	}
	return jsonl, nil
}

// Do implements [Executor].
func (r *Remote) Do(ctx context.Context, w Work) error {
	for {
		reserved, err := r.Budget.Reserve(ctx, r.halted, func(free float64) providers.Claim { return r.claim(w, free) })
		if errors.Is(err, context.Canceled) && ctx.Err() == nil {
			return &providers.Error{Kind: providers.Halted, Message: r.why}
		} else if err != nil {
			return err
		}
		response, err := r.cluster.Do(ctx, r.halted, r.request(w, reserved.Bound))
		if len(response.Trials) == len(w.Trials) {
			for i, t := range response.Trials {
				*w.Trials[i] = *t
			}
		}
		if response.Lost > 0 || err != nil && !errors.Is(err, context.Canceled) {
			response.Spent.Billed += min(w.LikelyCost, reserved.Bound)
			response.Spent.Bound += reserved.Bound
		}
		r.Budget.Settle(reserved, response.Spent)
		failure := response.Interruption
		switch {
		case err != nil:
			return err
		case failure == nil:
			r.allow(w, 3*response.Spent.Bound)
			return nil
		case failure.Kind != providers.OverBudget:
			return failure
		case reserved.Bound >= r.Budget.Left():
			r.Budget.Close("the next trial needs more than is left")
		}
		r.allow(w, 4*reserved.Bound)
	}
}

func (r *Remote) request(w Work, allowance float64) Request {
	first := w.Trials[0]
	// The ID is the same after a resume, so work done while no coordinator ran is not done again.
	id := fmt.Sprintf("%s/%s/%d/%s", r.token, first.Arm, first.Repeat, first.Episode)
	for _, t := range w.Trials {
		id += strings.Repeat("/again", t.Redone)
	}
	if w.Probe {
		id += "/" + rand.Text()
	}
	return Request{ID: id, Work: w, Episode: w.Episode.JSON(), Key: w.Episode.Key, Allowance: allowance}
}

// claim asks for an even share of half the budget, or more if the request needs it.
func (r *Remote) claim(w Work, free float64) providers.Claim {
	if !r.Budget.Capped() {
		return providers.Claim{}
	}
	const cent = 0.01 // an allowance of 0 would be no cap
	r.mu.Lock()
	defer r.mu.Unlock()
	want := max(free/2/float64(r.Window), 2*w.LikelyCost, r.allowances[w.Trials[0].Arm], cent)
	return providers.Claim{Want: want, Least: cent}
}

func (r *Remote) allow(w Work, usd float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	arm := w.Trials[0].Arm
	r.allowances[arm] = max(r.allowances[arm], usd)
}

// Halt implements [Executor].
func (r *Remote) Halt(why string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.why == "" {
		r.why = why
		close(r.halted)
	}
}

// A Handler carries out one run's requests on a worker. It is safe for concurrent use.
type Handler func(context.Context, Request) (Response, error)

// NewHandler gives each request an executor that spends from its allowance.
func NewHandler(under func(*providers.Budget) Executor) Handler {
	return func(ctx context.Context, req Request) (_ Response, err error) {
		w := req.Work
		if w.Episode, err = dataset.Parse(req.Episode); err != nil {
			return Response{}, err
		}
		w.Episode.Source, w.Episode.Key = "episode "+w.Episode.ID, req.Key
		budget := providers.NewBudget(req.Allowance, providers.Spending{}, nil)
		err = under(budget).Do(ctx, w)
		response := Response{Trials: w.Trials, Spent: budget.Spent()}
		if failure, ok := errors.AsType[*providers.Error](err); ok {
			response.Interruption, err = failure, nil
		}
		return response, err
	}
}
