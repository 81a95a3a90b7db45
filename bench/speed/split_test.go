package speed

import (
	"os"
	"testing"

	"github.com/google/pprof/profile"
)

// A function that moves would otherwise count for another part, unnoticed.
func TestEveryPartHasAShareOfTheBuildsProfile(t *testing.T) {
	data, err := os.ReadFile("../../cmd/weir/default.pgo")
	if err != nil {
		t.Fatal(err)
	}
	samples, err := profile.ParseData(data)
	if err != nil {
		t.Fatal(err)
	}
	for _, share := range split(samples) {
		if share.Percent == 0 {
			t.Errorf("no sample counts for %s; correct its functions in parts", share.Part)
		}
	}
}
