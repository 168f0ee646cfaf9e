package history

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/words"
)

// A trait is one thing that decides what a level measures. Levels are of the
// same thing if their keys are equal, however the texts spell them.
type trait struct{ key, text string }

// A scope is what a run measured its arms on.
type scope struct {
	data, stage, where, split, through, below, offline trait
	// said is the stage if a flag named it.
	said trait
	// file is the dataset's path, dates included.
	file string
}

func (s scope) traits() []trait {
	return []trait{s.data, s.stage, s.where, s.split, s.through, s.below, s.offline}
}

func scopeOf(m *results.Manifest, offline bool) scope {
	options := gjson.ParseBytes(m.Options)
	flag := func(name, value string) trait {
		if value == "" {
			return trait{}
		}
		return trait{strings.ToLower(strings.ReplaceAll(value, " ", "")), name + " " + value}
	}
	var where []string
	for _, condition := range options.Get("where").Array() {
		where = append(where, strings.TrimSpace(condition.Str))
	}
	slices.SortFunc(where, func(x, y string) int { return cmp.Compare(strings.ToLower(x), strings.ToLower(y)) })
	file := cmp.Or(m.Paths[m.Dataset.Name], m.Dataset.Name)
	s := scope{
		file:    file,
		data:    trait{undated(relative(m, m.Dataset.Name)), "on " + file},
		where:   flag("where", strings.Join(slices.Compact(where), " and ")),
		split:   flag("split", options.Get("split").Str),
		through: flag("through", options.Get("through").Str),
	}
	// An audit's arms are its stages. Elsewhere a stage that goes unsaid is known by its rubric.
	if arms := heads(m); len(arms) > 0 && !m.Questions.Findings && !m.Questions.Cases {
		s.said = flag("stage", options.Get("stage").Str)
		s.stage = cmp.Or(s.said, flag("rubric", arms[0].Primary().Name))
	}
	if m.Below != nil {
		s.below = flag("below", strings.TrimPrefix(fmt.Sprint(m.BelowOn, "=", *m.Below), "="))
	}
	if offline {
		s.offline = trait{"offline", "offline"}
	}
	return s
}

var (
	nameParts = regexp.MustCompile(`q[1-4]|[a-z]+|\d+|[^\p{P}\p{S}\s\da-z]`)
	datePart  = regexp.MustCompile(`^(20\d\d(\d\d){0,5}|0[1-9]|1[0-2]|q[1-4]|[年月日]|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|` +
		`aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)$`)
	afterDate = regexp.MustCompile(`^(\d+|[twz])$`)
)

