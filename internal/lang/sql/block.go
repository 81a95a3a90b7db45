package sql

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
)

// stage is a place in the order in which a stream's keys apply.
type stage uint8

const (
	atFrom stage = iota
	atUnnest
	atJoin
	atWhere
	atGroup
	atRowByRow
	atTop
)

// block is a stream in the making. It takes on nodes for as long as their keys come in order.
// Its select begins empty, and gains a column whenever a reader asks for one.
type block struct {
	*Stream
	stage stage
	// inputs are those in From, unless that names an input of the query. right is the one in Join.With.
	inputs []*block
	right  *block
	// resolve turns a field or a reference into an expression over the rows that the next key sees.
	resolve func(leaf *expr.Node) *expr.Node

	exported map[string]string // the names of columns, by the spelling of their values
	// passed has the columns that are just a field of the input's records, under its own name.
	passed map[string]bool
	// keepsRest says that all of those fields must go on.
	keepsRest bool
	// isNeeded says that it must be a stream even if it changes nothing.
	isNeeded bool
}

func newBlock(offset int, resolve func(*expr.Node) *expr.Node, inputs ...*block) *block {
	return &block{
		Stream: &Stream{Offset: offset}, inputs: inputs, resolve: resolve,
		exported: map[string]string{}, passed: map[string]bool{},
	}
}

// reader begins a block that reads b.
func (p *planner) reader(b *block) *block {
	return newBlock(b.Offset, func(leaf *expr.Node) *expr.Node { return p.export(b, leaf) }, b)
}

// translate applies a block's resolve, as that is now, to all of an expression.
func (p *planner) translate(resolve func(*expr.Node) *expr.Node, root *expr.Node) *expr.Node {
	return p.spend(root.Rewrite(func(e *expr.Node) *expr.Node {
		if e.Kind == expr.Field {
			return resolve(e)
		}
		return nil
	}))
}

func (p *planner) translateAll(b *block, roots []*expr.Node) (translated []*expr.Node) {
	for _, root := range roots {
		translated = append(translated, p.translate(b.resolve, root))
	}
	return translated
}

// define lets a block resolve the references of a node that it has taken on.
// own gets the block's resolve from before that.
func (p *planner) define(b *block, n *node, own func(d *definition, before func(*expr.Node) *expr.Node) *expr.Node) {
	before := b.resolve
	b.resolve = func(leaf *expr.Node) *expr.Node {
		if d := p.own(n, leaf); d != nil {
			return own(d, before)
		}
		return before(leaf)
	}
}

// export returns the field by which a block's readers get a value.
func (p *planner) export(b *block, value *expr.Node) *expr.Node {
	spelling := value.String()
	if _, has := b.exported[spelling]; !has {
		b.exported[spelling] = p.columnName(value)
		p.addColumn(b, b.exported[spelling], value)
	}
	return field(b.exported[spelling], value.Offset)
}

func (p *planner) addColumn(b *block, name string, value *expr.Node) {
	translated := p.translate(b.resolve, value)
	b.Select = append(b.Select, Column{Name: name, Expr: translated})
	b.passed[name] = value.Kind == expr.Field && value.Name == name && p.definitionOf(value) == nil
}

// takenNames have a meaning of their own in some streams.
var takenNames = []string{"window_start", "window_end", "_revision", "_kind", clause.AsOfColumn, expr.ChangeFact}

// columnName depends on the value alone, so that an edit of one column renames no other.
func (p *planner) columnName(value *expr.Node) string {
	isTaken := slices.Contains(takenNames, value.Name) || slices.Contains(p.rightKeys, value.Name)
	if value.Kind == expr.Field && !expr.IsFact(value.Name) && !isTaken {
		return value.Name
	}
	return fmt.Sprintf("%s_%012x", p.hintFor(value), xxh3.HashString(value.String())>>16)
}

// keepRest goes down to the input whose fields a * stands for.
func (b *block) keepRest() {
	if b.keepsRest {
		return
	}
	b.keepsRest = true
	for _, in := range b.inputs {
		in.keepRest()
	}
}
