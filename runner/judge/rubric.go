package judge

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/textfile"
	"github.com/exp/exp/runner/score"
)

// maxCriteria keeps a reply within what services accept as one schema.
const maxCriteria = 100

// maxUnanchored allows a scale of 0 to 100. A reply's schema lists every level.
const maxUnanchored = 100

// A Rubric says what to judge, and what each level means.
type Rubric struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description"`
	// Context lists the episode's fields that the judge is shown beside the output.
	Context    []string    `yaml:"context"`
	Dimensions []Criterion `yaml:"dimensions"`
	// Language is that of the judge's reasons, in place of the project's.
	Language score.Language `yaml:"language"`
	// Text is the file that the rubric was read from.
	Text string `yaml:"-"`

	low, high int // the levels, which all criteria share
}

// A Criterion has either anchors, and is judged, or items, and is their roll-up.
type Criterion struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description"`
	// Weight is relative to its siblings; the default is 1.
	Weight *float64 `yaml:"weight"`
	// Points, in place of weights, is what the top level earns.
	Points  float64        `yaml:"points"`
	Anchors map[int]string `yaml:"anchors"`
	Items   []Criterion    `yaml:"items"`
}

// ParseRubric reads a rubric file. The file's name is used in errors.
func ParseRubric(file string, data []byte) (*Rubric, error) {
	text, err := textfile.Decode(file, data)
	if err != nil {
		return nil, err
	}
	r := Rubric{Text: text}
	if err := textfile.YAML(file, data, &r); err != nil {
		return nil, err
	}
	if len(r.Dimensions) == 0 {
		return nil, fmt.Errorf("%s: a rubric needs dimensions", file)
	}
	if err := r.check(r.Dimensions, map[string]bool{results.Overall: true}); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	for _, c := range r.judged() {
		if (c.Points > 0) != (r.root().points() > 0) {
			return nil, fmt.Errorf("%s: %s: give points to every dimension and item, or to none", file, c.Name)
		}
	}
	return &r, nil
}

func (r *Rubric) check(criteria []Criterion, taken map[string]bool) error {
	for _, c := range criteria {
		key := strings.ToLower(c.Name)
		switch {
		case strings.TrimSpace(key) == "":
			return errors.New("a dimension has no name")
		case key == results.Overall:
			return fmt.Errorf("%q is the name of the rubric's total; call the dimension something else", c.Name)
		case taken[key]:
			return fmt.Errorf("two dimensions are named %q", c.Name)
		case len(taken) > maxCriteria:
			return fmt.Errorf("a rubric can have at most %d dimensions and items", maxCriteria)
		}
		taken[key] = true
		if err := r.checkOne(c); err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		if err := r.check(c.Items, taken); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rubric) checkOne(c Criterion) error {
	const most = 1e6
	sane := func(v float64) bool { return v >= 1/most && v <= most }
	switch {
	case c.Weight != nil && !sane(*c.Weight), c.Points != 0 && !sane(c.Points):
		return errors.New("weights and points must be above 0 and at most a million")
	case c.Weight != nil && c.points() > 0:
		return errors.New("give it a weight or points, not both")
	case len(c.Items) == 0:
		return r.checkAnchors(c.Anchors)
	case len(c.Anchors) > 0:
		return errors.New("give it anchors or items, not both")
	case c.Points > 0 && math.Abs(c.Points-c.points()) > 1e-6:
		return fmt.Errorf("it has %g points, but its items add up to %g", c.Points, c.points())
	}
	return nil
}

func (r *Rubric) checkAnchors(anchors map[int]string) error {
	levels := slices.Sorted(maps.Keys(anchors))
	if len(levels) < 2 || levels[0] < 0 {
		return errors.New("it needs anchors for its lowest and highest levels, such as 1 and 5")
	}
	low, high := levels[0], levels[len(levels)-1]
	if len(levels) <= high-low && high-low > maxUnanchored {
		return fmt.Errorf("with levels that have no anchor, it can span at most %d", maxUnanchored)
	}
	for _, level := range levels {
		if strings.TrimSpace(anchors[level]) == "" {
			return fmt.Errorf("level %d has an empty anchor", level)
		}
	}
	if r.high == 0 {
		r.low, r.high = low, high
	}
	if low != r.low || high != r.high {
		return fmt.Errorf("its levels run from %d to %d, but those before it from %d to %d", low, high, r.low, r.high)
	}
	return nil
}

// levels lists a criterion's anchors, with one line for each run of levels that have none.
func (c Criterion) levels() (names, anchors []string) {
	anchored := slices.Sorted(maps.Keys(c.Anchors))
	for i, level := range anchored {
		if i > 0 && level > anchored[i-1]+1 {
			name := strconv.Itoa(anchored[i-1] + 1)
			if level > anchored[i-1]+2 {
				name += fmt.Sprintf(" to %d", level-1)
			}
			names = append(names, name)
			anchors = append(anchors, fmt.Sprintf("Between levels %d and %d.", anchored[i-1], level))
		}
		names, anchors = append(names, strconv.Itoa(level)), append(anchors, c.Anchors[level])
	}
	return names, anchors
}

// root is the criterion that all dimensions roll up into.
func (r *Rubric) root() Criterion { return Criterion{Name: results.Overall, Items: r.Dimensions} }

// judged lists the criteria that the model gives a level.
func (r *Rubric) judged() []Criterion {
	var leaves []Criterion
	r.root().walk("", func(c Criterion, _ string) {
		if len(c.Items) == 0 {
			leaves = append(leaves, c)
		}
	})
	return leaves
}

// walk visits c, then all that is below it.
func (c Criterion) walk(parent string, visit func(c Criterion, parent string)) {
	visit(c, parent)
	for _, item := range c.Items {
		item.walk(c.Name, visit)
	}
}

func (c Criterion) points() float64 {
	if len(c.Items) == 0 {
		return c.Points
	}
	var sum float64
	for _, item := range c.Items {
		sum += item.points()
	}
	return sum
}

func (c Criterion) weight() float64 {
	switch {
	case c.Weight != nil:
		return *c.Weight
	case c.points() > 0:
		return c.points()
	}
	return 1
}

// level is the weighted mean of the levels given to the criteria below c.
func (c Criterion) level(given map[string]finding) float64 {
	if len(c.Items) == 0 {
		return given[c.Name].level
	}
	var sum, weights float64
	for _, item := range c.Items {
		sum += item.weight() * item.level(given)
		weights += item.weight()
	}
	return sum / weights
}

// value turns a level into the criterion's own unit: points if it has them.
func (r *Rubric) value(c Criterion, level float64) float64 {
	if p := c.points(); p > 0 {
		level *= p / float64(r.high)
	}
	return results.Round(level)
}

func (r *Rubric) dimensions() []results.Dimension {
	var dims []results.Dimension
	r.root().walk("", func(c Criterion, parent string) {
		if parent == results.Overall {
			parent = ""
		}
		dims = append(dims, results.Dimension{Name: c.Name, Parent: parent, Scale: results.Scale{
			Min: r.value(c, float64(r.low)), Max: r.value(c, float64(r.high)), Step: r.value(c, 1),
		}})
	})
	return dims
}
