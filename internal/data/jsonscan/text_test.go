package jsonscan

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestQuotedTextOfEveryShortLengthReadsBack(t *testing.T) {
	for length := range 20 {
		for at := range length + 1 {
			for _, odd := range []string{"", `"`, `\`, "\x00", "\n", "é"} {
				text := strings.Repeat("a", at) + odd + strings.Repeat("b", length-at)
				quoted := AppendQuoted([]byte("x"), text)[1:]
				var back string
				if err := json.Unmarshal(quoted, &back); err != nil || back != text {
					t.Fatalf("%q became %s: %v", text, quoted, err)
				}
			}
		}
	}
}
