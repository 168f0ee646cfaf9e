package labels

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/exp/exp/results"
)

var legacyForm = regexp.MustCompile(`^row-[0-9a-f]{14}$`)

// legacyKey is a key of version 1, which only the run that it came from can explain.
func legacyKey(m *results.Manifest, j *grader, v view) string {
	return "row-" + digest(14, m.Token, j.Name, j.Fingerprint, v.trial.Episode, v.in.Output)
}

// upgrade gives labels of version 1 the keys of today. It looks for their run: this one,
// the one that this one judged again, and then the others in its folder, the newest first.
func upgrade(labels []label, a *results.Archive) error {
	if a == nil {
		return nil
	}
	pending := map[string][]*label{}
	for i, l := range labels {
		if l.key.text == "" && legacyForm.MatchString(l.cell) {
			pending[l.cell] = append(pending[l.cell], &labels[i])
		}
	}
	err := errors.Join(explain(pending, a, &a.Manifest), explain(pending, a, a.Origin))
	if err != nil || len(pending) == 0 {
		return err
	}
	root := filepath.Join(a.Dir, "..", "..")
	ids, _ := results.IDs(root) // a run outside a folder of results has no others
	for _, id := range slices.Backward(ids) {
		other, err := results.Open(filepath.Join(root, id))
		if err == nil { // a damaged run explains nothing, and its rows are reported
			_ = errors.Join(explain(pending, other, &other.Manifest), explain(pending, other, other.Origin))
		}
	}
	return nil
}

// explain finds the keys that the run with a manifest gave to the archive's outputs.
func explain(pending map[string][]*label, a *results.Archive, m *results.Manifest) error {
	if m == nil || len(pending) == 0 || m.Kind == results.Traces {
		return nil
	}
	for _, j := range rubricGraders(m) {
		if j.Relative {
			continue
		}
		err := j.walk(a, nil, func(v view) {
			for _, form := range v.forms() {
				old := legacyKey(m, j, form)
				for _, l := range pending[old] {
					l.key = j.keyOf(form, j.Context)
				}
				delete(pending, old)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
