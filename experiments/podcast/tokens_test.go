package podcast

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTokensFollowUnicodeWordBoundaries(t *testing.T) {
	rng, characters := rand.New(rand.NewPCG(1, 1)), []rune("abcZ19    .,:;?!\n\r'_-é\u0301\u200d語カ한")
	for range 20_000 {
		text := make([]rune, rng.IntN(12))
		for i := range text {
			text[i] = characters[rng.IntN(len(characters))]
		}
		if got, want := tokens(string(text)), appendWords(nil, fold(string(text))); !slices.Equal(got, want) {
			t.Fatalf("%q: %q, want %q", string(text), got, want)
		}
	}
}
