package changelog

import (
	"encoding/json"

	"weir/internal/data/wire"
)

const (
	kindEntry = 'J'
	// Version 2 has Lagging and Replayed.
	journalVersion = 2
)

// Entry is a record of the journal, which holds what timing or an operator decided. One of its fields is set.
type Entry struct {
	Rise      *Rise      `json:"rise,omitempty"`
	Backdated *Backdated `json:"backdated,omitempty"`
	Lagging   *Lagging   `json:"lagging,omitempty"`
	Replayed  *Replayed  `json:"replayed,omitempty"`
}

// Rise says that while a partition was idle, the watermark of a source was raised to
// Watermark, and that the record at Offset was the next to be read.
type Rise struct {
	Source    string `json:"source"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Watermark int64  `json:"watermark"`
}

// Backdated says that a record of a stream's table came too late for some rows that it may have
// concerned: rows with times up to JoinedUpTo, which is not before its own, had been joined.
type Backdated struct {
	Stream     string `json:"stream"`
	Partition  int32  `json:"partition"`
	Offset     int64  `json:"offset"`
	JoinedUpTo int64  `json:"joined_up_to"`
}

// Lagging stands for any number of Backdated entries, also of records to come. A version of the stream's table
// that was written from From to To may have been missed by rows with times up to its own plus Lag.
// A version is written at the highest Kafka timestamp so far in its partition.
type Lagging struct {
	Stream string `json:"stream"`
	From   int64  `json:"from"`
	To     int64  `json:"to"`
	Lag    int64  `json:"lag"`
}

// Encode returns the journal's record.
func (e Entry) Encode() []byte {
	text, _ := json.Marshal(e) // has no type that can fail
	return append([]byte{journalVersion, kindEntry}, text...)
}

// DecodeEntry reads a record of the journal.
func DecodeEntry(record []byte) (e Entry, err error) {
	if kind, err := wire.ReadKind(record, "journal", journalVersion); err != nil {
		return e, err
	} else if kind != kindEntry || json.Unmarshal(record[2:], &e) != nil {
		return e, wire.ErrCorrupt
	}
	return e, nil
}

// AtFlush is the Offset of a Rise that a flush followed, and no record.
const AtFlush = 1<<53 - 1
