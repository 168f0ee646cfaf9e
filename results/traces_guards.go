package results

import "slices"

// Guards lists, by operation, the guardrails that are known to check it. An app that checks its
// own text reports only the guardrails that did not pass, so the traces hold only their failures.
type Guards map[string][]string

// Note learns from what the guardrails did to a trace.
func (g Guards) Note(t *Trial) {
	for _, did := range t.Guardrails {
		if !slices.Contains(g[t.Operation()], did.Guardrail) {
			g[t.Operation()] = append(g[t.Operation()], did.Guardrail)
		}
	}
}

// AddPasses scores an answered trace as passed by each of its operation's guardrails that it says nothing of.
func (g Guards) AddPasses(t Trace) {
	if t.Failure != "" || t.Blocked() {
		return
	}
	for _, s := range t.Archive.Manifest.Arms[0].Scorers {
		if !slices.Contains(g[t.Operation()], s.Name) ||
			slices.ContainsFunc(t.Scorings, func(has Scoring) bool { return has.Scorer == s.Name }) ||
			slices.ContainsFunc(t.Guardrails, func(did Intervention) bool { return did.Guardrail == s.Name }) {
			continue
		}
		if i := slices.IndexFunc(s.Dimensions, func(d Dimension) bool { return d.Scale == PassFail && d.Better != Neither }); i >= 0 {
			pass := Score{Dimension: s.Dimensions[i].Name, Value: 1 - s.Dimensions[i].worst(), Reason: "the app reported no failure"}
			t.Scorings = append(t.Scorings, Scoring{Scorer: s.Name, Fingerprint: s.Fingerprint, Scores: []Score{pass}})
		}
	}
}
