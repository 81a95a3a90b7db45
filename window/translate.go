package window

import (
	"encoding/binary"

	"weir/internal/data/wire"
	"weir/internal/operator/aggregate"
	"weir/internal/operator/sorter"
	"weir/internal/state"
)

// Translate rewrites what a Sender sent before an edit of the aggregates, so that the windows can merge it.
func Translate(into Windows, data []byte, by *aggregate.Translation) (translated []byte, err error) {
	r := wire.NewReader(data)
	_, takesRows := into.(*ordered)
	for r.More() {
		if !takesRows {
			translated = translatePiece(translated, &r, by)
			continue
		}
		packed, err := translateRow(nil, r.Bytes(), by)
		if err != nil {
			return nil, err
		}
		translated = wire.AppendBytes(translated, packed)
	}
	return translated, r.Err()
}

func translateRow(dst, packed []byte, by *aggregate.Translation) ([]byte, error) {
	time, key, args := sorter.Read(packed)
	dst = by.AppendArgs(sorter.Append(dst, time, key), &args)
	return dst, args.Err()
}

// translatePiece gives one piece of partials for each that it takes, so that a chunk's cursor keeps its place.
func translatePiece(dst []byte, r *wire.Reader, by *aggregate.Translation) []byte {
	tag := r.Byte()
	if tag == spanTag {
		return appendSpan(append(dst, spanTag), readSpan(r))
	}
	key := r.Bytes()
	switch tag {
	case scalarsTag:
		return by.AppendScalars(wire.AppendBytes(append(dst, scalarsTag), key), r)
	case itemTag:
		name, kept := by.AppendItem(nil, r.Bytes())
		weight := r.Uint()
		if !kept {
			return by.AppendNoScalars(wire.AppendBytes(append(dst, scalarsTag), key))
		}
		dst = wire.AppendBytes(append(dst, itemTag), key)
		return binary.AppendUvarint(wire.AppendBytes(dst, name), weight)
	}
	r.Fail()
	return dst
}

// translateRows is for the rows that wait in a sorter.
func translateRows(by *aggregate.Translation) state.Translate {
	var packed []byte
	return func(entry []byte, r *wire.Reader) (_, words []byte, kept bool) {
		var err error
		if packed, err = translateRow(packed[:0], entry, by); err != nil {
			r.Fail()
		}
		return packed, nil, true
	}
}

func translateChunks(by *aggregate.Translation) state.Translate {
	return func(chunk []byte, r *wire.Reader) (translated, words []byte, kept bool) {
		end, cursor := r.Uint(), r.Uint()
		moved := 0
		pieces := wire.NewReader(chunk)
		for pieces.More() {
			if ahead := pieces; uint64(len(chunk)-len(ahead.Rest())) == cursor {
				moved = len(translated)
			}
			translated = translatePiece(translated, &pieces, by)
		}
		if pieces.Err() != nil {
			r.Fail()
		}
		return translated, binary.AppendUvarint(binary.AppendUvarint(nil, end), uint64(moved)), true
	}
}
