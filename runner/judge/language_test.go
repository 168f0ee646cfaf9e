package judge_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/exp/exp/providers"
	_ "github.com/exp/exp/runner/checks"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/score"
)

// A listener keeps the last instructions that it was sent.
type listener struct {
	sync.Mutex
	system string
}

func (l *listener) Call(_ context.Context, req providers.Request) (providers.Reply, error) {
	l.Lock()
	defer l.Unlock()
	l.system = req.System
	return providers.Reply{}, context.Canceled
}

func TestReasonsAreAskedForInTheRubricsLanguageOrElseTheProjects(t *testing.T) {
	rubric := func(head string) score.Scorer {
		r, err := judge.ParseRubric("r.yaml", []byte(head+"\ndimensions: [{name: a, anchors: {1: a, 2: b}}]"))
		if err != nil {
			t.Fatal(err)
		}
		return judge.New(r)
	}
	models := map[string]providers.Model{judge.Role: {Name: "m"}}
	bind := func(s score.Scorer) score.Bound {
		b, err := s.Bind(models)
		if err != nil {
			t.Fatal(err)
		}
		return b
	}
	plain, check := rubric(""), score.Spec{Type: "not-refusal"}.MustBuild()
	suite := score.Scorer{Name: "suite", Dimensions: check.Dimensions, Score: check.Score, Suite: &score.Suite{Kinds: map[string]score.Scorer{"refusal": check}}}
	for i, c := range []struct {
		scorer, english score.Scorer
		want            string
	}{
		{plain.In("ja"), plain, "Japanese"},
		{plain.In("en-GB"), plain, "English"},
		{rubric("language: en").In("ja"), plain, "English"},
		{rubric("language: no").In("ja"), plain, "Norwegian"},
		{rubric("language: zh-Hant").Pairwise(), plain.Pairwise(), "Traditional Chinese"},
		{plain.Pairwise().In("vi"), plain.Pairwise(), "Vietnamese"},
		{check.In("ja"), check, "Japanese"},
		{suite.In("ja"), suite, "Japanese"},
		{suite.In("en"), suite, "English"},
	} {
		var heard listener
		b := bind(c.scorer)
		b.Apply(t.Context(), score.Input{Output: "x", Rival: "y", Models: &score.Caller{Client: &heard, Models: models}})
		if !strings.Contains(heard.system, "sentences in "+c.want) || !strings.Contains(heard.system, "in its own language") {
			t.Errorf("%d: told %s", i, heard.system)
		}
		if same := b.Fingerprint == bind(c.english).Fingerprint; same != (c.want == "English") {
			t.Errorf("%d: the same fingerprint as in English: %v", i, same)
		}
	}
	if bind(plain.In("ja")).Fingerprint != bind(rubric("language: ja")).Fingerprint {
		t.Error("it matters where the language is set")
	}
	if pii := (score.Spec{Type: "pii"}).MustBuild(); bind(pii).Fingerprint != bind(pii.In("ja")).Fingerprint {
		t.Error("a check without a model changed")
	}
	for _, code := range []string{"jp", "Japanese", "und", "x-mine"} {
		if _, err := judge.ParseRubric("r.yaml", []byte("language: "+code)); err == nil || !strings.Contains(err.Error(), "such as ja") {
			t.Errorf("%s: %v", code, err)
		}
	}
}
