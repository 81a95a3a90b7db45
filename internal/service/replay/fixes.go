package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"weir/internal/data/jsonlines"
	"weir/internal/data/row"
)

// maxFixBytes bounds a file of fixes, which is held in memory.
const maxFixBytes = 256 << 20

const fixForm = "copy the record from the dead or late topic, keep its topic, partition and offset, " +
	"and edit its row or raw"

// Fixes is the operator's corrected copies of late and dead records.
type Fixes struct{ list []*fix }

type fix struct {
	notice
	number int // in the file, from 1
	hash   uint64
	bare   bool // it is only a row
}

// ReadFixes reads JSON lines.
func ReadFixes(file io.Reader) (*Fixes, error) {
	fixes := &Fixes{}
	size := 0
	err := jsonlines.Read(file, func(line []byte) error {
		f := &fix{number: len(fixes.list) + 1}
		fixes.list = append(fixes.list, f)
		size += len(line)
		if size > maxFixBytes {
			return fmt.Errorf("it has more than %d MiB; replay it in parts", maxFixBytes>>20)
		}
		if err := f.read(line); err != nil {
			return fmt.Errorf("record %d %w", f.number, err)
		}
		if f.bare != fixes.list[0].bare {
			return fmt.Errorf("of records 1 and %d, only one says which record it fixes; %s", f.number, fixForm)
		}
		return nil
	})
	if err == nil && len(fixes.list) == 0 {
		err = fmt.Errorf("it has no records; %s", fixForm)
	}
	return fixes, err
}

func (f *fix) read(line []byte) error {
	var members map[string]json.RawMessage
	err := json.Unmarshal(line, &members)
	f.bare = members["row"] == nil && members["raw"] == nil && members["raw_base64"] == nil
	if err == nil && f.bare {
		f.Row = bytes.Clone(line)
	} else if err == nil {
		err = json.Unmarshal(line, &f.notice)
	}
	if err != nil {
		return fmt.Errorf("cannot be read (%w); %s", err, fixForm)
	}
	object, value := f.body()
	switch {
	case f.isResult():
	case !f.bare && !f.hasOrigin():
		return fmt.Errorf("does not say which record it fixes; %s", fixForm)
	case f.Truncated || f.Partial:
		return fmt.Errorf("is marked as cut short; give its whole row or raw, and remove %q and %q",
			"truncated", "partial")
	case object == "" && value == nil:
		return fmt.Errorf("has no row that is an object, and no raw; %s", fixForm)
	case len(object)+len(value) > row.MaxInputBytes:
		return fmt.Errorf("has more than the %d bytes that an input value may", row.MaxInputBytes)
	}
	f.hash = xxh3.HashString(object+string(value)) | 1 // 0 stands for no fix
	return nil
}

// isResult reports whether it is a dead pane, as a copy of a whole topic may hold.
func (f *fix) isResult() bool { return f.Stream != "" && f.Reason != "" && f.Topic == "" }

func (f *fix) fits(n *notice) bool { return f.name() == "" || f.name() == n.name() }

// match gives each fix one of the waiting notices of its record, unless an earlier replay has settled it.
func (p *Plan) match(fixes []*fix, waiting map[origin][]*notice) error {
	open := slices.DeleteFunc(fixes, func(f *fix) bool {
		earlier := p.fixed[f.origin()]
		i := slices.Index(earlier, f.hash)
		if i >= 0 {
			earlier[i] = 0
			p.Done++
		}
		return i >= 0
	})
	// The elements of one array have one origin, and are told apart by their details.
	for _, sameDetail := range []bool{true, false} {
		open = slices.DeleteFunc(open, func(f *fix) bool {
			notices := waiting[f.origin()]
			i := slices.IndexFunc(notices, func(n *notice) bool {
				return f.fits(n) && p.fixes[n.id] == nil && (!sameDetail || n.Detail == f.Detail)
			})
			if i >= 0 {
				p.fixes[notices[i].id] = f
			}
			return i >= 0
		})
	}
	for _, f := range open {
		if len(p.fixed[f.origin()]) == 0 {
			return fmt.Errorf("record %d of the input is about %s, and %s has no late or dead record of that, "+
				"or an earlier line has it too; %s", f.number, f.origin(), cmp.Or(f.name(), p.Name), fixForm)
		}
		p.Done++
	}
	return nil
}

func (o origin) String() string {
	return fmt.Sprintf("%s partition %d offset %d", o.topic, o.partition, o.offset)
}
