package names_test

import (
	"math/rand/v2"
	"testing"

	"github.com/exp/exp/results/internal/names"
)

func TestLongIDsKeepTheEndThatTellsThemApart(t *testing.T) {
	want := map[string]string{
		"refund-for-damaged-goods":                      "refund-for-damaged-goods",
		"3f2a9c1e-04dc-8c46-2986-c992bcf87554":          "3f2a9c1e…",
		"00000000-0000-4000-8000-000000000001":          "00000000…000000000001",
		"00000000-0000-4000-8000-000000000002":          "00000000…000000000002",
		"https://example.org/support/tickets/2026/1041": "https://…ts/2026/1041",
		"https://example.org/support/tickets/2026/1042": "https://…ts/2026/1042",
		"a-question-about-the-dose-of-warfarin":         "a-question-about-the…",
	}
	book := names.New(func() map[string]string { return want })
	for id, short := range want {
		if got := book.Of(id).ID; got != short {
			t.Errorf("%s is %s, want %s", id, got, short)
		}
	}
}

func TestAShortIDMatchesItsOwnEpisodeAlone(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	parts := []string{"00000000", "0000000a", "東京の雨と大阪の", "-", "...", "…", "a b"}
	for range 200 {
		ids := map[string]string{}
		for range 30 {
			var id string
			for range 1 + rng.IntN(12) {
				id += parts[rng.IntN(1+rng.IntN(len(parts)))]
			}
			ids[id] = ""
		}
		book := names.New(func() map[string]string { return ids })
		for id := range ids {
			short := book.Of(id).ID
			for other := range ids {
				if short != id && names.Match(other, short) != (other == id) {
					t.Fatalf("%q stands for %q, but not as against %q", short, id, other)
				}
			}
		}
	}
}
