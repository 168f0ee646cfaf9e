// Package runner is the engine. It takes episodes through the arms of a [Plan],
// scores the outputs, records each trial and compares the arms.
//
// An experiment is a type with two methods; see [Register]. [Run] runs one.
package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/execute"
)

// Limits that stop a typing error from becoming a bill.
const (
	// MaxArms is how many arms a run may compare.
	MaxArms        = 100
	maxRepeats     = 100
	maxConcurrency = 4096
)

// Options describe a run. Most match the flag of the same name. Those with a
// JSON name are archived, and hold when the run is resumed. A run never changes them.
type Options struct {
	// Kind defaults to an experiment, and Name is then the experiment's.
	Kind results.Kind `json:"kind"`
	Name string       `json:"name"`
	// Label is the user's own note on the run, for lists and trends.
	Label string `json:"label,omitempty"`
	// Dir is where relative paths start and exp.yaml is looked for.
	Dir string `json:"dir"`
	// Data is a path, or "-" for Stdin.
	Data    string   `json:"data,omitempty"`
	Stage   string   `json:"stage,omitempty"`
	Rubric  string   `json:"rubric,omitempty"`
	Context []string `json:"context,omitempty"`
	Below   *float64 `json:"below,omitempty"`
	// BelowOn is the dimension that Below is held against. The default is the overall score.
	BelowOn string `json:"below_on,omitempty"`
	// Through names a later stage that both arms' outputs are carried to, and that gives the verdict.
	Through  string   `json:"through,omitempty"`
	Episodes int      `json:"episodes,omitempty"`
	Where    []string `json:"where,omitempty"`
	// Split is "tune" or "holdout", for only that part of the episodes. Holdout is the second's share, by default half.
	Split   string   `json:"split,omitempty"`
	Holdout float64  `json:"holdout,omitempty"`
	By      []string `json:"by,omitempty"`
	Repeats int      `json:"repeats"`
	Seed    uint64   `json:"seed"`
	// Models are "ROLE=PROVIDER:MODEL", or "PROVIDER:MODEL" for all roles.
	Models      []string `json:"models,omitempty"`
	Offline     bool     `json:"offline,omitempty"`
	NoCache     bool     `json:"no_cache,omitempty"`
	Concurrency int      `json:"concurrency,omitempty"`
	// Flex asks for the half-price tier, of the models that have one.
	Flex bool `json:"flex,omitempty"`
	// MaxCost, in US dollars, caps the whole run, resumes included. 0 is no cap.
	MaxCost   float64  `json:"max_cost,omitempty"`
	Pairwise  bool     `json:"pairwise,omitempty"`
	StopEarly bool     `json:"stop_early,omitempty"`
	Margin    float64  `json:"margin,omitempty"`
	Gates     []string `json:"gates,omitempty"`
	// Baseline names the run that no-regression gates compare with, in place of the other arm.
	Baseline string `json:"baseline,omitempty"`
	// Temporal is the address of the server through which workers get the trials.
	Temporal string `json:"temporal,omitempty"`
	// Slack is "off", "test", "preview" or empty. It is kept for the command line, which posts.
	Slack string `json:"slack,omitempty"`
	// GiveUp, on resume, ends the trials that a service failed without trying them again.
	GiveUp bool `json:"-"`
	// Like and Effect are for the plan of a dry run.
	Like   string  `json:"-"`
	Effect float64 `json:"-"`
	// Flags holds the values of the experiment's own flags.
	Flags map[string]string `json:"flags,omitempty"`
	// Improve is the path of a prompt to search for a better one of, in MaxCalls calls for the whole run.
	Improve  string `json:"improve,omitempty"`
	MaxCalls int    `json:"max_calls,omitempty"`
	// Suite is what a suite tests, Rubrics are what a calibration compares, and
	// Source is the folder of the archive that is judged again.
	Suite   *Suite   `json:"suite,omitempty"`
	Rubrics []string `json:"rubrics,omitempty"`
	Source  string   `json:"source,omitempty"`

	Session Session `json:"-"`
}

// A Suite names a suite's file and any targets that replace its own.
type Suite struct {
	File     string   `json:"file"`
	Prompts  []string `json:"prompts,omitempty"`
	Systems  []string `json:"systems,omitempty"`
	Commands []string `json:"commands,omitempty"`
	URLs     []string `json:"urls,omitempty"`
	Outputs  []string `json:"outputs,omitempty"`
	// Headers and Field go with URLs.
	Headers []string `json:"headers,omitempty"`
	Field   string   `json:"field,omitempty"`
}

