package pattern

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"a b | c":                         "(a b) | c",
		" ((a))\n(b|c)+? ":                "a (b | c){1,}?",
		"a* b?? c{2} d{2,} e{,3} f{1,2}?": "a{0,} b{0,1}? c{2,2} d{2,} e{0,3} f{1,2}?",
		"(a?){2} b":                       "(a{0,1}){2,2} b",
	} {
		if n, err := Parse(text); err != nil || n.String() != want {
			t.Errorf("%s gave %v and %+v, want %s", text, n, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"(a*)* b":                    "repeat for ever",
		"(a? | b)+ c":                "repeat for ever",
		"a* b?":                      "no rows at all",
		"a | b*":                     "no rows at all",
		"a{3,2}":                     "no repeat",
		"a{0} b":                     "no repeat",
		"a{}":                        "cannot be read",
		"a{2 3}":                     "cannot be read",
		"a, b":                       "cannot go on with `, b`",
		"a++":                        "cannot go on with `+`",
		"(a b":                       "ends too early",
		"((a{99}){99}){99}":          "more than 2000",
		"a{99999999999999999999}":    "more than 2000",
		strings.Repeat("(", 100_000): "longer than",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Message, want) {
			t.Errorf("%.30s gave %+v, want %s", text, err, want)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add("a{3,} (b | c?)+? d{,2}")
	f.Add("a (b c)*")
	f.Fuzz(func(t *testing.T, text string) {
		n, err := Parse(text)
		if err != nil || len(n.String()) > maxLength {
			return
		}
		if again, err := Parse(n.String()); err != nil || again.String() != n.String() {
			t.Errorf("%s is spelled %s, which gives %v and %+v", text, n, again, err)
		}
	})
}
