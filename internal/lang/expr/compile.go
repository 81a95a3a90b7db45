package expr

import (
	"fmt"

	"weir/internal/data/row"
)

// Func evaluates an expression on a row. It may hold scratch space, so each goroutine compiles its own.
type Func func(*row.Row) (row.Value, error)

// Resolver returns the slot of Row.Values that holds a node's value, if one does.
// It is asked about every node that uses no lambda's parameter, outermost first.
// A field or aggregate with no slot is null.
type Resolver func(*Node) (slot int, ok bool)

// Compile turns a parsed expression into a closure.
func Compile(n *Node, resolve Resolver) Func { return Compiler{}.Compile(n, resolve) }

// CompileWith is Compile for values that are not in slots.
// resolve returns nil for a node that it leaves to be compiled.
func CompileWith(n *Node, resolve func(*Node) Func) Func { return Compiler{}.CompileWith(n, resolve) }

// Compiler compiles expressions that report what they notice as they run.
type Compiler struct {
	// OrderedAsText, if set, hears that the comparison at a node ordered two texts that both hold numbers,
	// where '10' is less than '9'. Each compiled node calls it at most once, and it may keep the values.
	OrderedAsText func(at *Node, a, b row.Value)
	// Effort, if set, is raised by the calls whose work is not bounded by the size of their row.
	// Its unit is a byte read.
	Effort *int

	run        *lambdaRun   // nil outside a lambda
	parameters []*row.Value // of the lambdas around, from the nearest
}

// Compile is the function of that name, with c listening.
func (c Compiler) Compile(n *Node, resolve Resolver) Func {
	return c.CompileWith(n, func(n *Node) Func {
		if slot, ok := resolve(n); ok {
			return func(r *row.Row) (row.Value, error) { return r.Values[slot], nil }
		}
		return nil
	})
}

// CompileWith is the function of that name, with c listening.
func (c Compiler) CompileWith(n *Node, resolve func(*Node) Func) Func {
	if c.run != nil {
		return c.compileInLambda(n, resolve)
	}
	if f := resolve(n); f != nil {
		return f
	}
	return c.compilePart(n, resolve)
}

func (c Compiler) compilePart(n *Node, resolve func(*Node) Func) Func {
	switch n.Kind {
	case Parameter:
		element := c.parameters[n.outward]
		return func(*row.Row) (row.Value, error) { return *element, nil }
	case Literal:
		return literal(n.Value)
	case Bound:
		return n.bound
	case Fact:
		fact := facts[n.Name]
		return func(r *row.Row) (row.Value, error) { return fact(r), nil }
	case Member:
		member := unary(func(v row.Value) (row.Value, error) { return v.Member(n.Name), nil })
		return member([]Func{c.CompileWith(n.Args[0], resolve)})
	case Call:
		if hasLambda(n) {
			return c.compileLambdaCall(n, resolve)
		}
		args := make([]Func, len(n.Args))
		for i, arg := range n.Args {
			args[i] = c.CompileWith(arg, resolve)
		}
		if n.user != nil {
			return callUser(c.siteOf(n), args)
		}
		if n.times != nil {
			return toTimeIn(n.times)(args)
		}
		return lookup(n.Name).buildAt(c.siteOf(n), args)
	default:
		return literal(row.Null)
	}
}

// Holds evaluates a condition. Null is not true, and anything else but a bool fails.
func (f Func) Holds(r *row.Row) (bool, error) {
	v, err := f.truth(r)
	return err == nil && v.IsTrue(), err
}

func (f Func) truth(r *row.Row) (row.Value, error) {
	v, err := f(r)
	if err == nil && v.Kind() > row.KindBool {
		return row.Null, fmt.Errorf("%s is not true or false", v.Quote())
	}
	return v, err
}

func literal(v row.Value) Func {
	return func(*row.Row) (row.Value, error) { return v, nil }
}

// ChangeFact parses as a field. The loader makes it a fact where rows are of change events.
const ChangeFact = "_change"

// IsFact reports whether a bare name is always a fact.
func IsFact(name string) bool { return facts[name] != nil && name != ChangeFact }

var facts = map[string]func(*row.Row) row.Value{
	"_time": func(r *row.Row) row.Value { return row.Time(r.Time) },
	"_key": func(r *row.Row) row.Value {
		if r.Decoded != nil && r.Decoded.HasKey {
			return r.Decoded.Key
		}
		return textOrNull(r.Key)
	},
	ChangeFact: func(r *row.Row) row.Value {
		if r.Decoded == nil {
			return row.Null
		}
		return r.Decoded.Change
	},
	"_timestamp": recordFact(func(r *row.Row) row.Value {
		if r.Record.Timestamp < 0 {
			return row.Null
		}
		return row.Time(r.Record.Timestamp)
	}),
	"_topic":     recordFact(func(r *row.Row) row.Value { return row.Text(r.Topic) }),
	"_partition": recordFact(func(r *row.Row) row.Value { return row.Int(int64(r.Partition)) }),
	"_offset":    recordFact(func(r *row.Row) row.Value { return row.Int(r.Record.Offset) }),
}

func recordFact(fact func(*row.Row) row.Value) func(*row.Row) row.Value {
	return func(r *row.Row) row.Value {
		if r.Record == nil {
			return row.Null
		}
		return fact(r)
	}
}

func textOrNull(b []byte) row.Value {
	if b == nil {
		return row.Null
	}
	return row.Text(row.View(b))
}

func header(args []Func) Func {
	return func(r *row.Row) (row.Value, error) {
		name, err := args[0](r)
		found := row.Null
		if r.Record != nil && !name.IsNull() {
			for _, h := range r.Record.Headers {
				if h.Name == name.String() {
					found = textOrNull(h.Value)
				}
			}
		}
		return found, err
	}
}

// builder makes a function's closure from its compiled arguments.
type builder func(args []Func) Func

// siteBuilder is a builder that needs to know where its call stands.
type siteBuilder func(at *site, args []Func) Func

// unary, binary and strict build functions that are null when any argument is.

func unary(apply func(row.Value) (row.Value, error)) builder {
	return func(args []Func) Func {
		arg := args[0]
		return func(r *row.Row) (row.Value, error) {
			v, err := arg(r)
			if err != nil || v.IsNull() {
				return row.Null, err
			}
			return apply(v)
		}
	}
}

func binary(apply func(a, b row.Value) (row.Value, error)) builder {
	return func(args []Func) Func {
		left, right := args[0], args[1]
		return func(r *row.Row) (row.Value, error) {
			a, err := left(r)
			if err != nil {
				return row.Null, err
			}
			b, err := right(r)
			if err != nil || a.IsNull() || b.IsNull() {
				return row.Null, err
			}
			return apply(a, b)
		}
	}
}

func strict(apply func([]row.Value) (row.Value, error)) builder {
	return func(args []Func) Func {
		values := make([]row.Value, len(args))
		return func(r *row.Row) (row.Value, error) {
			anyNull := false
			for i, arg := range args {
				v, err := arg(r)
				if err != nil {
					return row.Null, err
				}
				values[i] = v
				anyNull = anyNull || v.IsNull()
			}
			if anyNull {
				return row.Null, nil
			}
			return apply(values)
		}
	}
}

// lastUsed remembers the last result of an expensive step, such as compiling a pattern.
type lastUsed[T any] struct {
	key   string
	value T
	err   error
	set   bool
}

func (c *lastUsed[T]) get(key string, load func(string) (T, error)) (T, error) {
	if !c.set || c.key != key {
		c.key = row.Text(key).Clone().String()
		c.set = true
		c.value, c.err = load(c.key)
	}
	return c.value, c.err
}
