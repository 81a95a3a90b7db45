// Package sql turns a query into a chain of streams with the usual keys. It has no operator of its own.
//
// A query is parsed (grammar.go), bound to a tree of relational nodes (query.go and the files beside it),
// rearranged (push.go), and lowered to streams (lower.go, finish.go).
package sql

import (
	"regexp"
	"strings"
	"time"

	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
)

// Limits of a query.
const (
	MaxLength  = 64 << 10
	maxDepth   = 100 // of parentheses
	maxStreams = 100
	// maxParts bounds an expression, once the columns of subqueries are written out in it.
	maxParts = 10_000
	// maxWork bounds the parts that the planner looks at in all.
	maxWork = 5_000_000
	maxRank = 100_000
)

// Input is a source, table or stream, as a query sees it.
type Input struct {
	// Columns is nil if only the records can say which fields there are. Known then has some that they must have.
	Columns, Known []string
	Times          map[string]Time
	// Key is that of a table, and nil for anything else.
	Key []*expr.Node

	Changing bool
	Revised  bool // its rows are revised panes, which a window can roll up
	Timeless bool // its rows have no _time
}

// Time says that a column is its row's event time plus an offset.
type Time struct {
	Offset int64 // in milliseconds
	// OfPane says that it is a bound of a closed window, so no row with that value can be late.
	OfPane bool
}

// Options is what a query needs of its app.
type Options struct {
	Name  string // of the stream
	Scope expr.Scope
	// Input is asked only for the names that Query.Inputs gives.
	Input func(name string) Input
	// Corrects says that the stream has `late: correct`, so its windows are revised.
	Corrects bool
	// Keyed says that the stream's `to` names a key.
	Keyed bool
	// Shown says that a person is shown the result, so it may be sorted and cut short.
	Shown bool
}

// Plan is what a query becomes.
type Plan struct {
	// Streams has each after those that it reads. The last has the query's own name.
	Streams []*Stream
	Times   map[string]Time // of the result
	// Unsure lists the bare names that any of several inputs could have.
	Unsure []Unsure

	// These are for a result that is shown. It is sorted by columns that are not.
	SortBy []Order
	Limit  int // 0 for none
	// OfNoRows is the row of an aggregate with no GROUP BY whose input is empty, as constants; or nil.
	OfNoRows []*expr.Node
}

// Unsure is a name that is taken from whichever input has it.
type Unsure struct {
	Name   string
	Offset int
	Inputs []string
}

// Stream has the keys of a stream in an app file.
type Stream struct {
	Name   string
	Offset int // of the part of the query that it comes from
	From   []string
	Unnest *clause.Unnest
	Join   *Join
	Where  *expr.Node

	Window   *Window
	GroupBy  []Column
	RowByRow *clause.RowByRow
	// Runs says that it is a running aggregate. TakesChanges says that its aggregates are over changing rows.
	Runs, TakesChanges bool

	Select []Column
	Star   *clause.Star
	// Helpers are those in Star.Except that the query itself does not leave out.
	Helpers []string
	Having  *expr.Node
	Top     *Top
}

// Column is a named expression.
type Column struct {
	Name string
	Expr *expr.Node
}

// Join is a stream's join.
type Join struct {
	Offset   int
	With, As string
	Type     string
	Using    []Equality
	On       *expr.Node
	// Before and After are nil unless both sides are events.
	Before, After *Bound
	AsOf          bool
}

// Equality has each of its expressions over the rows of its own side.
type Equality struct{ Left, Right *expr.Node }

// Bound is one end of a join's interval.
type Bound struct {
	Length  time.Duration
	Forever bool
}

// The kinds of window, as an app file calls them.
const (
	tumbling = "tumbling"
	hopping  = "hopping"
	cumulate = "cumulate"
	session  = "session"
)

// Window is a stream's window.
type Window struct {
	Kind                       string
	Size, Every, Offset, Early time.Duration
	Calendar                   clause.Calendar
	// OfPanes says that it only gathers the panes of one time, which are never late.
	OfPanes bool
}

// Top is a stream's top.
type Top struct {
	Limit   int
	Per     []*expr.Node
	OrderBy []Order
	Rank    string
}

// Order is one term of an ordering.
type Order struct {
	Expr                   *expr.Node
	Descending, NullsFirst bool
}

var partSuffix = regexp.MustCompile(`^(-(rows|join|window|group|over|match|top)\d+)?$`)

// IsPartOf reports whether a query's plan could have a stream of that name.
func IsPartOf(stream, query string) bool {
	suffix, found := strings.CutPrefix(stream, query)
	return found && partSuffix.MatchString(suffix)
}

// Plan returns the streams, or the first mistake.
func (q *Query) Plan(o Options) (plan *Plan, mistake *expr.Error) {
	defer func() {
		switch stopped := recover().(type) {
		case nil:
		case *expr.Error: // see fail
			mistake = stopped
		default:
			panic(stopped)
		}
	}()
	p := &planner{
		Options: o, query: q, plan: &Plan{}, definitions: map[string]*definition{},
		overs: map[int]*overClause{}, interned: map[string]*node{}, timeFields: map[string]bool{},
	}
	result := p.statement(q.syntax)
	p.plan.Times = p.timesOf(result)
	if o.Shown {
		p.plan.OfNoRows = p.rowOfNoRows(result)
	}
	result.node = p.rearrange(result.node)
	p.plan.Streams = p.lower(result)
	return p.plan, nil
}

type planner struct {
	Options
	query *Query
	plan  *Plan

	definitions map[string]*definition // by the name of their references
	overs       map[int]*overClause    // by offset
	interned    map[string]*node
	timeFields  map[string]bool // the time columns of all inputs
	work        int

	// givesRest says that the result has a * of unknown fields, so joined rows go on whole. In such a row the name
	// of a right key, where the left side has a null, stands for that key. rightKeys has those names.
	givesRest bool
	rightKeys []string
}

// fail ends the planning, from however deep in the query.
func fail(offset int, message, fix string) {
	panic(&expr.Error{Offset: offset, Message: message, Fix: fix})
}

// spend counts an expression's parts against the limits.
func (p *planner) spend(root *expr.Node) *expr.Node {
	parts := 0
	root.Walk(func(*expr.Node) bool {
		parts++
		if parts > maxParts {
			fail(root.Offset, "the expression is too large once the columns of its subqueries are written out in it",
				"compute some of those in a stream of their own")
		}
		return true
	})
	p.spendWork(parts)
	return root
}

func (p *planner) spendWork(parts int) {
	p.work += parts
	if p.work > maxWork {
		fail(0, "the query is too complex to plan", "split it over several streams")
	}
}
