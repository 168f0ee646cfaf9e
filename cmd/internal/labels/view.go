package labels

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/sheet"
	"github.com/exp/exp/runner/checks"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/score"
)

// noOutput stands in a pair for the side that failed.
const noOutput = "(no answer)"

// A view is one thing that a grader had before it: a trial's output, one item of its list, or a pair.
type view struct {
	trial *results.Trial
	// rival is arm A's side of a pair.
	rival  *results.Trial
	in     score.Input
	scores []results.Score
	erred  bool
}

// forms lists the view and, in case it was judged item by item in another run, the items of its output.
func (v view) forms() []view {
	forms := []view{v}
	items, _ := score.Items(v.in.Output)
	for _, item := range items {
		v.in.Output = item
		forms = append(forms, v)
	}
	return forms
}

// walk visits what the grader was given, scored or not, and the trials that failed to give it anything.
// It may skip the episodes that are not wanted.
func (j *grader) walk(a *results.Archive, wanted func(episode string) bool, visit func(view)) error {
	waiting := map[results.Key]*results.Trial{}
	for v, err := range trials(a, wanted) {
		if err != nil {
			return err
		}
		t := v.trial
		switch {
		case t.Unfinished != "":
		case a.Manifest.Kind == results.Traces && !j.sawTrace(t):
		case a.Manifest.Kind != results.Traces && !j.covers(&a.Manifest, t.Arm):
		case !j.Relative:
			j.split(v, visit)
		case len(j.contrasts) > 0:
			j.pair(v, waiting, visit)
		}
	}
	return nil
}

// covers takes in every arm if the grader is that of the run which this one judged again.
func (j *grader) covers(m *results.Manifest, name string) bool {
	arm := m.Arm(name)
	foreign := !slices.ContainsFunc(m.Arms, func(a results.Arm) bool { return j.scores(&a) })
	return j.scores(arm) || foreign && arm != nil && arm.Phase == ""
}

// sawTrace reports that the grader scored the very output which a trace holds.
func (j *grader) sawTrace(t *results.Trial) bool {
	changed := slices.ContainsFunc(t.Guardrails, func(i results.Intervention) bool {
		return i.Guardrail == j.Name && (i.Action != results.Flag || i.On != "output")
	})
	return t.HasOutput() && !changed && j.scoring(t).Scorer != ""
}

func (j *grader) scoring(t *results.Trial) results.Scoring {
	i := slices.IndexFunc(t.Scorings, func(s results.Scoring) bool { return j.is(s.Scorer, s.Fingerprint) })
	if i < 0 {
		return results.Scoring{}
	}
	return t.Scorings[i]
}

func (j *grader) split(v view, visit func(view)) {
	s := j.scoring(v.trial)
	v.scores, v.erred = s.Scores, s.Error != ""
	if !slices.ContainsFunc(s.Scores, func(one results.Score) bool { return one.Item > 0 }) {
		visit(v)
		return
	}
	items, _ := score.Items(v.trial.Output)
	for i, item := range items {
		v.in.Output = item
		v.scores = slices.DeleteFunc(slices.Clone(s.Scores), func(one results.Score) bool { return one.Item != i+1 })
		visit(v)
	}
}

// pair holds a trial back until the other arm's has come.
func (j *grader) pair(v view, waiting map[results.Key]*results.Trial, visit func(view)) {
	c, k := j.contrasts[0], results.Key{Episode: v.trial.Episode, Repeat: v.trial.Repeat}
	if v.trial.Arm != c.A && v.trial.Arm != c.B {
		return
	}
	a, b := waiting[k], v.trial
	if a == nil {
		waiting[k] = b
		return
	}
	delete(waiting, k)
	if b.Arm == c.A {
		a, b = b, a
	}
	v.trial, v.rival, v.scores = b, a, j.scoring(b).Scores
	v.in.Output, v.in.Transcript = side(b)
	v.in.Rival, v.in.RivalTranscript = side(a)
	visit(v)
}

func side(t *results.Trial) (string, []results.Message) {
	if t.Failure != "" {
		return noOutput, nil
	}
	return t.Output, t.Transcript
}

