package experiments

import (
	"context"
	"errors"

	"github.com/exp/exp/experiments/podcast"
	"github.com/exp/exp/runner"
)

// ResolveCitations asks whether an outline is better once its opaque grounding
// links show where they lead.
type ResolveCitations struct{ runner.AsStored }

func init() {
	runner.Register(ResolveCitations{}, runner.Spec{
		Name: "resolve_citations", Doc: "Put the real address beside each opaque citation link.",
		Stage: "outline", LabelA: "as stored", LabelB: "links resolved",
		Prepare: func(d *runner.Draft) error {
			resolver := &podcast.Resolver{BaseURL: d.Getenv("EXP_REDIRECT_URL")}
			if resolver.BaseURL == "" && (d.Offline || d.OnSample()) {
				return errors.New("resolve_citations asks Google's redirect service, which it never does offline or about the sample's made-up links, so nothing was contacted\n" +
					"Run it on your own --data without --offline, or set EXP_REDIRECT_URL to a server that stands in for the service")
			}
			d.B.Treat = func(ctx context.Context, t *runner.Trial) (string, error) {
				outline, err := t.Stored()
				if err != nil {
					return "", err
				}
				return resolver.Resolve(ctx, outline)
			}
			return nil
		},
	})
}
