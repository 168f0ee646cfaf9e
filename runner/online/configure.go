package online

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/score"
)

// monitorsDailyCost is the default cap, in US dollars.
const monitorsDailyCost = 1.0

// A scope is a scorer with its models, and the operations that it sees.
type scope struct {
	score.Bound
	operations []string
	models     map[string]providers.Model
	budget     *dailyBudget
	timeout    time.Duration
}

func (c *scope) covers(operation string) bool {
	return len(c.operations) == 0 || slices.ContainsFunc(c.operations, func(o string) bool { return strings.EqualFold(o, operation) })
}

func (c *scope) caller() *score.Caller { return &score.Caller{Client: c.budget, Models: c.models} }

func (s *Service) configure() (err error) {
	settings := s.options.Config
	guarding := *cmp.Or(settings.DailyCost.Guardrails, new(math.Inf(1)))
	monitoring := *cmp.Or(settings.DailyCost.Monitors, new(monitorsDailyCost))
	if !(min(guarding, monitoring) > 0) {
		return errors.New("max_daily_cost: give US dollars above 0, or .inf for no cap")
	}
	s.client = s.newDailyBudget("calls", math.Inf(1))
	s.prices = providers.NewPool(s.client.config)
	if s.models, err = s.bindRoles(s.options.Roles, "", s.client); err != nil {
		return err
	}
	for role, model := range s.models {
		s.writer.Models[role] = results.Model(model)
	}
	budget := s.newDailyBudget("guardrails", guarding)
	for i, c := range settings.Guardrails {
		g, err := s.newGuardrail(c, budget)
		if err != nil {
			return fmt.Errorf("guardrail %s: %w", cmp.Or(c.Name, fmt.Sprint(i+1)), err)
		}
		s.guardrails = append(s.guardrails, g)
	}
	// A judge may quote what it reads, so it reads only what is left after masking.
	slices.SortStableFunc(s.guardrails, func(a, b *guardrail) int { return a.order() - b.order() })
	budget = s.newDailyBudget("monitors", monitoring)
	budget.config.Patience = math.MaxInt64 // no user waits for a monitor
	for i, c := range settings.Monitors {
		m, err := s.newMonitor(c, budget)
		if err != nil {
			return fmt.Errorf("monitor %s: %w", cmp.Or(c.Name, fmt.Sprint(i+1)), err)
		}
		s.monitors = append(s.monitors, m)
	}
	return s.configureAlerts()
}

// scorerOf builds the scope's check, or takes its scorer.
func scorerOf(c config.Scope) (score.Scorer, error) {
	switch {
	case (c.Scorer == nil) == (c.Check.Type == ""):
		return score.Scorer{}, errors.New("give it one check")
	case c.Scorer != nil:
		return *c.Scorer, nil
	}
	c.Check.Name = cmp.Or(c.Check.Name, c.Name)
	return c.Check.Build()
}

// bind gives a scorer its name and models, and lists it in the manifest.
func (s *Service) bind(c config.Scope, scorer score.Scorer, budget *dailyBudget, timeout time.Duration) (scope, error) {
	scorer.Name = cmp.Or(strings.TrimSpace(c.Name), scorer.Name)
	switch {
	case !regexp.MustCompile(`^[\pL\pN_][\pL\pN\pM_. -]{0,63}$`).MatchString(scorer.Name):
		return scope{}, errors.New("give it a name of at most 64 letters, digits, spaces and the signs _ . -")
	case slices.ContainsFunc(s.Scorers(), func(other results.Scorer) bool { return strings.EqualFold(other.Name, scorer.Name) }):
		return scope{}, fmt.Errorf("the name %s is taken; give it one of its own", scorer.Name)
	case c.Timeout < 0:
		return scope{}, errors.New("the timeout is negative")
	case c.Model != "" && len(scorer.Roles) == 0:
		return scope{}, errors.New("its check calls no model, so it takes none")
	case scorer.Relative:
		return scope{}, errors.New("a pairwise scorer needs two outputs")
	}
	models, err := s.bindRoles(scorer.Roles, c.Model, budget)
	if err != nil {
		return scope{}, err
	}
	bound, err := scorer.In(s.options.Config.Language).Bind(models)
	if err != nil {
		return scope{}, err
	}
	described := bound.Describe()
	described.Roles = slices.Clone(described.Roles)
	for i, role := range scorer.Roles {
		if c.Model != "" {
			described.Roles[i] = scorer.Name + "." + role
		}
		s.writer.Models[described.Roles[i]] = results.Model(models[role])
	}
	s.writer.Scorers = append(s.writer.Scorers, described)
	return scope{bound, c.Operations, models, budget, cmp.Or(c.Timeout, timeout)}, nil
}

func (s *Service) bindRoles(names []string, model string, budget *dailyBudget) (map[string]providers.Model, error) {
	roles := config.Roles{Flags: []string{model}, Getenv: s.options.Getenv, Config: s.options.Config}
	models := map[string]providers.Model{}
	for _, role := range names {
		if !roles.Named(role) {
			return nil, fmt.Errorf("the role %s has no model; set it under models in %s", role, config.File)
		}
		m, err := roles.Bind(role)
		if err == nil {
			err = providers.NewPool(budget.config).Check(m)
		}
		if err != nil {
			return nil, err
		}
		models[role] = m
	}
	return models, nil
}
