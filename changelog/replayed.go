package changelog

import "weir/internal/data/row"

// Notice names a record of the late or the dead topic. The timestamp tells it from one of an earlier such topic.
type Notice struct {
	Late      bool  `json:"late,omitempty"`
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
	Timestamp int64 `json:"timestamp"`
}

// Replayed is the journal's entry for a record that `weir replay` has run again. It commits with the record's effects,
// so it says both that the Notice is settled, and all that the audit needs to repeat them.
type Replayed struct {
	Notice Notice `json:"notice"`
	// Name is the stream or source that had refused it. Step is where it entered that stream, and empty for a source.
	Name string `json:"name"`
	Step string `json:"step,omitempty"`

	// These are of the record. Value is left out if Row says all that is needed.
	Source    string       `json:"source"`
	Topic     string       `json:"topic"`
	Partition int32        `json:"partition"`
	Offset    int64        `json:"offset"`
	Timestamp int64        `json:"timestamp"`
	Key       []byte       `json:"key"`
	Value     []byte       `json:"value"`
	Headers   []row.Header `json:"headers,omitempty"`

	// Row, unless it is empty, is the JSON object that entered. It has Columns if a select had made it.
	Row     string   `json:"row,omitempty"`
	Columns []string `json:"columns,omitempty"`
	Time    int64    `json:"time"`
	Stamp   int64    `json:"stamp"`
	// Next is the offset that its partition was to read next, and Edits how often the app had been edited.
	Next  int64 `json:"next"`
	Edits int   `json:"edits,omitempty"`
	// Fix is a hash of what the operator gave in its place, or 0.
	Fix uint64 `json:"fix,omitempty"`
}
