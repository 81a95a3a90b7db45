package oracle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/zeebo/xxh3"
)

const maxOutputBytes = 1_000_000

// Limit is what an output topic takes. The zero Limit takes every result.
type Limit struct {
	// Bytes is the most key, value and headers, or 0.
	Bytes    int
	NeedsKey bool
	// Earliest and Latest bound the timestamps, unless they are 0.
	Earliest, Latest int64
}

// Limits holds what the output topics took. Their settings may have changed at any time, so
// each dead record states the limit that its result met. The oracle checks that the result passes it.
type Limits struct {
	// Met is by ResultIn of a dead record.
	Met map[uint64]Limit
	// Presumed is by topic, and is for the other results. It is needed only if some dead records are gone.
	Presumed map[string]Limit
}

// ResultIn is the key in Met of a dead record that names its topic in `to`, which is empty if it names none.
func ResultIn(result uint64, to string) uint64 {
	if to == "" {
		return result
	}
	return xxh3.HashStringSeed(to, seedOf(result))
}

// limitFor returns what the sink's topic took of a row, and whether a dead record says so.
func (k *sink) limitFor(it *item) (limit Limit, met bool) {
	limits := &k.options.Limits
	if len(limits.Met) > 0 {
		id := k.resultID(it)
		if len(k.sinks) > 1 {
			id = ResultIn(id, k.to.Topic)
		}
		limit, met = limits.Met[id]
	}
	if !met {
		limit = limits.Presumed[k.to.Topic]
	}
	limit.NeedsKey = limit.NeedsKey || k.expected.topics[k.topic].compact
	return limit, met
}

func (k *sink) needsKey(it *item) bool {
	limit, _ := k.limitFor(it)
	return limit.NeedsKey
}

// fit judges a record's key, its size and its timestamp.
func (k *sink) fit(it *item, m message, size int) outcome {
	limit, met := k.limitFor(it)
	// The oracle makes no headers of provenance, so it takes the dead record's word that they passed the limit.
	byHeaders := met && k.to.Provenance
	switch {
	case limit.NeedsKey && m.key == nil:
		return outcome{reason: reasonBadKey}
	case size > maxOutputBytes, limit.Bytes > 0 && (size > limit.Bytes || byHeaders):
		return outcome{reason: reasonTooLarge}
	case m.timed && (m.timestamp < limit.Earliest || limit.Latest > 0 && m.timestamp > limit.Latest):
		return outcome{reason: reasonBadTime, cause: errors.New("its topic did not take its timestamp")}
	}
	return outcome{}
}

// resultID takes the row that the sink's scope is bound to.
func (k *sink) resultID(it *item) uint64 {
	hash := fnv.New64a()
	fmt.Fprintf(hash, "%s\x00", k.spec.Name)
	if it.Record != nil {
		fmt.Fprintf(hash, "%s %d %d%s", it.Topic, it.Partition, it.Record.Offset, it.Position)
		return hash.Sum64()
	}
	if !k.spec.Running() {
		hash.Write(binary.BigEndian.AppendUint64(nil, uint64(it.Time)))
	}
	key := it.Key
	if k.spec.Flow().Upserts {
		columns, _ := k.keyColumns(it)
		if !slices.ContainsFunc(columns, isUnknown) {
			key = kafkaKey(columns)
		}
	}
	hash.Write(key)
	return hash.Sum64()
}
