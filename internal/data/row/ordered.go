package row

import (
	"bytes"
	"encoding/binary"
	"strings"
)

// The first bytes of the ordered form. They are part of the stored formats. Turned over, they stay between the nulls.
const (
	orderedNullFirst = 0x01
	orderedFalse     = 0x10
	orderedNegative  = 0x20
	orderedZero      = 0x21
	orderedPositive  = 0x22
	orderedTime      = 0x30
	orderedText      = 0x40
	orderedJSON      = 0x50
	orderedNullLast  = 0xff
)

// Direction says how a term is ordered. The zero Direction is ascending, with nulls last.
type Direction struct{ Descending, NullsFirst bool }

// AppendOrdered appends bytes that compare as Order compares values. No such form begins with a zero or with another,
// so several may follow each other.
func (v Value) AppendOrdered(dst []byte, how Direction) []byte {
	start := len(dst)
	switch v.kind {
	case KindNull:
		if how.NullsFirst {
			return append(dst, orderedNullFirst)
		}
		return append(dst, orderedNullLast)
	case KindBool:
		dst = append(dst, orderedFalse+byte(v.n))
	case KindNumber:
		dst = appendOrderedNumber(dst, v)
	case KindTime:
		dst = binary.BigEndian.AppendUint64(append(dst, orderedTime), uint64(v.n)^1<<63)
	case KindText:
		dst = appendOrderedText(append(dst, orderedText), v.s)
	case KindJSON:
		dst = appendOrderedText(append(dst, orderedJSON), v.Canonical().s)
	}
	if how.Descending {
		turnOver(dst[start:])
	}
	return dst
}

func turnOver(form []byte) {
	for i := range form {
		form[i] = ^form[i]
	}
}

func appendOrderedText(dst []byte, s string) []byte {
	dst = append(dst, strings.ReplaceAll(s, "\x00", "\x00\xff")...)
	return append(dst, 0, 0)
}

// appendOrderedNumber appends the sign, the place of the first digit, and the digits in pairs.
func appendOrderedNumber(dst []byte, v Value) []byte {
	var room [32]byte
	text, negative := bytes.CutPrefix(v.AppendText(room[:0]), []byte("-"))
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	all := append(whole, fraction...) //nolint:gocritic // it closes up the point in room, which allocates nothing
	digits := bytes.TrimLeft(all, "0")
	place := len(whole) - (len(all) - len(digits))
	digits = bytes.TrimRight(digits, "0")
	if len(digits) == 0 {
		return append(dst, orderedZero)
	}
	start := len(dst)
	dst = binary.BigEndian.AppendUint16(append(dst, orderedPositive), uint16(place+1<<15))
	for i := 0; i < len(digits); i += 2 {
		pair := 1 + 10*(digits[i]-'0')
		if i+1 < len(digits) {
			pair += digits[i+1] - '0'
		}
		dst = append(dst, pair)
	}
	dst = append(dst, 0)
	if negative {
		turnOver(dst[start:])
		dst[start] = orderedNegative
	}
	return dst
}
