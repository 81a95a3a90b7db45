package changelog

import (
	"encoding/json"

	"weir/internal/wire"
)

const kindRise = 'R'

// Rise is an entry of the journal: while a partition was idle, the watermark of a source was
// raised to Watermark, and the record at Offset was the next to be read.
type Rise struct {
	Source    string `json:"source"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Watermark int64  `json:"watermark"`
}

// Encode returns the journal's record.
func (r Rise) Encode() []byte {
	text, _ := json.Marshal(r) // has no type that can fail
	return append([]byte{version, kindRise}, text...)
}

// DecodeRise reads a record of the journal.
func DecodeRise(record []byte) (r Rise, err error) {
	switch {
	case len(record) < 2 || record[0] == 0 || record[1] != kindRise:
		return r, wire.ErrCorrupt
	case record[0] > version:
		return r, ErrNewer
	case json.Unmarshal(record[2:], &r) != nil:
		return r, wire.ErrCorrupt
	}
	return r, nil
}
