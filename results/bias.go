package results

import (
	"math"
	"slices"
	"strings"

	"github.com/exp/exp/stats"
)

// LengthBias says how the differences in score go with those in length.
type LengthBias struct {
	// Correlation is Spearman's, between B minus A in score and in length.
	Correlation float64 `json:"correlation"`
	// Ratio is B's mean length over A's.
	Ratio float64 `json:"length_ratio"`
	// Follows reports a strong correlation that chance does not explain.
	Follows bool `json:"follows"`
}

func (m measure) lengthBias(pairs []pair) *LengthBias {
	var scores, lengths []float64
	var a, b float64
	for _, p := range pairs {
		if diff := p.b.value(m.b, math.NaN()) - p.a.value(m.a, math.NaN()); !math.IsNaN(diff) {
			x, y := p.a.length(), p.b.length()
			scores, lengths, a, b = append(scores, Round(diff)), append(lengths, y-x), a+x, b+y
		}
	}
	if !(a > 0 && b > 0) {
		return nil
	}
	r, p := stats.RankCorrelation(scores, lengths)
	return &LengthBias{Correlation: Round(r), Ratio: Round(b / a), Follows: math.Abs(r) >= 0.3 && p < 0.01}
}

func (e episode) length() float64 {
	var m mean
	for _, r := range e.rows {
		if r.length > 0 {
			m.add(float64(r.length))
		}
	}
	return m.value()
}

// judgeBias warns of the known leanings of model judges.
func (w *warnings) judgeBias(r *Report, c *Comparison) {
	judge := slices.IndexFunc(r.Models, func(m RoleModel) bool { return m.Role == "judge" && !m.Offline() })
	if judge < 0 || c.Overall == nil {
		return
	}
	judgeVendor := vendor(r.Models[judge].Model)
	isKin := func(arm string) bool {
		return slices.ContainsFunc(r.Models, func(m RoleModel) bool {
			return slices.Contains(r.Arm(arm).Roles, m.Role) && vendor(m.Model) == judgeVendor
		})
	}
	a, b := c.Contrast.A, c.Contrast.B
	if isKin(a) != isKin(b) {
		w.add("The judge comes from the same vendor (%s) as a model of %s only, and judges tend to favour their own kind. Check with another vendor's judge.",
			judgeVendor, map[bool]string{true: a, false: b}[isKin(a)])
	}
	switch l := c.Length; {
	case l == nil:
	case l.Follows:
		w.add("The score differences follow the length differences (rank correlation %+.2f): the judge may be scoring length.", l.Correlation)
	case c.Overall.Verdict == Better && l.Ratio >= 1.5, c.Overall.Verdict == Worse && l.Ratio <= 1/1.5:
		w.add("The winner's outputs are %.1f times as long, and judges tend to favour length.", max(l.Ratio, 1/l.Ratio))
	}
	if rate := c.Overall.WinRate; rate != nil && rate.Position > 0.3 {
		w.add("Position decided %.0f%% of the judge's choices: it changed its mind when the outputs were swapped. Those count as ties.", 100*rate.Position)
	}
}

// vendor goes by the model's family, since any provider may serve it.
func vendor(model string) string {
	provider, name, _ := strings.Cut(strings.ToLower(model), ":")
	// A distilled model is named after its maker first, as in deepseek-r1-distill-qwen.
	for _, word := range strings.FieldsFunc(name, func(r rune) bool { return r < 'a' || r > 'z' }) {
		if v, ok := map[string]string{
			"gpt": "openai", "openai": "openai", "gemini": "google", "gemma": "google", "claude": "anthropic", "deepseek": "deepseek",
			"llama": "meta", "qwen": "alibaba", "mistral": "mistral", "mixtral": "mistral", "grok": "xai", "phi": "microsoft",
		}[word]; ok {
			return v
		}
	}
	if v, ok := map[string]string{"openai": "openai", "gemini": "google", "anthropic": "anthropic", "deepseek": "deepseek"}[provider]; ok {
		return v
	}
	return name
}
