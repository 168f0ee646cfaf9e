// Package config reads exp.yaml and binds roles to models.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/internal/textfile"
	"github.com/exp/exp/runner/score"
)

// File is the name of the settings file, whose folder is the project's root.
const File = "exp.yaml"

// A Config is a project's settings. Its paths are relative to Root.
type Config struct {
	Root string `yaml:"-"`

	Data    string `yaml:"data"`
	Results string `yaml:"results"`
	// Models is by role. The key "default" covers roles that have no entry.
	Models    map[string]Model              `yaml:"models"`
	Providers map[string]providers.Endpoint `yaml:"providers"`
	Prices    map[string]providers.Price    `yaml:"prices"`
	// Language is that of the reasons that judges give.
	Language score.Language `yaml:"language"`
	// By lists the fields that audits are broken down by.
	By []string `yaml:"by"`
	// Gates hold for every audit.
	Gates  []string `yaml:"gates"`
	Stages []Stage  `yaml:"stages"`
	Slack  Slack    `yaml:"slack"`
	// Drift is nil unless the settings have that section.
	Drift *Drift `yaml:"drift"`

	Guardrails []Guardrail `yaml:"guardrails"`
	Monitors   []Monitor   `yaml:"monitors"`
	DailyCost  DailyCost   `yaml:"max_daily_cost"`
}

// A Stage is a field that holds one pipeline step's output, and how to score it.
type Stage struct {
	Name string `yaml:"name"`
	// Field and Rubric default to the stage's name.
	Field  string `yaml:"field"`
	Rubric string `yaml:"rubric"`
	// Context replaces the rubric's list of fields that the judge is shown.
	Context []string `yaml:"context"`
	// Whole judges a list as one text, not item by item.
	Whole  bool         `yaml:"whole"`
	Checks []score.Spec `yaml:"checks"`
	// Make is nil for a stage that no change can be carried through.
	Make *Make `yaml:"make"`
}

// Load reads the exp.yaml in dir or the nearest folder above it, within the
// same repository. With none, it returns empty settings rooted at dir.
func Load(dir string) (*Config, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	for root := dir; ; root = filepath.Dir(root) {
		path := filepath.Join(root, File)
		data, err := os.ReadFile(path)
		if err == nil {
			return Parse(path, data)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if exists(filepath.Join(root, "exp.yml")) {
			return nil, fmt.Errorf("%s has exp.yml; rename it to %s", root, File)
		}
		if exists(filepath.Join(root, ".git")) || root == filepath.Dir(root) {
			return &Config{Root: dir}, nil
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Parse reads the settings that were found at path.
func Parse(path string, data []byte) (*Config, error) {
	c := &Config{Root: filepath.Dir(path)}
	if err := textfile.YAML(path, data, c); err != nil {
		return nil, err
	}
	var sections map[string]yaml.Node
	if textfile.YAML(path, data, &sections) == nil && c.Drift == nil && sections["drift"].Kind != 0 {
		c.Drift = &Drift{} // a bare "drift:" asks for the defaults
	}
	if err := checkPrices(sections["prices"]); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i := range c.Guardrails {
		c.Guardrails[i].Check.Dir = c.Root
	}
	for i := range c.Monitors {
		c.Monitors[i].Check.Dir = c.Root
	}
	seen := map[string]bool{"": true}
	for _, s := range c.Stages {
		if seen[s.Name] {
			return nil, fmt.Errorf("%s: each stage needs a name of its own, and one has %q", path, s.Name)
		}
		seen[s.Name] = true
		if err := s.Make.check(); err != nil {
			return nil, fmt.Errorf("%s: the stage %s: %w", path, s.Name, err)
		}
	}
	return c, nil
}

// checkPrices refuses a rate that is left out: it would count as free, and no cap would hold.
func checkPrices(section yaml.Node) error {
	var prices map[string]struct{ Input, Output *float64 }
	if err := section.Decode(&prices); err != nil {
		return err
	}
	for _, model := range slices.Sorted(maps.Keys(prices)) {
		if p := prices[model]; p.Input == nil || p.Output == nil && !strings.Contains(model, "embed") {
			return fmt.Errorf("the price of %s needs both input and output; write 0 for what is free", model)
		}
	}
	return nil
}

// Path resolves a path that the settings gave.
func (c *Config) Path(path string) string { return Join(c.Root, path) }

// ResultsDir is the folder of the project's archives.
func (c *Config) ResultsDir() string {
	if c.Results == "" {
		return c.Path("results")
	}
	return c.Path(c.Results)
}

// Join resolves a path against dir, unless it is absolute.
func Join(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Pool returns the settings for model calls, with the user's cache.
func (c *Config) Pool(getenv func(string) string) providers.Config {
	p := providers.Config{Endpoints: c.Providers, Prices: c.Prices, Getenv: getenv, CacheDir: getenv("EXP_CACHE_DIR")}
	if dir, err := os.UserCacheDir(); p.CacheDir == "" && err == nil {
		p.CacheDir = filepath.Join(dir, "exp", "calls")
	}
	return p
}
