package row

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"weir/internal/data/jsonscan"

	"github.com/cockroachdb/apd/v3"
)

// MaxDigits bounds a number's digits on either side of the point, so that 1e999999999
// cannot take the process's memory.
const MaxDigits = 1000

const (
	maxSmallScale  = 60
	maxSmallDigits = 18
)

var pow10 = func() (p [20]uint64) {
	p[0] = 1
	for i := 1; i < len(p); i++ {
		p[i] = p[i-1] * 10
	}
	return p
}()

func small(n int64, scale int) Value { return Value{kind: KindNumber, n: n, scale: uint8(scale)} }

func (v Value) isSmall() bool { return v.kind == KindNumber && v.s == "" }

// ParseNumber reads a decimal such as -12.50 or 1e6, keeping every digit.
func ParseNumber(s string) (Value, bool) {
	if v, end := ScanPlainNumber(s, 0); end == len(s) {
		return v, true
	}
	return parseLarge(s)
}

// ScanPlainNumber validates and reads the JSON number at s[i] in one pass, if it has no exponent
// and fits a machine integer. For anything else, valid or not, end is negative.
func ScanPlainNumber(s string, i int) (v Value, end int) {
	negative := i < len(s) && s[i] == '-'
	if negative {
		i++
	}
	first, scale := i, 0
	n, i := scanDigits(s, i, 0)
	whole := i - first
	if point := i; i+1 < len(s) && s[i] == '.' {
		n, i = scanDigits(s, i+1, n)
		scale = i - point - 1
	}
	if whole == 0 || whole > 1 && s[first] == '0' || whole+scale > maxSmallDigits || s[i-1] == '.' ||
		i < len(s) && (s[i]|0x20 == 'e' || s[i] == '.') {
		return Null, -1
	}
	return small(withSign(n, negative), scale), i
}

// scanDigits appends the digits at s[i] to n, which may overflow. It takes up to eight
// at a time, so that their count, which cannot be predicted, costs no branch.
func scanDigits(s string, i int, n uint64) (_ uint64, end int) {
	for i+8 <= len(s) {
		digits, count := jsonscan.Digits(jsonscan.Word(s, i))
		if count == 0 {
			return n, i
		}
		digits <<= 64 - 8*count
		pairs := (digits*10 + digits>>8) & 0x00ff00ff00ff00ff
		fours := (pairs*100 + pairs>>16) & 0x0000ffff0000ffff
		n, i = n*pow10[count]+(fours*10000+fours>>32)&0xffffffff, i+count
		if count < 8 {
			return n, i
		}
	}
	for ; i < len(s) && s[i]-'0' <= 9; i++ {
		n = n*10 + uint64(s[i]-'0')
	}
	return n, i
}

func parseLarge(s string) (Value, bool) {
	if len(s) > 3*MaxDigits || !mayBeNumber(s) {
		return Null, false
	}
	d, _, err := apd.NewFromString(s)
	if err != nil || d.Form != apd.Finite || !withinLimit(d) {
		return Null, false
	}
	return fromDecimal(d), true
}

// mayBeNumber keeps out NaN and Infinity, and is cheap for ordinary text, such as a date or an address.
func mayBeNumber(s string) bool {
	points := 0
	for i := range len(s) {
		switch s[i] {
		case 'e', 'E':
		case '.':
			points++
		case '+', '-':
			if i > 0 && s[i-1] != 'e' && s[i-1] != 'E' {
				return false
			}
		default:
			if s[i] < '0' || s[i] > '9' {
				return false
			}
		}
	}
	return s != "" && points <= 1
}

func withinLimit(d *apd.Decimal) bool {
	return d.NumDigits()+int64(d.Exponent) <= MaxDigits && d.Exponent >= -MaxDigits
}

// AsNumber returns a number as it is, and the number that text holds.
func (v Value) AsNumber() (Value, error) {
	if v.kind == KindNumber {
		return v, nil
	}
	if v.kind == KindText {
		if n, ok := ParseNumber(strings.TrimSpace(v.s)); ok {
			return n, nil
		}
	}
	return Null, fmt.Errorf("%s is not a number", v.Quote())
}

