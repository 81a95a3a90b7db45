package watermark

import "testing"

func TestLeadCountsTheRecordsBeyondAWatermark(t *testing.T) {
	const records, step = 3 * RemoteLead, 100
	var l Lead
	if l.Beyond(None) != 0 {
		t.Error("a partition with no records leads")
	}
	for read := int64(step); read <= records; read += step {
		l.Note(read, step) // a record for each millisecond
	}
	for _, exact := range []int64{0, 1, 700, LocalLead, RemoteLead} {
		if got := l.Beyond(records - exact); got > exact || got < exact-recordsPerMark-step {
			t.Errorf("%d records are beyond, want about %d", got, exact)
		}
	}
	if got := l.Beyond(None); got <= RemoteLead {
		t.Errorf("only %d records are beyond none", got)
	}
	if len(l.marks) > RemoteLead/recordsPerMark+2 {
		t.Errorf("%d marks are kept", len(l.marks))
	}
}

// Two partitions that each led the other would wait for ever.
func TestLeadIsNoneOverAnEqualWatermark(t *testing.T) {
	var l Lead
	for range 100 {
		l.Note(5, LocalLead)
	}
	if equal, lower := l.Beyond(5), l.Beyond(4); equal != 0 || lower <= RemoteLead {
		t.Errorf("it leads an equal watermark by %d, and a lower by %d", equal, lower)
	}
}
