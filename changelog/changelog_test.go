package changelog

import (
	"errors"
	"testing"
)

// history commits three cycles: two buckets, an update, and a drop. It returns the changelog.
func history() (log [][]byte, heads []Head) {
	a, b := Bucket{Stream: "s", ID: "a"}, Bucket{Stream: "s", ID: "b"}
	var ledger Ledger
	for _, d := range []Delta{
		{Blocks: []Block{{a, []byte("a1")}}},
		{Blocks: []Block{{a, []byte("a2")}, {b, []byte("b1")}}},
		{Dropped: []Bucket{a}, Blocks: []Block{{b, []byte("b2")}}},
	} {
		u := ledger.Append(d, Position{})
		for _, block := range u.Put {
			log = append(log, block.Record)
		}
		ledger.Committed(int64(len(log)))
		log, heads = append(log, u.Head.Record), append(heads, ledger.Head())
	}
	return log, heads
}

func replayFrom(r *Replay, log [][]byte, from int64) (live string, u Update, err error) {
	for i, record := range log[from:] {
		if err := r.Apply(from+int64(i), record); err != nil {
			return "", u, err
		}
	}
	_, blocks, u, err := r.Finish()
	for _, b := range blocks {
		data, _ := b.Read()
		live += string(data)
	}
	return live, u, err
}

func TestReplay(t *testing.T) {
	log, heads := history()
	if oldest := heads[2].Commit.Oldest; oldest != 2 {
		t.Fatalf("the oldest offset is %d, want the start of the second cycle", oldest)
	}
	for _, from := range []int64{0, 2} {
		if live, _, err := replayFrom(&Replay{}, log, from); live != "b1b2" || err != nil {
			t.Errorf("from %d: %q, %v", from, live, err)
		}
	}
	if _, _, err := replayFrom(&Replay{}, log, 5); !errors.Is(err, ErrChecksum) {
		t.Errorf("with a live block missing: %v", err)
	}
}

func TestReplayOnTopOfALocalCopy(t *testing.T) {
	log, heads := history()
	var r Replay
	if err := r.Seed(heads[0].Offset, heads[0].Record, log[:1]); err != nil {
		t.Fatal(err)
	}
	live, u, err := replayFrom(&r, log, 2)
	if live != "b1b2" || err != nil || len(u.Put) != 2 || len(u.Delete) != 1 || !heads[2].Pointer().Names(u.Head) {
		t.Errorf("%q, %+v, %v", live, u, err)
	}
	if err := new(Replay).Seed(heads[1].Offset, heads[1].Record, log[:1]); !errors.Is(err, ErrChecksum) {
		t.Errorf("with a copy that lacks blocks: %v", err)
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	if err := new(Replay).Apply(0, []byte("\x02C{}")); !errors.Is(err, ErrNewer) {
		t.Errorf("a record: %v", err)
	}
	if _, _, err := ParsePointer("weir2 {}"); !errors.Is(err, ErrNewer) {
		t.Errorf("a pointer: %v", err)
	}
	if _, ours, err := ParsePointer("weirdo"); ours || err != nil {
		t.Errorf("a stranger's metadata: %t, %v", ours, err)
	}
}
