package oracle

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"weir/app"
	"weir/internal/data/row"
)

// identity says which result a message is a copy of. Expected and real messages get theirs
// in the same way, from their bytes.
type identity struct {
	// text is valid until the next call of identify.
	text []byte
	// named is false if the message has no identity but its content, and so cannot be Wrong.
	named bool
	// inScope says that the message is surely in the range, so it is Extra if unexpected.
	inScope bool
	// excused says that lost input could explain the message, so it is no fault if unexpected.
	excused bool
	// spare indexes what the message may draw on if it is unexpected.
	spare int
}

// comparer finds identities and compares values.
type comparer struct {
	*Expected
	CheckOptions

	// Reused from message to message.
	text        []byte
	left, right object
}

// identify takes the caller's word for whether the value is a valid JSON object.
func (c *comparer) identify(m message, valid bool) identity {
	t := c.topics[m.topic]
	if !valid {
		return identity{text: m.value, inScope: !c.options.ranged()}
	}
	c.left = splitObject(c.left, row.View(m.value))
	c.text = c.text[:0]
	if m.topic == lateTopic || m.topic == deadTopic {
		return c.identifyNotice(c.left)
	}
	for _, shape := range t.panes {
		if shape.revised {
			continue
		}
		if id, ok := c.identifyPane(c.left, m.key, shape); ok {
			id.spare = t.spare
			return id
		}
	}
	c.identifyRow(c.left, m.key)
	return identity{text: c.text, inScope: !c.options.ranged(), excused: t.lostRows, spare: t.spare}
}

func (c *comparer) identifyNotice(o object) identity {
	for _, name := range noticeIdentity {
		c.text = appendCanonical(appendLabel(c.text, name), o.get(name))
	}
	s := c.streams[jsonValue(o.get("stream")).String()]
	id := identity{text: c.text, named: true, inScope: !c.options.ranged(), excused: c.mayBeOfLostInput(o)}
	if s != nil && (o.get("offset") == "null" || s.spec.Flow().Changes || s.metUnknown || s.boundless()) {
		id.spare = s.spareNotices
	}
	return id
}

// identifyPane leaves c.text as it is unless the object has the shape's group columns and bounds.
func (c *comparer) identifyPane(o object, key []byte, shape *paneShape) (identity, bool) {
	start, hasStart := instant(o.get(app.WindowStart))
	end, hasEnd := instant(o.get(app.WindowEnd))
	running := shape.runningColumns != nil
	if !running && (!hasStart || !hasEnd && !shape.byStart) || slices.ContainsFunc(shape.group, func(name string) bool {
		return o.get(name) == ""
	}) {
		return identity{}, false
	}
	for _, name := range shape.group {
		c.text = appendCanonical(appendLabel(c.text, name), o.get(name))
	}
	if shape.byKey {
		c.text = append(appendLabel(c.text, "_key"), key...)
	}
	id := identity{named: true, excused: slices.ContainsFunc(shape.sinks, func(k *sink) bool {
		return start.UnixMilli() < k.wholeFrom
	})}
	if running {
		id.text = c.text
		id.inScope = !c.options.ranged()
		return id, true
	}
	c.text = start.AppendFormat(appendLabel(c.text, app.WindowStart), time.RFC3339Nano)
	if !shape.byStart {
		c.text = end.AppendFormat(appendLabel(c.text, app.WindowEnd), time.RFC3339Nano)
	}
	id.text = c.text
	id.inScope = c.options.inRange(end.UnixMilli())
	return id, true
}

func (c *comparer) identifyRow(o object, key []byte) {
	for _, m := range o.sorted() {
		c.text = appendLabel(c.text, m.name)
		if c.Tolerance > 0 && isNumber(m.raw) {
			// Numbers that are merely close share no spelling, so they are compared afterwards.
			c.text = append(c.text, '~')
		} else {
			c.text = appendCanonical(c.text, m.raw)
		}
	}
	if key != nil && !c.IgnoreKeys {
		c.text = append(appendLabel(c.text, "_key"), key...)
	}
}

func appendLabel(dst []byte, name string) []byte {
	if len(dst) > 0 {
		dst = append(dst, ' ')
	}
	return append(append(dst, name...), '=')
}

func appendCanonical(dst []byte, raw string) []byte {
	return jsonValue(raw).Canonical().AppendJSON(dst)
}

func instant(raw string) (time.Time, bool) {
	// An output schema may hold a bound as a date, or with no zone.
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
		if t, err := time.Parse(layout, strings.Trim(raw, `"`)); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}

// integer returns -1 for what is no integer.
func integer(raw string) int64 {
	n, err := strconv.ParseInt(raw, 10, 64)
	if err != nil {
		return -1
	}
	return n
}

func isNumber(raw string) bool { return raw[0] == '-' || raw[0] >= '0' && raw[0] <= '9' }

// agree reports whether two valid messages of one identity say the same.
func (c *comparer) agree(expected, got message) bool {
	if !c.IgnoreKeys && ((expected.key == nil) != (got.key == nil) || string(expected.key) != string(got.key)) {
		return false
	}
	if !got.hasEnvelopeOf(expected) {
		return false
	}
	c.left, c.right = splitObject(c.left, row.View(expected.value)), splitObject(c.right, row.View(got.value))
	return slices.EqualFunc(c.left, c.right, c.sameMember) ||
		slices.EqualFunc(c.left.sorted(), c.right.sorted(), c.sameMember)
}

// fits is agree for an expected message that may be partial. That lacks its key and envelope, and some columns.
func (c *comparer) fits(expected message, partial bool, got message) bool {
	if !partial {
		return c.agree(expected, got)
	}
	c.left, c.right = splitObject(c.left, row.View(expected.value)), splitObject(c.right, row.View(got.value))
	return !slices.ContainsFunc(c.left, func(m member) bool {
		raw := c.right.get(m.name)
		return raw == "" || !c.sameMember(m, member{name: m.name, raw: raw})
	})
}

func (c *comparer) sameMember(a, b member) bool {
	if a.name != b.name || a.raw == b.raw {
		return a.name == b.name
	}
	if c.Tolerance > 0 {
		if x, y := toFloat(a.raw), toFloat(b.raw); math.Abs(x-y) <= c.Tolerance*max(math.Abs(x), math.Abs(y)) {
			return true
		}
	}
	if a.name == app.WindowStart || a.name == app.WindowEnd {
		x, xOK := instant(a.raw)
		if y, yOK := instant(b.raw); xOK && yOK {
			return x.Equal(y)
		}
	}
	return row.Order(jsonValue(a.raw), jsonValue(b.raw)) == 0
}

// toFloat returns NaN, which is close to nothing, for what is no number or is beyond a float.
func toFloat(raw string) float64 {
	if isNumber(raw) {
		if f, err := strconv.ParseFloat(raw, 64); err == nil {
			return f
		}
	}
	return math.NaN()
}

// weight adds up the sizes of a valid message's numbers. Messages that agree have weights within
// the tolerance of each other, which narrows the search among many of one identity.
func (c *comparer) weight(m message) float64 {
	var sum float64
	c.left = splitObject(c.left, row.View(m.value))
	for _, member := range c.left.sorted() {
		if f := toFloat(member.raw); !math.IsNaN(f) {
			sum += math.Abs(f)
		}
	}
	return sum
}
