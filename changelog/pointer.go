package changelog

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"weir/internal/data/wire"
	"weir/watermark"
)

// Head is a task's last commit record and where it lies.
type Head struct {
	Offset int64
	Record []byte // nil for a task that has never committed
	Commit Commit
}

// Pointer is the metadata of a group offset. It names the commit record of the same transaction.
type Pointer struct {
	Offset      int64  `json:"commit"`
	Hash        uint64 `json:"hash"` // of the commit record
	Oldest      int64  `json:"oldest"`
	ChangelogID string `json:"changelog_id"`
	// Finished says that a flush has reached the task, and that it has given all its panes.
	Finished bool `json:"finished,omitempty"`
	// Watermarks, by source, lets other instances follow the task without reading its changelog.
	Watermarks map[string]int64 `json:"watermarks,omitempty"`
	// Backfilling says that some streams have yet to get to the offset.
	Backfilling bool `json:"backfilling,omitempty"`
	// Awaits is the commit's own.
	Awaits int64 `json:"awaits,omitempty"`
	// Edition lets another instance see that it has missed an edit.
	Edition uint64 `json:"edition,omitempty"`
	// Meaning is that of the app file under which the task committed. Version 1 lacks it.
	Meaning string `json:"meaning,omitempty"`
}

// StartMark is the metadata of an offset at which a reset has told a task to begin.
const StartMark = "weir-start"

// EditionOf is the same for the tasks that run one app and know the same of its edits.
func EditionOf(meaning string, h History) uint64 {
	text, _ := json.Marshal(h) // has no type that can fail
	return xxh3.Hash(append(text, meaning...))
}

// Edition is that of the app that made the commit.
func (c Commit) Edition() uint64 {
	if c.reference != nil {
		return c.reference.Edition
	}
	return EditionOf(c.Shape.Meaning, c.History)
}

// maxPointerBytes is within a broker's default limit on offset metadata.
const maxPointerBytes = 4000

// Pointer returns the pointer to a head.
func (h Head) Pointer() Pointer {
	c := h.Commit
	p := Pointer{
		Offset: h.Offset, Hash: xxh3.Hash(h.Record), Oldest: c.Oldest, ChangelogID: c.ChangelogID,
		Finished:   (c.Flushed || len(c.Senders) > 0) && c.Published == c.Next,
		Watermarks: map[string]int64{}, Awaits: c.Awaits, Edition: c.Edition(), Meaning: c.Shape.Meaning,
		Backfilling: c.Backfill.Open(),
	}
	for _, step := range c.Steps {
		p.Finished = p.Finished && step.Settled == watermark.End
	}
	for name, source := range c.Sources {
		p.Watermarks[name] = source.Watermark
	}
	if len(p.String()) > maxPointerBytes {
		p.Watermarks = nil // others then wait for the task, which is safe
	}
	return p
}

// Names reports whether the pointer is to this head.
func (p Pointer) Names(h Head) bool {
	return p.Offset == h.Offset && p.Hash == xxh3.Hash(h.Record) && p.ChangelogID == h.Commit.ChangelogID
}

const (
	pointerPrefix  = "weir"
	pointerVersion = 2
)

// String returns the pointer as offset metadata: "weir", the version, a space, and JSON.
func (p Pointer) String() string {
	text, _ := json.Marshal(p) // has no type that can fail
	return pointerPrefix + strconv.Itoa(pointerVersion) + " " + string(text)
}

// ParsePointer reads offset metadata. It reports false for metadata that Weir did not write.
func ParsePointer(metadata string) (p Pointer, ours bool, err error) {
	word, text, _ := strings.Cut(metadata, " ")
	written, notNumber := strconv.Atoi(strings.TrimPrefix(word, pointerPrefix))
	switch {
	case !strings.HasPrefix(word, pointerPrefix) || notNumber != nil:
		return p, false, nil
	case written > pointerVersion:
		return p, true, wire.CheckVersion("offset metadata", written, pointerVersion)
	case json.Unmarshal([]byte(text), &p) != nil:
		return p, true, wire.ErrCorrupt
	}
	return p, true, nil
}
