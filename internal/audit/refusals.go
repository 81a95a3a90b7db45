package audit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/app"
	"weir/internal/audit/oracle"
)

const (
	// clockSlack allows for the time between judging a record and writing its dead record,
	// and for clocks that differ a little.
	clockSlack = 10 * time.Second
	// maxRefusals keeps them within 128 MiB.
	maxRefusals = 8 << 20
	// A row that a match refused takes the memory of this many.
	crowdedWeight = 8
	// crowdedDetail is in the dead record of such a row.
	crowdedDetail = "open matches"
)

// refusals holds the dead records that cannot be recomputed.
type refusals struct {
	// future has the records that are dead for that reason, in offset order.
	future map[sourcePartition][]refusal
	// crowded has the rows that passed a limit on the open matches of their keys.
	crowded map[oracle.RowName]bool
}

// deadRecord is as much of one as says what it refuses.
type deadRecord struct {
	Reason, Detail, Source, Stream, Topic string
	Partition                             int32
	Offset                                int64
}

type sourcePartition struct {
	source    string
	partition int32
}

type refusal struct{ offset, writtenAt int64 }

// readRefusals reads the dead topic. Up to an end that is after a cut, that covers all the cut's input.
func (au Auditor) readRefusals(ctx context.Context, a *app.App, dead Ranges) (refusals, error) {
	task := au.Show.Start("reading the dead records", dead.Size())
	defer task.End()
	found := refusals{future: map[sourcePartition][]refusal{}, crowded: map[oracle.RowName]bool{}}
	futures := 0
	_, err := dead.Scan(ctx, au.Cluster.Config, kgo.ReadCommitted(), task, func(r *oracle.Record) error {
		var notice deadRecord
		mayMatter := bytes.Contains(r.Value, []byte("future")) || bytes.Contains(r.Value, []byte(crowdedDetail))
		switch {
		case !mayMatter || json.Unmarshal(r.Value, &notice) != nil:
		case notice.Reason == "future":
			futures++
			found.addFuture(a, notice, r.Timestamp)
		case notice.Reason == "too_large" && strings.Contains(notice.Detail, crowdedDetail):
			found.addCrowded(a, notice)
		}
		if futures+crowdedWeight*len(found.crowded) > maxRefusals {
			const fault = "%s holds more `future` records, or rows that a match refused, than an audit can keep"
			return fmt.Errorf(fault, a.DeadTopic())
		}
		return nil
	})
	for _, list := range found.future {
		slices.SortStableFunc(list, func(a, b refusal) int { return cmp.Compare(a.offset, b.offset) })
	}
	return found, err
}

func (r refusals) addFuture(a *app.App, notice deadRecord, writtenAt int64) {
	p := sourcePartition{source: notice.Source, partition: notice.Partition}
	if s, err := a.Source(notice.Source); err == nil {
		p.source = s.NameIn(notice.Topic)
	}
	r.future[p] = append(r.future[p], refusal{offset: notice.Offset, writtenAt: writtenAt})
}

func (r refusals) addCrowded(a *app.App, notice deadRecord) {
	if slices.ContainsFunc(a.Streams, func(s *app.Stream) bool { return s.Name == notice.Stream && hasMatch(s) }) {
		name := oracle.RowName{
			Stream: notice.Stream, Topic: notice.Topic, Partition: notice.Partition, Offset: notice.Offset,
		}
		r.crowded[name] = true
	}
}

func hasMatch(s *app.Stream) bool { return s.RowByRow != nil && s.RowByRow.Match != nil }

// clock returns the earliest that the engine's clock can have been when it refused a record.
func (r refusals) clock(source string, partition int32, offset int64) (int64, bool) {
	list := r.future[sourcePartition{source: source, partition: partition}]
	i, found := slices.BinarySearchFunc(list, offset, func(r refusal, offset int64) int {
		return cmp.Compare(r.offset, offset)
	})
	if !found {
		return 0, false
	}
	return list[i].writtenAt - clockSlack.Milliseconds(), true
}
