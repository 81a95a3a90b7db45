// Package catalog lists the operators.
package catalog

import (
	"weir/internal/lang/graph"
	"weir/internal/operator/asof"
	"weir/internal/operator/current"
	"weir/internal/operator/dedup"
	"weir/internal/operator/group"
	"weir/internal/operator/interval"
	"weir/internal/operator/match"
	"weir/internal/operator/over"
	"weir/internal/operator/process"
	"weir/internal/operator/project"
	"weir/internal/operator/regular"
	"weir/internal/operator/top"
	"weir/internal/operator/union"
	"weir/internal/operator/unnest"
	"weir/internal/operator/upsert"
	"weir/internal/operator/view"
)

// Operators is in the order in which a stream's keys apply.
var Operators = []graph.Lowering{
	current.Nodes,
	union.Nodes,
	view.Nodes,
	dedup.Nodes,
	unnest.Nodes,
	interval.Nodes,
	asof.Nodes,
	regular.Nodes,
	group.Nodes,
	over.Nodes,
	match.Nodes,
	process.Nodes,
	project.Nodes,
	top.Nodes,
	upsert.Nodes,
}
