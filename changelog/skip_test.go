package changelog

import "testing"

func TestSkipsOfAnEarlierLogDoNotApply(t *testing.T) {
	skips := Skips{{From: 2, To: 9}, {From: 20, To: 0, Cause: Replaced}, {From: 4, To: 5}, {From: 5, To: 7}}
	for offset, want := range map[int64]int64{2: 2, 4: 7, 6: 7, 7: 7} {
		if got := skips.After(offset); got != want {
			t.Errorf("after %d comes %d, want %d", offset, got, want)
		}
	}
}

func TestOnlySkipsWhoseRecordsAreGoneAreForgotten(t *testing.T) {
	var skips Skips
	for i := range int64(MaxSkips) {
		skips = append(skips, Skip{From: 10 * i, To: 10*i + 5})
	}
	more := Skips{{From: 1000, To: 1001}}
	if _, ok := skips.With(more, 4); ok {
		t.Error("it forgot a skip whose last record is still there")
	}
	if kept, ok := skips.With(more, 5); !ok || len(kept) != MaxSkips || kept[0].From != 10 {
		t.Errorf("it kept %d skips, and reports %v", len(kept), ok)
	}
}