// trials gives each trial that stands, with its episode.
func trials(a *results.Archive, wanted func(episode string) bool) iter.Seq2[view, error] {
	of := func(t *results.Trial, e dataset.Episode) view {
		return view{trial: t, in: score.Input{Episode: e, Output: t.Output, Transcript: t.Transcript}}
	}
	return func(yield func(view, error) bool) {
		if a.Manifest.Kind == results.Traces {
			for t, err := range a.Traces() {
				if err != nil {
					yield(view{}, err)
					return
				}
				arguments, _ := dataset.Parse(t.Inputs) // a call may have none
				if !yield(of(t.Trial, arguments), nil) {
					return
				}
			}
			return
		}
		episodes, err := dataset.Open(a.Path(results.EpisodesFile))
		if err != nil {
			yield(view{}, err)
			return
		}
		defer episodes.Close()
		index := map[string]int{}
		for i := range episodes.Len() {
			index[episodes.ID(i)] = i
		}
		for t, err := range a.LatestTrials(wanted) {
			if err != nil {
				yield(view{}, err)
				return
			}
			i, ok := index[t.Episode]
			if !ok {
				yield(view{}, fmt.Errorf("%s is damaged: it lacks the episode %s", episodes.Name(), t.Episode))
				return
			}
			e, err := episodes.At(i)
			if !yield(of(t, e), err) {
				return
			}
		}
	}
}

// texts are what is rated. The order of a pair follows from its two texts alone, and swapped says that arm A's is first.
func (v view) texts() (texts []string, swapped bool) {
	_, text, rival := judge.Shown(v.in, nil)
	switch {
	case v.rival == nil:
		return []string{text}, false
	case digest(textDigits, text, rival) > digest(textDigits, rival, text):
		return []string{rival, text}, true
	}
	return []string{text, rival}, false
}

// context names the fields that the grader read, unless others are given.
func (j *grader) context(v view, given []string) []string {
	isTrace := v.trial.Arm == results.TraceArm
	switch {
	case len(given) > 0:
		return given
	case isTrace && (j.rubric == nil || slices.Contains(j.Context, "inputs")):
		return v.in.Episode.Fields()
	case j.rubric != nil:
		return j.Context
	}
	fields := checks.Background(v.in.Episode)
	for _, c := range ownChecks(v.in.Episode) {
		if c.Field != "" && j.asks(c) {
			fields = append(fields, c.Field)
		}
	}
	for _, field := range j.Context {
		if !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	return fields
}

func (j *grader) asks(c check) bool {
	name := strings.TrimPrefix(c.dimension(), "not_")
	return slices.ContainsFunc(j.questions, func(q sheet.Question) bool { return q.Name == name || q.Name == name+score.PassSuffix })
}

// demands are what a case's own checks hold the output against.
func (j *grader) demands(v view) (blocks []sheet.Block) {
	for _, c := range ownChecks(v.in.Episode) {
		if j.rubric != nil || c.Value == "" || !j.asks(c) {
			continue
		}
		name := "asked for by " + strings.TrimPrefix(c.dimension(), "not_")
		if i := slices.IndexFunc(blocks, func(b sheet.Block) bool { return b.Name == name }); i >= 0 {
			blocks[i].Text += "\n" + c.value()
		} else {
			blocks = append(blocks, sheet.Block{Name: name, Text: c.value()})
		}
	}
	return blocks
}

// keyOf names a view as it is shown with some fields. A path counts as the field that it starts in.
func (j *grader) keyOf(v view, context []string) key {
	texts, _ := v.texts()
	k := key{scale: j.scale(), episode: part(v.trial.Episode), text: digest(textDigits, texts...)}
	known := j.known(v)
	k.asked = known[len(v.in.Episode.Fields()):]
	for _, field := range context {
		root, _, _ := strings.Cut(field, ".")
		for _, name := range []string{field, root} {
			text, _ := v.in.Episode.Text(name)
			if text != "" && slices.Contains(known, part(text)) {
				k.asked = append(k.asked, part(text))
				break
			}
		}
	}
	k.asked = k.asked[:min(len(k.asked), mostAsked)]
	return k
}

// known has a digest of all that a key may say the output answered: each field, and then any history and demands.
func (j *grader) known(v view) (parts []string) {
	for _, field := range v.in.Episode.Fields() {
		text, _ := v.in.Episode.Text(field)
		parts = append(parts, part(text))
	}
	history, _, _ := judge.Shown(v.in, nil)
	for _, b := range history {
		parts = append(parts, part(b.Text))
	}
	for _, b := range j.demands(v) {
		parts = append(parts, part(b.Text))
	}
	return parts
}
