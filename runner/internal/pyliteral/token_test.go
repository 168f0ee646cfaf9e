package pyliteral

import (
	"math/rand/v2"
	"testing"
)

func TestTheQuickWayFindsThePatternsTokens(t *testing.T) {
	bits := []string{"'", `"`, `\`, " ", "\n", ", ", ",", "dtype=int", ")", "[", "]", "{", "}", ":", "é", "1", "array("}
	rng := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		text := ""
		for range 8 {
			text += bits[rng.IntN(len(bits))]
		}
		text += "]"
		if got, want := nextToken(text), [5]string(token().FindStringSubmatch(text)); got != want {
			t.Fatalf("%q: got %q, want %q", text, got, want)
		}
	}
}
