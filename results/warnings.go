package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/exp/exp/results/words"
	"github.com/exp/exp/stats"
)

// warnings lists what a reader must know before trusting the figures.
func (r *Report) warnings() []string {
	var w warnings
	for _, c := range r.Comparisons() {
		if c == r.Comparison || r.Ranking == nil || r.Questions.Cases {
			w.comparison(c)
			w.judgeBias(r, c)
		} else if c.SameRequests > 0 {
			w.sameness(c)
		}
	}
	var bad, quotes, notFound int
	for _, arm := range r.Arms {
		w.arm(arm)
		bad, quotes, notFound = bad+arm.BadReplies, quotes+arm.Quotes, notFound+arm.QuotesNotFound
	}
	if bad > 0 {
		w.add("%s turned down as unreadable, cut off, refused or off the scale; none counts as a score.", words.Plural(bad, "judge reply was", "judge replies were"))
	}
	if notFound > 0 {
		w.add("%d of the judge's %d quotations are not in the judged text.", notFound, quotes)
	}
	w.capped(r.Arms)
	for _, m := range r.Models {
		w.model(m)
	}
	return w
}

type warnings []string

func (w *warnings) add(format string, args ...any) { *w = append(*w, fmt.Sprintf(format, args...)) }

func (w *warnings) sameness(c *Comparison) {
	a, b := c.Contrast.A, c.Contrast.B
	if c.SameRequests > 0 {
		w.add("%s and %s sent the same request in %s, so any difference there is chance.", a, b, words.Plural(c.SameRequests, "episode", "episodes"))
	} else if c.SameOutputs > 0 {
		w.add("%s and %s gave the same text in %s, so any difference there is noise.", a, b, words.Plural(c.SameOutputs, "episode", "episodes"))
	}
}

func (w *warnings) comparison(c *Comparison) {
	w.sameness(c)
	if len(c.Unpaired) > 0 && c.Overall != nil {
		w.add("These groups have no episode with a score in both arms: %s.", strings.Join(c.Unpaired, ", "))
	}
	w.missing(c)
}

func (w *warnings) arm(a ArmSummary) {
	name := a.Name
	if a.Phase == selectPhase {
		name = "Selection"
	}
	if a.CutOff > 0 {
		w.add("%s had %s cut off at the limit on output tokens. What there was of each was checked.", name, words.Plural(a.CutOff, "reply", "replies"))
	}
	if a.Redrawn > 0 {
		w.add("%s was run again in %d of %d trials, after the cap cut a longer reply or a lone try broke off. Where that is more than chance explains, they count as missing scores.", name, a.Redrawn, a.Planned)
	}
	if a.Failed > 0 {
		w.add("%s failed in %d of %d trials: %s.", name, a.Failed, a.Planned, listCauses(a.Failures))
	}
	if n := countTrials(a.ScoringErrors); n > 0 {
		w.add("%s has %s: %s.", name, words.Plural(n, "judging left unscored", "judgings left unscored"), listCauses(a.ScoringErrors))
	}
}

func (w *warnings) capped(arms []ArmSummary) {
	var replies int
	var cost float64
	for _, a := range arms {
		replies += a.Capped
		cost += a.CappedCost
	}
	if replies > 0 {
		w.add("%s of the cost went on %s that the cap cut off. A higher --max-cost cuts fewer.", words.USD(cost), words.Plural(replies, "long reply", "long replies"))
	}
}

func (w *warnings) model(m RoleModel) {
	_, asked, _ := strings.Cut(m.Model, ":")
	switch {
	case m.Offline():
	case len(m.Served) > 1:
		w.add("The model behind the role %s changed during the run: %s.", m.Role, strings.Join(m.Served, ", "))
	case len(m.Served) == 1 && !strings.Contains(strings.ToLower(m.Served[0]), strings.ToLower(asked)):
		w.add("The role %s asked for %s and was served %s.", m.Role, m.Model, m.Served[0])
	}
}

func listCauses(causes []Cause) string {
	const most, longest = 3, 200
	var parts []string
	for _, c := range causes[:min(most, len(causes))] {
		text, _, _ := strings.Cut(c.Cause, "\n")
		where := "episode " + c.Episode
		if c.Count > 1 {
			where = fmt.Sprintf("%d times, first in %s", c.Count, c.Episode)
		}
		parts = append(parts, fmt.Sprintf("%.*s (%s)", longest, text, where))
	}
	if len(causes) > most {
		parts = append(parts, fmt.Sprintf("%d more", countTrials(causes[most:])))
	}
	return strings.Join(parts, "; ")
}

// Text says in a sentence how the judge's failures fell on arms a and b.
func (u *Uneven) Text(a, b string) string {
	if u.A == u.B {
		return fmt.Sprintf("Scores are missing in %s, and either arm may be the cause.", words.Plural(u.A, "episode", "episodes"))
	}
	return fmt.Sprintf("Scores are missing in %s of %s and %d of %s, which chance does not explain.", words.Plural(u.B, "episode", "episodes"), b, u.A, a)
}

// Floored names the outputs that count as the worst score, for a nil u too.
func (u *Uneven) Floored() string {
	if u == nil {
		return "failed outputs"
	}
	return "failed and unscored outputs"
}

