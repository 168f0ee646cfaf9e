package checks

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
)

// EmbeddingRole is the role that embeds texts for the check "similar".
const EmbeddingRole = "embedding"

var similar = check[[]string]{
	dimension: results.Dimension{Scale: results.Scale{Max: 1, Step: 0.1}},
	threshold: 0.75, role: EmbeddingRole, fallback: &reference, compares: true,
	parse: func(v gjson.Result) ([]string, error) {
		if v.IsArray() {
			return parseList(v)
		}
		text, err := parseProse(v)
		return []string{text}, err
	},
	score: nearest,
}

// nearest is the cosine to the nearest of the texts, and 0 where that is negative.
func nearest(ctx context.Context, s subject, texts []string) ([]results.Score, error) {
	if strings.TrimSpace(s.text) == "" {
		return yesNo(false, "the response is empty"), nil
	}
	if texts == nil {
		texts = []string{s.referenceOr("").Text}
	}
	near, err := s.cosines(ctx, s.text, texts)
	if err != nil {
		return nil, err
	}
	best := slices.Max(near)
	return []results.Score{{Value: min(max(best, 0), 1), Reason: "the cosine to " + quoted(texts[slices.Index(near, best)])}}, nil
}

// cosines embeds a text and others in one call, and gives its cosine to each.
func (s subject) cosines(ctx context.Context, text string, others []string) ([]float64, error) {
	reply, err := s.call(ctx, providers.Request{Embed: append([]string{text}, others...)})
	if err != nil {
		return nil, err
	}
	if len(reply.Vectors) != len(others)+1 {
		return nil, fmt.Errorf("the model gave %d vectors for %d texts", len(reply.Vectors), len(others)+1)
	}
	near := make([]float64, len(others))
	for i := range others {
		if near[i] = cosine(reply.Vectors[0], reply.Vectors[i+1]); math.IsNaN(near[i]) {
			return nil, errors.New("the model gave vectors that are zero or differ in length")
		}
	}
	return near, nil
}

func cosine(a, b []float32) float64 {
	if len(a) != len(b) {
		return math.NaN()
	}
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return ab / math.Sqrt(aa*bb)
}
