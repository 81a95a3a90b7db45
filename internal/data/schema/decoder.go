package schema

import (
	"bytes"
	"maps"
	"slices"

	"weir/internal/base/pool"
	"weir/internal/data/row"
)

// What a Decoder leaves to the JSON path. Both are within every limit that is held against the JSON.
const (
	mostDirectBytes = 4 << 20
	mostDirectDepth = 100 // a Protobuf message in a list or a map is two levels of JSON
)

const unused = -1

// Decoder reads the fields in use straight out of a topic's values. It is not safe for concurrent use.
type Decoder struct {
	encoding *Encoding
	slotOf   map[string]int
	layouts  map[readPlan]*layout
	cursor   cursor

	// A topic's values mostly have one schema, so what the last frame led to is kept.
	frame   []byte
	header  []byte
	written *Schema
	plan    readPlan
	last    *layout
	// confirmed says that the frame has led to that schema since the last Rest.
	confirmed bool
}

// layout says where the fields of one kind of record go.
type layout struct {
	plan       readPlan
	names      []string
	slots      []int
	fixedBytes int // bounds the JSON of the names, and of a number for each
	decoded    bool

	avro  []avroStep
	proto *protoLayout
}

// NewDecoder returns a decoder that puts fields[i] into slot i.
func (e *Encoding) NewDecoder(fields []string) *Decoder {
	d := &Decoder{encoding: e, slotOf: map[string]int{}, layouts: map[readPlan]*layout{}}
	for slot, name := range fields {
		d.slotOf[name] = slot
	}
	return d
}

// Decode fills into with the values that the JSON of AppendJSON has. They point into the message and into the decoder,
// until its next call. It reports false for a fault, for JSON, and for a value that may be very large or deep.
// The caller then takes the way through AppendJSON, which words the fault. What is known may change only at a Rest.
func (d *Decoder) Decode(m Message, known Known, into []row.Value) (ok bool) {
	if !d.open(m, known) {
		return false
	}
	clear(into)
	c := &d.cursor
	c.begin(m.Data[len(d.frame):], mostDirectDepth)
	c.out = output{json: c.out.json[:0], room: mostDirectBytes}
	if !d.plan.decode(d, into) || c.out.isFull() {
		return false
	}
	d.last.decoded = true
	return true
}

// open finds a value's frame and plan.
func (d *Decoder) open(m Message, known Known) bool {
	sameHeader := (m.Header == nil) == (d.header == nil) && bytes.Equal(m.Header, d.header)
	sameFrame := d.plan != nil && sameHeader && bytes.HasPrefix(m.Data, d.frame)
	if sameFrame && d.confirmed {
		return true
	}
	var written *Schema
	if id, needed := d.encoding.NeededID(m); needed {
		written = known[id].Schema
		if written == nil {
			return false
		}
	}
	if !sameFrame || written != d.written {
		plan, payload, err := d.encoding.open(m, known)
		if err != nil {
			return false
		}
		d.frame = append(d.frame[:0], m.Data[:len(m.Data)-len(payload)]...)
		d.header = bytes.Clone(m.Header)
		d.written = written
		d.plan = plan
	}
	d.confirmed = true
	return true
}

// use returns the layout of the record that is about to be read.
func (d *Decoder) use(plan readPlan) *layout {
	if d.last == nil || d.last.plan != plan {
		d.last = d.layoutOf(plan)
	}
	d.cursor.out.spared += d.last.fixedBytes
	return d.last
}

func (d *Decoder) layoutOf(plan readPlan) *layout {
	if d.layouts[plan] != nil {
		return d.layouts[plan]
	}
	l := &layout{plan: plan, names: plan.names(), fixedBytes: len("{}")}
	for i, name := range l.names {
		slot, used := d.slotOf[name]
		if !used {
			slot = unused
		}
		l.slots = append(l.slots, slot)
		l.fixedBytes += len(leadOf(name, i)) + mostScalarBytes
	}
	plan.arrange(l)
	d.layouts[plan] = l
	return l
}

// Names returns the top-level names that decoded records have had, in order.
func (d *Decoder) Names() []string {
	seen := map[string]bool{}
	for _, l := range d.layouts {
		if l.decoded {
			for _, name := range l.names {
				seen[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// Rest ends the use of the last record's values, so that a decoder which waits keeps no room for a large one.
func (d *Decoder) Rest() {
	d.confirmed = false
	d.cursor.rest()
	d.cursor.out = output{json: pool.Keep(d.cursor.out.json)}
}
