package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"weir/internal/data/row"
)

// Scope is what an expression may use beside the built-in functions. The zero Scope has nothing more.
type Scope struct {
	// Functions hide built-in ones of the same name, so that a new built-in changes no app.
	Functions map[string]UserFunction
	// Over and Match allow the navigations of those keys.
	Over, Match bool
}

// UserFunction is a function of the app's own code.
type UserFunction interface {
	Usage() string
	Takes(arguments int) bool
	// Digest changes with what the function does.
	Digest() string
	// NewCall returns the function for one goroutine. Its effort is in the unit of Compiler.Effort.
	NewCall() func(args []row.Value) (result row.Value, effort int, err error)
}

// userPrefix keeps the names of user functions apart from all others in a Node.
const userPrefix = "code "

func (l *lowering) userCall(name string, s *callSyntax, offset int) *Node {
	f := l.Functions[name]
	if s.Star || s.Distinct || s.Filter != nil || s.Type != nil || !f.Takes(len(s.Args)) {
		return l.fail(offset, name+" cannot take these arguments", "write "+f.Usage())
	}
	n := &Node{Kind: Call, Name: userPrefix + name, user: f, Offset: offset}
	for _, item := range s.Args {
		if item.Parameter != nil {
			return l.fail(item.Pos.Offset, name+" takes no lambda", "write "+f.Usage())
		}
		n.Args = append(n.Args, l.or(item.Value))
	}
	return n
}

// callUser gives null arguments to the function too, as None.
func callUser(at *site, args []Func) Func {
	call := at.node.user.NewCall()
	values := make([]row.Value, len(args))
	return func(r *row.Row) (row.Value, error) {
		if err := Funcs(args).Evaluate(r, values); err != nil {
			return row.Null, err
		}
		v, effort, err := call(values)
		at.spendBytes(effort)
		return v, err
	}
}

// SpellCode names the user functions that some expressions call, each with its digest. It is empty if they call none.
func SpellCode(roots ...*Node) string {
	called := map[string]UserFunction{}
	for _, root := range roots {
		root.Walk(func(n *Node) bool {
			if n.user != nil {
				called[strings.TrimPrefix(n.Name, userPrefix)] = n.user
			}
			return true
		})
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(called)) {
		parts = append(parts, fmt.Sprint(name, " #", called[name].Digest()))
	}
	return strings.Join(parts, ", ")
}

// Bind returns a node whose value is what f gives. name tells it from others in a spelling.
func Bind(name string, f Func) *Node { return &Node{Kind: Bound, Name: "bound " + name, bound: f} }

// BindValue is Bind for a value that its owner sets before each evaluation.
func BindValue(name string, v *row.Value) *Node {
	return Bind(name, func(*row.Row) (row.Value, error) { return *v, nil })
}

// IfElse returns `case when condition then a else b end`.
func IfElse(condition, a, b *Node) *Node { return call("case", condition, a, b) }
