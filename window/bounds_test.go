package window

import (
	"slices"
	"testing"
	"time"

	"weir/app"
)

func TestWindowsAroundATime(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	const ms, day = time.Millisecond, 24 * time.Hour
	march := func(d int) int64 { return time.Date(2026, 3, d, 0, 0, 0, 0, berlin).UnixMilli() }
	for _, c := range []struct {
		window app.Window
		at     int64
		want   []Bounds
	}{
		{app.Window{Kind: app.Tumbling, Size: 10 * ms, Every: 10 * ms}, 10, []Bounds{{-10, 0}, {0, 10}, {10, 20}}},
		{app.Window{Kind: app.Hopping, Size: 10 * ms, Every: 4 * ms}, 13, []Bounds{{-4, 6}, {0, 10}, {4, 14}}},
		{app.Window{Kind: app.Cumulate, Size: 10 * ms, Every: 5 * ms}, 12, []Bounds{{0, 5}, {0, 10}, {10, 15}}},
		{app.Window{Kind: app.Tumbling, Size: day, Every: day, Zone: berlin}, march(30), []Bounds{{march(28), march(29)}, {march(29), march(30)}, {march(30), march(31)}}},
	} {
		if got := Around(&c.window, c.at, 2, 1); !slices.Equal(got, c.want) {
			t.Errorf("%s at %d: got %v, want %v", &c.window, c.at, got, c.want)
		}
	}
}
