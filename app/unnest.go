package app

import (
	"gopkg.in/yaml.v3"

	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
	"weir/internal/lang/yamlfile"
)

// unnest returns one whose From is nil if it is bad.
func (l *loader) unnest(body *yaml.Node) *clause.Unnest {
	u := &clause.Unnest{}
	switch body.Kind {
	case yaml.MappingNode:
		found := l.Section(body, "unnest", yamlfile.Keys{
			"from":  func(n *yaml.Node) { u.From = l.expression(n, "unnest.from") },
			"as":    func(n *yaml.Node) { u.As, _ = l.text(n, "as") },
			"index": func(n *yaml.Node) { u.Index, _ = l.text(n, "index") },
			"outer": func(n *yaml.Node) { u.Outer = l.flag(n, "outer") },
		})
		l.require(body, found, "unnest", "{from: items, as: item}", "from", "as")
		if u.As != "" && u.Index == u.As {
			l.Report(found["index"], "the element has that name already", "choose another")
		}
	case yaml.SequenceNode:
		l.Report(body, "a stream has one unnest", "write `unnest: items as item`; for more, chain streams")
	default:
		if text, ok := l.text(body, "unnest"); ok {
			var errs []*expr.Error
			u.From, u.As, errs = l.scope.ParseNamed(text)
			if l.parsed(body, u.From, errs) != nil && u.As == "" {
				l.Report(body, "the element needs a name", "write `unnest: "+text+" as item`")
			}
		}
	}
	l.forbidAggregates(u.From, "an aggregate cannot stand in unnest", "unnest it in a stream that reads this one")
	return u
}

// checkUnnest returns the shape of the rows that it gives.
func (l *loader) checkUnnest(u *clause.Unnest, in shape) shape {
	l.checkFields(u.From, u.From, in)
	if u.As == "" { // reported already
		return openShape()
	}
	return in.with(u.Names(), in.removed)
}
