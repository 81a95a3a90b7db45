package graph

import (
	"maps"
	"slices"

	"weir/app"
	"weir/internal/lang/expr"
)

// Use is the part of some rows that later steps use. Only that goes through shuffles and into state.
type Use struct {
	All bool
	// Except lists fields that All does not cover.
	Except []string
	// Rejected says that the rows are often set aside, so it pays to keep them whole.
	Rejected bool
	// Identity says that the rows' identities are in use.
	Identity bool
	names    map[string]*expr.Node // such as user.address.city, by spelling
}

// Fields lists the top-level fields in use, sorted.
func (u Use) Fields() []string {
	fields := map[string]bool{}
	for _, name := range u.names {
		fields[name.Root().Name] = true
	}
	return slices.Sorted(maps.Keys(fields))
}

// Spared lists the fields that are not in use, although All others are.
func (u Use) Spared() []string {
	named := u.Fields()
	return slices.DeleteFunc(slices.Clone(u.Except), func(field string) bool { return slices.Contains(named, field) })
}

// Without leaves out some top-level fields.
func (u Use) Without(fields []string) Use {
	if len(fields) > 0 {
		u.names = maps.Clone(u.names)
		maps.DeleteFunc(
			u.names,
			func(_ string, name *expr.Node) bool { return slices.Contains(fields, name.Root().Name) },
		)
	}
	return u
}

func (u *Use) add(other Use) {
	switch {
	case !other.All:
	case !u.All:
		u.Except = other.Except
	default:
		u.Except = slices.DeleteFunc(slices.Clone(u.Except), func(field string) bool {
			return !slices.Contains(other.Except, field)
		})
	}
	u.All = u.All || other.All
	u.Rejected = u.Rejected || other.Rejected
	u.Identity = u.Identity || other.Identity
	for _, name := range other.names {
		u.addNamesIn(name)
	}
}

func (u *Use) addNamesIn(root *expr.Node) {
	root.Walk(func(n *expr.Node) bool {
		if n.Root() == nil {
			return true
		}
		if u.names == nil {
			u.names = map[string]*expr.Node{}
		}
		u.names[n.String()] = n
		return false
	})
}

// With adds the names in some expressions.
func (u Use) With(roots []*expr.Node) Use {
	u.names = maps.Clone(u.names)
	for _, root := range roots {
		u.addNamesIn(root)
	}
	return u
}

// needs returns what the node needs of one side's rows.
func (n *Node) needs(side app.Side) Use {
	use := n.Carries(side)
	use.Identity = use.Identity || n.NeedsIdentity
	for _, read := range n.Reads[side] {
		use.addNamesIn(read)
	}
	return use
}

// Carries returns what of one side's rows must go on through the node.
func (n *Node) Carries(side app.Side) (use Use) {
	use.Rejected = n.RejectsOften
	switch {
	case n.NeedsWhole:
		use.All = true
	case len(n.Columns) > 0:
	case n.Join == nil:
		passed := n.Used.Without(n.Adds)
		passed.Except = slices.Concat(passed.Except, n.Adds, n.Drops)
		use.add(passed)
	default:
		var compared Use
		compared.addNamesIn(n.Condition)
		use.add(compared.onSide(n.Join, side))
		if side == app.Left || !n.Join.LeftOnly() {
			use.add(n.Used.onSide(n.Join, side))
		}
	}
	use.Identity = n.Used.Identity && !n.Identifies && side == app.Left
	return use
}

// onSide takes the use of joined rows.
func (u Use) onSide(join *app.Join, side app.Side) (use Use) {
	use.All = u.All
	use.Rejected = u.Rejected
	if side == app.Left {
		use.Except = u.Except
	}
	for _, name := range u.names {
		switch found, inner, _ := join.Resolve(name); found {
		case side:
			use.addNamesIn(inner)
		case app.Either:
			use.addNamesIn(inner.Root())
		default:
		}
	}
	if side == app.Right && join.KeepsRight { // they stand in for a missing left row
		for _, field := range join.Shared() {
			use.addNamesIn(&expr.Node{Kind: expr.Field, Name: field})
		}
	}
	return use
}
