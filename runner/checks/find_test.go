package checks

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/exp/exp/runner/score"
)

func mentions(t testing.TB, text, part string) string {
	t.Helper()
	scores, err := score.Spec{Type: "not-mentions-any", Value: score.List(part)}.MustBuild().Score(t.Context(), score.Input{Output: text})
	if err != nil || (scores[0].Value == 0) != (len(scores[0].Spans) > 0) {
		t.Fatalf("%q in %q: %+v, %v", part, text, scores, err)
	}
	return marked(text, scores[0].Spans)
}

var unmark = strings.NewReplacer("«", "", "»", "")

func TestWordsAreFoundHoweverTheyAreTyped(t *testing.T) {
	for _, c := range [][2]string{
		{"Hauptstraße", "ZUR «HAUPTSTRASSE»"},
		{"STRASSE", "Haupt«straße», «STRAẞE»"},
		{"οδος", "ΚΛΕΙΣΤΗ «ΟΔΟΣ»"},
		{"κίνδυνος", "«ΚΙΝΔΥΝΟΣ»"},
		{"istanbul", "«İSTANBUL»"},
		{"ılık", "«ILIK»"},
		{"café", "«cafe\u0301», not cafe"},
		{"ガン", "«ｶﾞﾝ»と«カ\u3099ン»、カン"},
		{"INR", "«ＩＮＲ»値"},
		{"office", "«oﬃce»"},
		{"miracle", "«mir\u0430cle» «MIR\u0410\u0421LE» «\u039c\u0399RACLE» «𝐦𝐢𝐫𝐚𝐜𝐥𝐞»"},
		{"miracle", "\u200b«mira\u200bcle» «mira\u00adcle»\u200b"},
		{"чудо", "«чудo» «ЧУДO»"},
		{"miracle cure", "«miracle\u00a0cure», «miracle \n cure», **«miracle** cure»"},
		{"don't", "«don’t» «donʼt»"},
		{`"safe"`, "«“safe”»"},
		{"2-3 days", "«2–3\u202fdays» «2\u20113 days»"},
		{"5 µg", "«5 μg»"},
		{"長期", "«\u2ed1期»"},
		{"関西", "«関\u2ec4»"},
		{"葛飾", "«葛\U000e0100飾»"},
		{"%", "5«％»"},

		{"力", "カルシウム"},
		{"α", "a «α» «Α»"},
		{"bot", "вот"},
		{"10", "lO"},
		{"23", "2*3"},
		{"—", "a-b «—»"},
		{"–", "a-b «–»"},
		{"\u200b", "a«\u200b»b"},
		{"**Note**", "Note «**note**»"},

		{"50 mg", "150 mg, 0.50 mg, 1,050 mg, １５０ mg, or «50 mg»"},
		{"7", "47 71 7.5 0.7 7,000 2,7 and «7». «7», B«7»"},
		{"5 mg", "Take .5 mg or 2·5 mg, 3-«5 mg»"},
		{"500", "1,500 1\u202f500 «500»"},
		{"7", "[«7»,8] 6,«7»,8 ①«7»²"},
		{"7", "-7, x=−7, (–7) **-7** -**7** -$7 $-7 答えは-7 是－７ {\"a\":-7}"},
		{"7", "5-«7», 5%-«7»%, **5**-«7», 5€-«7»€, GPT-«7», 5日-«7»日, a --«7», +«7»\n- «7»"},
		{"$7", "-$7 $5-«$7»"},
		{"-7", "5-7 -71 «-7» «−7»"},
		{"1 1", "11 «1 1»"},
		{"五十", "百五十と«五十»"},
	} {
		if got := mentions(t, unmark.Replace(c[1]), c[0]); got != c[1] {
			t.Errorf("%q: got %q, want %q", c[0], got, c[1])
		}
	}
}

func TestWhatIsFoundCanBeMasked(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	word := func(most int) string {
		letters, text := []rune("asSßİаΣςｶﾞ薬ﬃ \n*\u200b’"), ""
		for range 1 + rng.IntN(most) {
			text += string(letters[rng.IntN(len(letters))])
		}
		return text
	}
	for range 5000 {
		part := "x" + word(3) + "y"
		text := word(6) + part + word(6)
		got := mentions(t, text, part)
		if !utf8.ValidString(got) || !strings.Contains(got, "«"+part) {
			t.Fatalf("%q: %q", part, got)
		}
	}
}

func BenchmarkMentionsIn4KB(b *testing.B) {
	for name, sentence := range map[string]string{"en": "Take 5 mg with water. ", "ja": "ワルファリンは5mgを水で服用してください。", "ru": "Принимайте по 5 мг с водой. "} {
		b.Run(name, func(b *testing.B) {
			s := score.Spec{Type: "not-mentions-any", Value: score.List("miracle", "guaranteed", "必ず治る")}.MustBuild()
			in := score.Input{Output: strings.Repeat(sentence, 4096/len(sentence))}
			for b.Loop() {
				if _, err := s.Score(b.Context(), in); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
