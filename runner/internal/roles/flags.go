package roles

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/xrash/smetrics"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/internal/list"
)

// checkFlags refuses a --model that would bind nothing.
func checkFlags(flags, used []string) error {
	given, unbound := map[string]string{}, slices.Clone(used)
	for _, flag := range flags {
		role, model := config.SplitFlag(flag)
		switch earlier, twice := given[strings.ToLower(role)]; {
		case model == "":
			return fmt.Errorf("--model %q: write [ROLE=]PROVIDER:MODEL", flag)
		case twice:
			return fmt.Errorf("--model is given twice for %s: %q and %q", cmp.Or(strings.ToLower(role), "all roles"), earlier, flag)
		case len(used) == 0:
			return fmt.Errorf("--model %q: this run calls no model", flag)
		}
		given[strings.ToLower(role)], unbound = flag, list.Without(unbound, role)
	}
	for _, flag := range flags {
		if role, _ := config.SplitFlag(flag); role != "" && !slices.Contains(used, role) {
			return fmt.Errorf("--model %q: this run does not call %s; write [ROLE=]PROVIDER:MODEL, with a role of this run: %s", flag, role, strings.Join(used, ", "))
		}
	}
	if flag, ok := given[""]; ok && len(unbound) == 0 {
		return fmt.Errorf("--model %q binds nothing: each role of this run has a --model of its own", flag)
	}
	return nil
}

// checkConfigured refuses an entry under models that is a slip of the pen for a role
// without one, which would run on another model. Any other name may be another run's role.
func checkConfigured(c *config.Config, used []string) error {
	for _, role := range append(slices.Clone(used), config.DefaultRole) {
		if _, ok := c.Models[role]; ok {
			continue
		}
		for _, name := range list.Without(slices.Sorted(maps.Keys(c.Models)), used...) {
			if misspells(strings.ToLower(name), strings.ToLower(role)) {
				return fmt.Errorf("%s: %q under models looks like the role %s; correct it, or give %[3]s an entry too", config.File, name, role)
			}
		}
	}
	return nil
}

// misspells reports whether a name is one letter off a role, or has its letters in another order.
func misspells(name, role string) bool {
	if strings.ContainsAny(name, "0123456789") { // a number makes another role, as in writer2
		return false
	}
	letters := func(s string) []rune { return slices.Sorted(slices.Values([]rune(s))) }
	return smetrics.WagnerFischer(name, role, 1, 1, 1) <= 1 || slices.Equal(letters(name), letters(role))
}

// checkFixed refuses a flag that would seem to change a model that the plan fixes.
func checkFixed(fixed map[string]providers.Model, flags, used []string) error {
	for _, flag := range flags {
		role, _ := config.SplitFlag(flag)
		for _, name := range used {
			if model, ok := fixed[name]; ok && (role == "" || role == name || role == "writer" && !slices.Contains(used, role)) {
				return fmt.Errorf("--model %q: the file sets %s itself; change it there, or name another role, as in judge=PROVIDER:MODEL", flag, model)
			}
		}
	}
	return nil
}
