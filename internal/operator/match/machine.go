package match

import (
	"encoding/binary"
	"slices"

	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
)

// thread waits at a place for the next row.
type thread struct {
	place     int32
	registers []byte
	// from is the thread of the row before that led here, by its place in that row's list.
	from int
}

// ending says that a match can end on a row.
type ending struct {
	from    int   // as in a thread
	failure error // of a condition, with which the match is dead
}

// machine moves threads on by one row.
type machine struct {
	*program
	references []*reference
	// open has a bit for each variable whose condition has a reference. The others depend on the row alone.
	open uint64

	// These are of the row at hand.
	holds      uint64 // a bit for each of those others that it can be
	row        *row.Row
	conditions expr.Funcs // by variable
	terms      expr.Funcs // by reference
	evaluated  []*term    // those of them that have been needed
	termsRoom  []term
	arena      []byte // the new threads' registers

	// A thread is listed once, in its most preferred position.
	round    int
	listedIn []int // by place, where there are no references
	listed   map[threadKey]bool
}

type threadKey struct {
	place     int32
	registers string
}

func newMachine(spec *clause.Match) *machine {
	m := &machine{program: compile(spec.Pattern), listed: map[threadKey]bool{}}
	m.listedIn = make([]int, len(m.variable))
	for _, n := range expr.Parts(spec.Conditions(), isReference) {
		m.references = append(m.references, &reference{Node: n, variable: variableOf(n, m.program)})
		if n.Kind == expr.Navigation {
			m.references[len(m.references)-1].places = n.Places()
		}
	}
	m.evaluated = make([]*term, len(m.references))
	m.termsRoom = make([]term, len(m.references))
	for variable, name := range m.variables {
		if len(expr.Parts([]*expr.Node{spec.Define[name]}, isReference)) > 0 {
			m.open |= 1 << variable
		}
	}
	return m
}

// bind puts a register in the place of a reference.
func (m *machine) bind(n *expr.Node) *expr.Node {
	if !isReference(n) {
		return nil
	}
	i := slices.IndexFunc(m.references, func(r *reference) bool { return r.String() == n.String() })
	return expr.Bind(n.String(), m.references[i].result)
}

// test evaluates the conditions that depend on a row alone. Its error is the row's own.
func (m *machine) test(r *row.Row, compiled *rowReader) (holds uint64, err error) {
	for variable, condition := range compiled.conditions {
		if m.open>>variable&1 != 0 {
			continue
		}
		passes, err := condition.Passes(r)
		if err != nil {
			return 0, err
		}
		if passes {
			holds |= 1 << variable
		}
	}
	return holds, nil
}

// begin makes a row the one at hand. It needs the row itself only if there are references.
func (m *machine) begin(holds uint64, r *row.Row, compiled *rowReader) {
	m.holds = holds
	m.row = r
	m.arena = m.arena[:0]
	clear(m.evaluated)
	if compiled != nil {
		m.conditions, m.terms = compiled.conditions, compiled.terms
	}
}

// firstThreads appends those of an attempt that has had no row.
func (m *machine) firstThreads(threads []thread) []thread {
	for _, place := range m.first {
		threads = append(threads, thread{place: place})
	}
	return threads
}

// advance appends what becomes of some threads with the row at hand. The new ones are valid until the next row.
// If the match can end there, they are those that are preferred to ending. It stops once there are too many.
func (m *machine) advance(next, threads []thread) (_ []thread, end *ending) {
	m.round++
	if len(m.listed) > 0 {
		m.listed = map[threadKey]bool{}
	}
	for from, t := range threads {
		registers, passes, err := m.try(t)
		if err != nil {
			return next, &ending{from: from, failure: err}
		}
		if !passes {
			continue
		}
		for _, place := range m.follow[t.place] {
			if place == accept {
				return next, &ending{from: from}
			}
			if m.list(place, registers) {
				next = append(next, thread{place: place, registers: registers, from: from})
			}
		}
		if len(next) > maxThreads || len(m.arena) > maxOpenBytes {
			break
		}
	}
	return next, nil
}

// list reports whether a thread is new in this round.
func (m *machine) list(place int32, registers []byte) (isNew bool) {
	if len(m.references) == 0 {
		isNew = m.listedIn[place] != m.round
		m.listedIn[place] = m.round
		return isNew
	}
	key := threadKey{place: place, registers: row.View(registers)}
	isNew = !m.listed[key]
	m.listed[key] = true
	return isNew
}

// try reports whether a thread can take the row at hand, and returns its registers with that row.
func (m *machine) try(t thread) (registers []byte, passes bool, err error) {
	variable := m.variable[t.place]
	isOpen := m.open>>variable&1 != 0
	if passes = isOpen || m.holds>>variable&1 != 0; !passes || len(m.references) == 0 {
		return nil, passes, nil
	}
	stored := wire.NewReader(t.registers)
	for i, r := range m.references {
		r.read(&stored)
		if r.variable == variable || r.variable == anyVariable {
			r.take(m.term(i))
		}
	}
	if isOpen {
		if passes, err = m.conditions[variable].Holds(m.row); !passes {
			return nil, false, err
		}
	}
	start := len(m.arena)
	for _, r := range m.references {
		m.arena = r.append(m.arena)
	}
	return m.arena[start:], true, nil
}

func (m *machine) term(i int) term {
	if m.evaluated[i] == nil {
		t := &m.termsRoom[i]
		t.value, t.failure = m.terms[i](m.row)
		m.evaluated[i] = t
	}
	return *m.evaluated[i]
}

// rest lets go of the row at hand, whose values point into pages.
func (m *machine) rest() {
	m.row, m.conditions, m.terms = nil, nil, nil
	clear(m.termsRoom)
	for _, r := range m.references {
		clear(r.terms[:cap(r.terms)])
	}
}

func appendThreads(dst []byte, threads []thread) []byte {
	for _, t := range threads {
		dst = wire.AppendBytes(binary.AppendUvarint(dst, uint64(t.place)), t.registers)
	}
	return dst
}

// readThreads reports false for bytes that appendThreads did not make with this program.
func (m *machine) readThreads(threads []thread, stored []byte) (_ []thread, sound bool) {
	r := wire.NewReader(stored)
	for r.More() {
		place := r.Uint()
		if place >= uint64(len(m.variable)) {
			return threads, false
		}
		threads = append(threads, thread{place: int32(place), registers: r.Bytes()})
	}
	return threads, r.Err() == nil
}
