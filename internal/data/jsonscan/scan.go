// Package jsonscan validates and walks JSON text in place, without allocating.
//
// It exists because decoding is the largest cost per record; the codec's FuzzDecode holds it to the
// standard library's answers. Scanning functions take the index of a token's first byte
// and return the index after its last, or a negative result.
package jsonscan

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
	"unsafe"

	"weir/internal/base/invariants"
)

// MaxDepth is how deeply objects and arrays may nest.
const MaxDepth = 256

// The negative results of the scanning functions.
const (
	Invalid = -1
	TooDeep = -2
)

const ones, highs = 0x0101010101010101, 0x8080808080808080

// Space skips white space.
func Space(s string, i int) int {
	for i < len(s) && s[i] <= ' ' && (s[i] == ' ' || s[i] == '\n' || s[i] == '\t' || s[i] == '\r') {
		i++
	}
	return i
}

// Value validates one value that stands inside depth objects or arrays.
func Value(s string, i, depth int) int {
	if i >= len(s) {
		return Invalid
	}
	switch s[i] {
	case '"':
		end, _ := String(s, i)
		return end
	case '{':
		return container(s, i, depth+1, '}')
	case '[':
		return container(s, i, depth+1, ']')
	case 't':
		return word(s, i, "true")
	case 'f':
		return word(s, i, "false")
	case 'n':
		return word(s, i, "null")
	}
	return Number(s, i)
}

func word(s string, i int, want string) int {
	if end := i + len(want); end <= len(s) && s[i:end] == want {
		return end
	}
	return Invalid
}

func container(s string, i, depth int, closer byte) int {
	if depth > MaxDepth {
		return TooDeep
	}
	i = Space(s, i+1)
	if i < len(s) && s[i] == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			_, _, i = Name(s, i)
			if i < 0 {
				return i
			}
		}
		i = Value(s, i, depth)
		if i < 0 {
			return i
		}
		i = Space(s, i)
		switch {
		case i < len(s) && s[i] == closer:
			return i + 1
		case i < len(s) && s[i] == ',':
			i = Space(s, i+1)
		default:
			return Invalid
		}
	}
}

// Name scans `"name" :` and returns the text between the quotes and the index of the value.
func Name(s string, i int) (name string, escaped bool, value int) {
	if i >= len(s) || s[i] != '"' {
		return "", false, Invalid
	}
	end, escaped := String(s, i)
	if end < 0 {
		return "", false, Invalid
	}
	colon := Space(s, end)
	if colon >= len(s) || s[colon] != ':' {
		return "", false, Invalid
	}
	return s[i+1 : end-1], escaped, Space(s, colon+1)
}

// String validates a string, its UTF-8 included, and reports whether it holds escapes.
func String(s string, i int) (end int, escaped bool) {
	i = plainRun(s, i+1)
	if i < len(s) && s[i] == '"' {
		return i + 1, false
	}
	return restOfString(s, i)
}

func restOfString(s string, i int) (end int, escaped bool) {
	for {
		i = plainRun(s, i)
		if i >= len(s) {
			return Invalid, false
		}
		switch c := s[i]; {
		case c == '"':
			return i + 1, escaped
		case c == '\\':
			size := escapeSize(s[i:])
			if size == 0 {
				return Invalid, false
			}
			i += size
			escaped = true
		case c < ' ':
			return Invalid, false
		default:
			r, size := utf8.DecodeRuneInString(s[i:])
			if r == utf8.RuneError && size == 1 {
				return Invalid, false
			}
			i += size
		}
	}
}

// plainRun skips bytes that a JSON string holds as they are: ASCII without controls,
// quotes and backslashes. It tests eight at a time.
func plainRun(s string, i int) int {
	for ; i+8 <= len(s); i += 8 {
		if plain := plainBytes(Word(s, i)); plain < 8 {
			return i + plain
		}
	}
	if rest := len(s) - i; rest > 0 && len(s) >= 8 {
		return i + plainBytes(Word(s, len(s)-8)>>(64-8*rest)) // the zeros that are shifted in end the run
	}
	for i < len(s) && s[i] >= ' ' && s[i] < utf8.RuneSelf && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

// plainBytes counts the plain bytes that a word begins with.
// A borrow can only mark bytes above the first match, so the lowest mark is exact.
func plainBytes(w uint64) int {
	return bits.TrailingZeros64((w|(w-ones*' ')|((w^ones*'"')-ones)|((w^ones*'\\')-ones))&highs) >> 3
}

// Word returns the eight bytes from i on, the first one lowest. The caller must know that s has them:
// checking again would take more instructions than most uses of the word.
func Word(s string, i int) uint64 {
	if invariants.Enabled {
		_ = s[i : i+8]
	}
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))[:])
}

func escapeSize(s string) int {
	if len(s) < 2 {
		return 0
	}
	switch s[1] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return 2
	case 'u':
		if hex4(s[2:]) >= 0 {
			return 6
		}
	}
	return 0
}

// Number validates a number.
func Number(s string, i int) int {
	if i < len(s) && s[i] == '-' {
		i++
	}
	if i < len(s) && s[i] == '0' {
		i++
	} else if i = digits(s, i); i < 0 {
		return i
	}
	if i < len(s) && s[i] == '.' {
		i = digits(s, i+1)
		if i < 0 {
			return i
		}
	}
	if i < len(s) && s[i]|0x20 == 'e' {
		i++
		if i < len(s) && (s[i] == '+' || s[i] == '-') {
			i++
		}
		return digits(s, i)
	}
	return i
}

// Digits returns the values of the eight bytes of a Word as digits, and how many of the first are digits.
func Digits(word uint64) (values uint64, count int) {
	values = word ^ ones*'0'
	return values, bits.TrailingZeros64((values|(values+ones*(0x80-10)))&highs) >> 3
}

func digits(s string, i int) int {
	start := i
	if i+8 <= len(s) {
		_, count := Digits(Word(s, i))
		i += count
		if count > 0 && count < 8 {
			return i
		}
	}
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return Invalid
	}
	return i
}