// IsNumericText reports whether v is text that holds a number. Most other text is told by its first byte.
func (v Value) IsNumericText() bool {
	if v.kind != KindText || v.s == "" || v.s[0] > '9' {
		return false
	}
	_, ok := ParseNumber(strings.TrimSpace(v.s))
	return ok
}

// Int64 returns a number that is whole and fits.
func (v Value) Int64() (int64, bool) {
	if v.scale != 0 || v.s != "" {
		v = v.reduced()
	}
	return v.n, v.isSmall() && v.scale == 0
}

// Sign returns -1, 0 or 1 for a number.
func (v Value) Sign() int { return compareNumbers(v, Int(0)) }

func (v Value) decimal() *apd.Decimal {
	if v.s == "" {
		return apd.New(v.n, -int32(v.scale))
	}
	d, _, _ := apd.NewFromString(v.s) // written by fromDecimal
	return d
}

func fromDecimal(d *apd.Decimal) Value {
	if d.IsZero() {
		return small(0, min(max(int(-d.Exponent), 0), maxSmallScale))
	}
	if d.Exponent > 0 {
		d, _, _ = apd.NewFromString(d.Text('f'))
	}
	if d.Coeff.IsInt64() && -d.Exponent <= maxSmallScale {
		return small(d.Coeff.Int64()*int64(d.Sign()), int(-d.Exponent))
	}
	return Value{kind: KindNumber, s: d.Text('f')}
}

func (v Value) reduced() Value {
	if v.s != "" {
		if !strings.HasSuffix(v.s, "0") || !strings.Contains(v.s, ".") {
			return v
		}
		// The library's Reduce takes a long division for each zero.
		v.s = strings.TrimSuffix(strings.TrimRight(v.s, "0"), ".")
		return fromDecimal(v.decimal())
	}
	for v.scale >= 4 && v.n%10000 == 0 {
		v.n /= 10000
		v.scale -= 4
	}
	for v.scale > 0 && v.n%10 == 0 {
		v.n /= 10
		v.scale--
	}
	return v
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

func withSign(m uint64, negative bool) int64 {
	if negative {
		return -int64(m)
	}
	return int64(m)
}

// shifted returns n times 10^places if that fits.
func shifted(n int64, places int) (int64, bool) {
	if places > maxSmallDigits {
		return 0, n == 0
	}
	hi, lo := bits.Mul64(magnitude(n), pow10[places])
	return withSign(lo, n < 0), hi == 0 && lo <= math.MaxInt64
}

// aligned returns the digits of two numbers at one scale, if both fit a machine integer.
func aligned(a, b Value) (x, y int64, scale int, ok bool) {
	switch {
	case a.s != "" || b.s != "":
		return 0, 0, 0, false
	case a.scale == b.scale:
		return a.n, b.n, int(a.scale), true
	case a.scale < b.scale:
		x, ok = shifted(a.n, int(b.scale-a.scale))
		return x, b.n, int(b.scale), ok
	}
	y, ok = shifted(b.n, int(a.scale-b.scale))
	return a.n, y, int(a.scale), ok
}

func compareNumbers(a, b Value) int {
	if x, y, _, ok := aligned(a, b); ok {
		return cmp.Compare(x, y)
	}
	return a.decimal().Cmp(b.decimal())
}

func appendSmall(dst []byte, n int64, scale int) []byte {
	m := magnitude(n)
	if n < 0 {
		dst = append(dst, '-')
	}
	size := max(digitCount(m), scale+1) + min(scale, 1)
	dst = slices.Grow(dst, size)[:len(dst)+size]
	text := dst[len(dst)-size:]
	if scale > 0 {
		point := size - scale - 1
		m = fillDigits(text[point+1:], m)
		text[point], text = '.', text[:point]
	}
	fillDigits(text, m)
	return dst
}

// fillDigits writes as many of the last digits of m as fit, and returns the others.
func fillDigits(text []byte, m uint64) uint64 {
	i := len(text)
	for ; i >= 2; i -= 2 {
		pair := uint8(m % 100)
		text[i-2], text[i-1], m = '0'+pair/10, '0'+pair%10, m/100
	}
	if i == 1 {
		text[0], m = byte('0'+m%10), m/10
	}
	return m
}