// undated takes the dates out of a file's path, so that each month's export has the same name.
func undated(name string) string {
	parts := nameParts.FindAllString(strings.ToLower(strings.TrimSuffix(name, path.Ext(name))), -1)
	var kept []string
	var inDate bool
	for i, part := range parts {
		beforeDate := part[0] <= '9' && len(part) <= 2 && i+1 < len(parts) && datePart.MatchString(parts[i+1])
		inDate = datePart.MatchString(part) || beforeDate || inDate && afterDate.MatchString(part)
		if !inDate {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, " ")
}

// relative spells a path in one way, from the project's root or else the folder that the run began in.
func relative(m *results.Manifest, file string) string {
	if fromRoot, ok := m.Paths[file]; ok {
		return fromRoot
	}
	if filepath.IsAbs(file) {
		file = strings.TrimPrefix(file, gjson.GetBytes(m.Options, "dir").Str+string(filepath.Separator))
	}
	return path.Clean(filepath.ToSlash(file))
}

// heads lists the arms that the verdict is about, without their later stages.
func heads(m *results.Manifest) []results.Arm {
	return slices.DeleteFunc(m.VerdictArms(), func(a results.Arm) bool { return a.After != "" })
}

// A recipe is how an arm made its outputs.
type recipe struct {
	// label is the arm's own, and flags are the experiment's that no label tells of.
	label, flags string
	models       []string
	// texts has a checksum of each prompt or program, by name.
	texts map[string]string
}

func (r recipe) key() string { return fmt.Sprintf("%q %q %q", r.label, r.flags, r.models) }

// recipeOf gives an arm the inputs and flags that it names, and those that no arm does.
func recipeOf(m *results.Manifest, arm *results.Arm) recipe {
	r := recipe{label: arm.Label, texts: map[string]string{}}
	roles := arm.Roles
	for range m.Arms { // bounded, since a damaged manifest may go in a circle
		before := m.Arm(arm.After)
		if before == nil {
			break
		}
		arm, roles = before, slices.Concat(before.Roles, roles)
	}
	for _, role := range roles {
		if model, ok := m.Models[role]; ok && model.Provider != "offline" && !slices.Contains(r.models, model.Spelt()) {
			r.models = append(r.models, model.Spelt())
		}
	}
	isOwn := func(name string) bool {
		return names(*arm, name) || len(roles) > 0 && !slices.ContainsFunc(m.Arms, func(a results.Arm) bool { return names(a, name) })
	}
	for _, name := range slices.Sorted(maps.Keys(m.Inputs)) {
		isPrompt := !strings.HasPrefix(name, results.RubricInput) && name != "the model of "+arm.Name
		if isPrompt && isOwn(name) {
			r.texts[relative(m, name)] = m.Inputs[name]
			r.label = strings.TrimSpace(strings.Replace(" "+r.label+" ", " "+name+" ", " "+relative(m, name)+" ", 1))
		}
	}
	var flags []string
	for name, value := range gjson.GetBytes(m.Options, "flags").Map() {
		_, isFile := m.Inputs[value.Str]
		switch {
		case value.Str == "" || names(*arm, value.Str) || !isOwn(value.Str):
		case isFile:
			flags = append(flags, "--"+name+" "+relative(m, value.Str))
		case m.Kind == results.Experiment && len(heads(m)) <= 2: // with more, a flag may only list the arms
			flags = append(flags, "--"+name+" "+value.Str)
		}
	}
	slices.Sort(flags)
	r.flags = strings.Join(flags, " ")
	return r
}

// names reports whether an arm's name or label tells of an input, or the input's name of the arm.
func names(arm results.Arm, input string) bool {
	return strings.Contains(" "+arm.Name+" "+arm.Label+" ", " "+input+" ") || strings.HasSuffix(input, " of "+arm.Name)
}

// compared says in a line what a run's arms were.
func compared(m *results.Manifest) string {
	arms := heads(m)
	if len(arms) == 0 || m.Questions.Findings || m.Kind == results.Traces {
		return ""
	}
	var recipes []recipe
	for i := range arms {
		recipes = append(recipes, recipeOf(m, &arms[i]))
	}
	if len(arms) > 2 {
		return countArms(recipes)
	}
	a, b := recipes[0], recipes[len(recipes)-1]
	var left, right, both []string
	for _, part := range [][2]string{{a.label, b.label}, {a.flags, b.flags}, {strings.Join(a.models, ", "), strings.Join(b.models, ", ")}} {
		if part[0] == part[1] {
			both = append(both, part[0])
		} else {
			left, right = append(left, part[0]), append(right, part[1])
		}
	}
	var sides, search string
	if len(left) > 0 {
		sides = cmp.Or(join(" ", left...), arms[0].Name) + " → " + cmp.Or(join(" ", right...), arms[1].Name)
	}
	if m.Search != nil {
		search = "after " + words.Plural(len(m.Search.Proposals), "proposal", "proposals")
		if !m.Search.Changed() {
			sides = a.label + " unchanged"
		}
	}
	return join(", ", sides, join(", ", both...), search)
}

func countArms(recipes []recipe) string {
	prompts, models := map[string]bool{}, map[string]bool{}
	for _, r := range recipes {
		if len(r.models) > 0 {
			prompts[fmt.Sprint(slices.Sorted(maps.Values(r.texts)))], models[fmt.Sprint(r.models)] = true, true
		}
	}
	count := words.Plural(len(recipes), "arm", "arms")
	if len(models) == 0 {
		return count
	}
	return fmt.Sprintf("%s: %s on %s", count, words.Plural(len(prompts), "prompt", "prompts"), words.Plural(len(models), "model", "models"))
}

// join leaves out the empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), separator)
}
