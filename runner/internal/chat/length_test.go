package chat_test

import (
	"strings"
	"testing"

	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
)

func TestAConversationHasALimitedLength(t *testing.T) {
	const message = `{"role":"user","content":"hi"}`
	for _, c := range []struct {
		field, item string
		n           int
		refused     bool
	}{
		{"messages", message, 10_000, false},
		{"messages", message, 10_001, true},
		{"turns", `"hi"`, 1000, false},
		{"turns", `"hi"`, 1001, true},
		{"input", "1", 10_001, false},
	} {
		data, err := dataset.Read("d", strings.NewReader(`{"`+c.field+`":[`+strings.Repeat(c.item+",", c.n-1)+c.item+"]}"))
		if err != nil {
			t.Fatal(err)
		}
		if err := chat.VetLengths(data); (err != nil) != c.refused {
			t.Errorf("%d in %s: %v", c.n, c.field, err)
		}
	}
}