// OptionsOf reads the options that a run began with.
func OptionsOf(m *results.Manifest) (Options, error) {
	var o Options
	if err := json.Unmarshal(m.Options, &o); err != nil {
		return o, fmt.Errorf("the options of %s are damaged: %w", m.ID, err)
	}
	// The first release kept a suite among the flags, and a source under Data.
	switch flag := o.Flags["suite"]; {
	case o.Kind == results.Suite && flag != "":
		o.Flags = nil
		return o, json.Unmarshal([]byte(flag), &o.Suite)
	case o.Kind == results.Calibration && o.Flags != nil:
		o.Flags, o.Rubrics = nil, strings.Split(o.Flags["rubrics"], "\n")
	case o.Kind == "rejudge" && o.Source == "":
		o.Data, o.Source = "", o.Data
	}
	return o, nil
}

// A Session is what belongs to one process rather than to the run.
type Session struct {
	// Dry is set by [DryRun]. A planner then executes none of the user's code.
	Dry bool
	// Results is the folder of archives; the default is the project's.
	Results string
	// Command is the command line, for the manifest.
	Command []string
	Stdin   io.Reader
	// Getenv defaults to os.Getenv.
	Getenv func(string) string
	// Stop, once closed, starts no more calls but lets those in flight end, so
	// that none is paid for twice. Cancelling the context abandons them.
	Stop <-chan struct{}
	// Transport, if set, carries the requests to models in place of the network.
	Transport http.RoundTripper
	// Dial connects to the cluster that Options.Temporal names: see package temporal.
	Dial func(ctx context.Context, address string) (execute.Cluster, error)
	// Notice and Progress are never called concurrently.
	Notice   func(string)
	Progress func(Progress)
	// Trial, if set, is given each finished trial once it is on disk. It must not
	// block, nor change the trial.
	Trial func(*results.Manifest, *results.Trial)

	// patience is how long a run waits for a service or an arm that has gone down.
	patience time.Duration
}

// complete fills in the defaults and refuses what is out of range.
func (o Options) complete() (_ Options, err error) {
	o.Kind, o.Repeats = cmp.Or(o.Kind, results.Experiment), cmp.Or(o.Repeats, 1)
	s := &o.Session
	if s.Getenv == nil {
		s.Getenv = os.Getenv
	}
	if s.Notice == nil {
		s.Notice = func(string) {}
	}
	if s.Progress == nil {
		s.Progress = func(Progress) {}
	}
	patience := "15m"
	if o.Flex { // a tier that may have no room for a long while
		patience = "1h"
	}
	s.patience, err = time.ParseDuration(cmp.Or(s.Getenv("EXP_OUTAGE_WAIT"), patience))
	if err != nil || s.patience < 0 {
		return o, errors.New("EXP_OUTAGE_WAIT must be a time with its unit, such as 30s or 1h")
	}
	o.Dir, err = filepath.Abs(o.Dir)
	return o, cmp.Or(err, o.check())
}

func (o Options) check() error {
	switch {
	case o.Repeats < 1 || o.Repeats > maxRepeats:
		return fmt.Errorf("--repeats must be from 1 to %d", maxRepeats)
	case o.Concurrency < 0 || o.Concurrency > maxConcurrency:
		return fmt.Errorf("--concurrency must be from 1 to %d", maxConcurrency)
	case o.Episodes < 0:
		return errors.New("--episodes must be at least 1")
	case !finite(o.MaxCost) || o.MaxCost < 0:
		return errors.New("--max-cost must be an amount above 0")
	case !finite(o.Margin) || o.Margin < 0 || !finite(o.Effect) || o.Effect < 0:
		return errors.New("--margin and --effect must be numbers above 0")
	case o.Margin > 0 && o.Pairwise:
		return errors.New("--margin is in points of the rubric, which --pairwise does not give; drop one")
	case o.Below != nil && !finite(*o.Below):
		return errors.New("--below must be a number")
	case o.Split != "" && o.Split != "tune" && o.Split != "holdout":
		return fmt.Errorf("--split %s: write tune or holdout", o.Split)
	case !(o.Holdout >= 0 && o.Holdout < 1):
		return errors.New("--holdout must be a share between 0 and 1, such as 0.5")
	case o.Holdout > 0 && o.Split == "" && o.Improve == "":
		return errors.New("--holdout sets the share of a split; add --split")
	case o.MaxCalls < 0 || o.MaxCalls > 0 && o.Improve == "":
		return errors.New("--max-calls limits exp improve, to a number above 0")
	case o.Offline && len(o.Models) > 0:
		return errors.New("--offline uses no model; drop it or --model")
	case o.Offline && o.Flex:
		return errors.New("--offline uses no model; drop it or --flex")
	}
	return nil
}

func (o Options) holdout() float64 { return cmp.Or(o.Holdout, 0.5) }

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