// missing tells what the missing scores could do to a comparison.
func (w *warnings) missing(c *Comparison) {
	if o := c.Overall; o != nil && o.WithFailures != nil {
		var why string
		if o.Uneven != nil {
			why = o.Uneven.Text(c.Contrast.A, c.Contrast.B) + " "
		}
		d := o.WithFailures
		w.add("%sWith %s at the bottom of the scale, overall is %+.2f (%+.2f to %+.2f, n = %d): %s. An arm wins only if it wins this way too.",
			why, o.Uneven.Floored(), d.Delta, d.Low, d.High, d.N, d.Verdict)
	}
	var withheld []string
	for _, d := range c.Dimensions {
		if d.Withheld() {
			withheld = append(withheld, d.Name)
		}
	}
	for _, g := range c.Groups {
		if g.Overall.Withheld() {
			withheld = append(withheld, g.Field+" "+g.Value)
		}
	}
	if len(withheld) > 0 {
		w.add("No verdict for %s: the leading arm does not win with its failed or unscored outputs at the bottom of the scale.", strings.Join(withheld, ", "))
	}
}

// LengthBias says how the differences in score go with those in length.
type LengthBias struct {
	// Correlation is Spearman's, between B minus A in score and in length.
	Correlation float64 `json:"correlation"`
	// Ratio is B's mean length over A's.
	Ratio float64 `json:"length_ratio"`
	// Follows reports that longer text wins, with a strong correlation that chance does not explain.
	Follows bool `json:"follows"`
}

func (m measure) lengthBias(pairs []pair, v Verdict) *LengthBias {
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
	good := map[Direction]float64{Higher: 1, Lower: -1}[m.Better]
	var longerWins int // less the episodes that the shorter text wins
	for i := range scores {
		longerWins += cmp.Compare(good*scores[i]*lengths[i], 0)
	}
	winnerIsShorter := v == Better && b < a || v == Worse && a < b
	return &LengthBias{Correlation: Round(r), Ratio: Round(b / a), Follows: good*r >= 0.3 && p < 0.01 && longerWins > 0 && !winnerIsShorter}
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

// once adds what several arms may each have to say.
func (w *warnings) once(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(*w, text) {
		*w = append(*w, text)
	}
}

func (w *warnings) overlap(o overlap, method Method) {
	if o.namesakes > 0 {
		w.once("%s in both runs, but nothing in the content shows the same episode, so they count as different ones.", words.Plural(o.namesakes, "id is", "ids are"))
	}
	switch {
	case method == TwoSample && len(o.pairs) > 0:
		w.once("The %s in both runs count for the earlier run only, which keeps the two samples apart.", words.Plural(len(o.pairs), "episode", "episodes"))
	case method == Paired && len(o.onlyA)+len(o.onlyB) > 0:
		w.once("Only the episodes in both runs are compared. Left out: %d of the first run and %d of the second.", len(o.onlyA), len(o.onlyB))
	}
}

func (w *warnings) armDiff(d *ArmDiff, a, b *armTally) {
	if d.SameOutputs > 0 {
		w.add("%s has the same text in both runs in %s, so any difference there is the judge's noise.", d.Arm, words.Plural(d.SameOutputs, "episode", "episodes"))
	}
	var own warnings
	if len(d.Unpaired) > 0 && d.Overall != nil {
		own.add("These groups lack scores in one of the runs: %s.", strings.Join(d.Unpaired, ", "))
	}
	own.missing(d.Comparison)
	for _, text := range own {
		w.add("%s: %s", d.Arm, text)
	}
	var unlike []string
	for _, s := range slices.Concat(a.Scorers, b.Scorers) {
		like := func(other Scorer) bool { return other.like(&s) }
		if (!slices.ContainsFunc(a.Scorers, like) || !slices.ContainsFunc(b.Scorers, like)) && !slices.Contains(unlike, s.Name) {
			unlike = append(unlike, s.Name)
		}
	}
	if len(unlike) > 0 {
		w.once("Scorers left out because they differ between the runs, or only one has them: %s.", strings.Join(unlike, ", "))
	}
}

func (w *warnings) runs(a, b run, arms []string) {
	if a.Source().ID == b.Source().ID {
		w.add("Both sides are the outputs of one run, %s.", a.Source().ID)
	}
	for _, r := range []run{a, b} {
		w.side(r, arms)
	}
	for _, name := range arms {
		roles := b.Manifest.Arm(name).Primary().Roles
		if servedOtherwise(a.report, b.report, roles) {
			w.once("The judge was served as %s in the first run and as %s in the second, so a difference may be the judge's. To rule that out: exp rejudge %s --no-cache",
				ServedAs(a.report.Models, roles), ServedAs(b.report.Models, roles), a.Ref())
		}
	}
}

func (w *warnings) side(r run, arms []string) {
	id := r.Manifest.ID
	if r.report.Status != Complete {
		w.once("%s has not finished; the figures cover only the trials that have.", id)
	}
	if slices.ContainsFunc(r.report.Models, RoleModel.Offline) {
		w.once("Offline: rule-based stand-ins wrote or judged, so this says nothing about any model.")
	}
	if m := r.Source(); m.Alpha > 0 && m.Episodes != nil && *m.Episodes < m.Selected {
		w.once("%s stopped early on its own scores, which tends to flatter its winning arm.", id)
	}
	if r.selected() {
		w.once("--below selected the episodes, so the result holds for low scorers, not for the whole dataset.")
	}
	for _, arm := range r.report.Arms {
		switch {
		case arm.Phase != "":
		case !slices.Contains(arms, arm.Name):
			w.once("Only %s has %s, which is left out.", id, arm.Name)
		case arm.Failed+arm.Unscored > 0:
			w.once("In %s, %s has %d failed and %d unscored of %d trials.", id, arm.Name, arm.Failed, arm.Unscored, arm.Planned)
		}
	}
}

// ServedAs names the models that answered for some roles.
func ServedAs(models []RoleModel, roles []string) string {
	var names []string
	for _, m := range models {
		if slices.Contains(roles, m.Role) {
			names = append(names, cmp.Or(strings.Join(m.Served, ", "), m.Model))
		}
	}
	return strings.Join(names, ", ")
}
