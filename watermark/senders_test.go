package watermark

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestSendersSurviveStorage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		stored := Senders{}
		stored.Expect("s", 1+random.IntN(40))
		for task := range stored["s"] {
			stored["s"][task] = []int64{None, End, -1, 1000, int64(task), random.Int64()}[random.IntN(6)]
		}
		text, err := json.Marshal(stored)
		var read Senders
		if err != nil || json.Unmarshal(text, &read) != nil || !reflect.DeepEqual(read, stored) {
			t.Fatalf("%v came back as %v: %v", stored, read, err)
		}
	}
}

func TestTheEqualMarksOfEachInstanceTakeNoRoom(t *testing.T) {
	var marks []Mark
	for task := range 1024 {
		marks = append(marks, Mark{Task: task, At: 1_800_000_000_000 + int64(task%3)*70})
	}
	if packed := AppendMarks(nil, marks); len(packed) > 32 {
		t.Errorf("the marks of three instances take %d bytes", len(packed))
	}
}

func TestUnexpectedMarksAreRefused(t *testing.T) {
	for name, packed := range map[string][]byte{
		"none":           nil,
		"a task too far": AppendMarks(nil, []Mark{{Task: 2}}),
		"a negative one": AppendMarks(nil, []Mark{{Task: -1}}),
		"too many":       AppendMarks(nil, []Mark{{}, {}, {}}),
		"cut short":      AppendMarks(nil, []Mark{{Task: 1}})[:2],
	} {
		if (Senders{"s": {None, None}}).Hear("s", packed) {
			t.Errorf("%s: it was heard", name)
		}
	}
	for _, text := range []string{`{"s":{"tasks":0}}`, `{"s":{"tasks":2000000000,"marks":"AQAA"}}`, `{"s":[1]}`} {
		if json.Unmarshal([]byte(text), &Senders{}) == nil {
			t.Errorf("%s was read", text)
		}
	}
}
