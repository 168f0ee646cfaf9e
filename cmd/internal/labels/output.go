package labels

import (
	"cmp"
	"maps"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/calibration"
)

// An output is one text, or pair of texts, of an episode. Trials that gave the same text are repeats of it.
type output struct {
	calibration.Output
	text  string // a digest, like those in known
	known []string
	// scores and reasons are by question or roll-up. A pair's scores are those of its first text.
	scores  map[string][]float64
	reasons map[string]string
	// asks names the questions that apply to it.
	asks []string
	// twins marks a pair of the same text.
	twins bool
	// uses are the trials that gave it, the earliest first.
	uses []use
}

// A use is a trial's part in an output. For a pair the trial is arm B's, and swapped if its text is the second.
type use struct {
	results.Key
	swapped bool
	scores  []results.Score
	// exempt lists the dimensions that do not apply to it.
	exempt []string
}

// outputs are by the digest of their text.
type outputs map[string][]*output

// A judged run is all that one grader made of an archive. It keeps no output's text.
type judged struct {
	*results.Archive
	*grader
	outputs  outputs
	failures []*results.Trial
}

// gather keeps the reasons and scores of the wanted texts. Of the others it keeps one score, to draw by.
func gather(a *results.Archive, j *grader, wanted map[string]bool) (*judged, error) {
	run := &judged{Archive: a, grader: j, outputs: outputs{}}
	err := j.walk(a, nil, func(v view) {
		for _, t := range []*results.Trial{v.trial, v.rival} {
			if t != nil && t.Failure != "" {
				run.failures = append(run.failures, &results.Trial{Key: t.Key, Failure: t.Failure, Exempt: t.Exempt})
			}
		}
		if asks := j.applying(v); len(asks) > 0 && (v.trial.HasOutput() || v.rival != nil && v.rival.HasOutput()) {
			run.add(v, asks, wanted)
		}
	})
	return run, err
}

// applying names the questions that the grader answered, or should have.
func (j *grader) applying(v view) (asks []string) {
	for _, q := range j.questions {
		applies := func(d results.Dimension) bool {
			name, _ := j.asked(d.Name, 0)
			return name == q.Name && v.has(d.Name)
		}
		if j.rubric != nil || slices.ContainsFunc(j.Dimensions, applies) {
			asks = append(asks, q.Name)
		}
	}
	return asks
}

func (v view) has(dimension string) bool {
	scored := slices.ContainsFunc(v.scores, func(s results.Score) bool { return s.Dimension == dimension })
	return scored || v.erred && !slices.Contains(v.trial.Exempt, dimension)
}

func (run *judged) add(v view, asks []string, wanted map[string]bool) {
	texts, swapped := v.texts()
	text := digest(textDigits, texts...)
	o := run.outputs.of(text, v.trial.Episode)
	if o == nil {
		o = &output{text: text, asks: asks, scores: map[string][]float64{}, reasons: map[string]string{}}
		o.twins = len(texts) == 2 && texts[0] == texts[1]
		run.outputs[text] = append(run.outputs[text], o)
	}
	u := use{Key: v.trial.Key, swapped: swapped}
	if wanted[text] {
		o.known, u.scores = run.known(v), v.scores
		for _, d := range run.Dimensions {
			if run.rubric == nil && !v.has(d.Name) {
				u.exempt = append(u.exempt, d.Name)
			}
		}
	}
	// The journal's order is that of the replies, which must decide nothing.
	at, _ := slices.BinarySearchFunc(o.uses, u, func(x, y use) int { return cmp.Or(cmp.Compare(x.Arm, y.Arm), cmp.Compare(x.Repeat, y.Repeat)) })
	o.uses = slices.Insert(o.uses, at, u)
	o.Episode, o.Arm = u.Episode, o.uses[0].Arm
	for _, s := range v.scores {
		name, value := run.asked(s.Dimension, u.turn(s.Value))
		if wanted[text] || name == o.lead(run.grader) {
			o.scores[name] = append(o.scores[name], value)
		}
		if wanted[text] && at == 0 {
			o.reasons[name] = s.Reason
		}
	}
}

// turn changes the share of a pair's first text into arm B's, and back.
func (u use) turn(share float64) float64 {
	if u.swapped {
		return 1 - share
	}
	return share
}

// lead is the dimension that a draw is spread over.
func (o *output) lead(j *grader) string {
	if j.rubric != nil {
		return results.Overall
	}
	return o.asks[0]
}

func (all outputs) of(text, episode string) *output {
	i := slices.IndexFunc(all[text], func(o *output) bool { return o.Episode == episode })
	if i < 0 {
		return nil
	}
	return all[text][i]
}

func (all outputs) list() []*output { return slices.Concat(slices.Collect(maps.Values(all))...) }
