package view

import (
	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/operator"
	"weir/internal/operator/project"
)

// publisher takes rows that are revisions, and so have no outcomes of their own.
type publisher struct {
	operator.Outcomes
	step      *newestStep
	selection *project.Selection
	outlet    *operator.Outlet
	keyPart   expr.Func // see keyFormOf
	keyed     row.Row
	object    []byte
}

func (p *publisher) Push(r *row.Row) error {
	selected, err := p.selection.Apply(r)
	if selected != nil {
		err = p.write(selected, keyFormOf(p.keyPart, r))
		p.step.written = err == nil
	}
	return p.DeadResult(err, r)
}

func (p *publisher) write(selected *row.Row, form uint64) (err error) {
	s := p.step
	p.object, err = p.selection.Out.AppendJSON(p.object[:0], selected)
	if err != nil {
		return err
	}
	if p.keyPart != nil && form != s.form {
		if err := s.withdraw(); err != nil {
			return err
		}
	}
	former := s.digest
	takers, _ := p.outlet.Sink.Route(selected) // a view has no when that could fail
	s.digest = p.outlet.Sink.Digest(p.object, takers, selected) | inViewBit
	s.form = form
	if s.isOut && s.digest == former {
		return nil
	}
	p.keyed = *selected
	p.keyed.Key = s.rowKey(form)
	p.keyed.Change = row.Change{Changing: true, Replaces: s.isOut}
	return p.outlet.Emit(&p.keyed)
}

// checker takes the rows that were replaced before they were published. One that fails is dead all the same.
type checker struct {
	operator.Outcomes
	selection *project.Selection
}

func (c *checker) Push(r *row.Row) error {
	_, err := c.selection.Apply(r)
	return c.DeadResult(err, r)
}
