package join

import (
	"fmt"
	"slices"
	"strings"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/lang/graph"
	"weir/internal/operator"
	"weir/internal/operator/layout"
	"weir/internal/state"
	"weir/watermark"
)

// TableTraits lists what the state of a step that reads a table depends on. key is where the stream names it.
func TableTraits(s *app.Stream, table *app.Source, key string) []graph.Trait {
	var using []string
	if s.Join != nil {
		for _, key := range s.Join.Using {
			using = append(using, spell(key))
		}
		slices.Sort(using[tableParts(s.Join):])
	}
	return append(SourceTraits(table, key), graph.Trait{Name: "`using`", Key: "join", Value: strings.Join(using, ", ")})
}

// SourceTraits is TableTraits for a step that has no part in a join.
func SourceTraits(table *app.Source, key string) []graph.Trait {
	var parts []string
	for _, part := range table.Table.Key {
		parts = append(parts, table.Fields.Apply(part).String())
	}
	time := "the Kafka timestamp"
	if table.TimeFrom != nil {
		time = table.TimeFrom.String()
	}
	return []graph.Trait{
		{Name: "table", Key: key, Value: table.Name},
		{Name: "table's topic", Key: key, Value: strings.Join(table.TopicsIn(nil), ", ")},
		{Name: "table's format", Key: key, Value: TableFormat(table)},
		{Name: "table's key", Key: key, Value: strings.Join(parts, ", ")},
		{Name: "table's time", Key: key, Value: time},
	}
}

// TableFormat spells the keys that decide what a table's records mean, and is part of the stored format.
// It is empty for JSON, Avro and Protobuf objects under text keys, and for `format: debezium-json`.
func TableFormat(table *app.Source) string {
	var parts []string
	switch {
	case table.CDC:
		parts = append(parts, "cdc: debezium")
	case table.Text:
		parts = append(parts, "format: text")
	case table.ValueAs != "":
		parts = append(parts, "value_as: "+table.ValueAs)
	case table.CSV != nil:
		var columns []string
		for _, name := range table.CSV.Columns {
			if kind := table.Fields.Of[name]; kind != "" && kind != "string" {
				name += " " + kind
			}
			columns = append(columns, name)
		}
		parts = append(parts, fmt.Sprintf("csv: %q by %q", columns, table.CSV.Delimiter))
	}
	if kind := table.KeyFormat.Kind; kind != "" {
		parts = append(parts, "key_format: "+string(kind))
	}
	return strings.Join(parts, ", ")
}

// TableLatecomer makes the operator of a step that reads a table an operator.Latecomer.
type TableLatecomer struct{}

// DescribeStart implements operator.Latecomer.
func (TableLatecomer) DescribeStart(_ *graph.Node, since int64) string {
	if since != watermark.None {
		return "it starts with the records that have yet to be read"
	}
	return "it reads its table from the start"
}

// versionInlet takes a table's versions to a step's state.
type versionInlet struct {
	operator.Outcomes
	side   app.Side
	view   bool
	key    *Key // nil in a view with no join
	packer *layout.Packer
	router operator.Router
	head   []byte
}

// NewVersionInlet returns an inlet whose heads are the side, on the left the foreign key's identity, and the version.
func NewVersionInlet(h *operator.Host, side app.Side, table *layout.Layout) operator.VersionInlet {
	in := &versionInlet{
		Outcomes: h.NewOutcomes(table), side: side, view: h.Node.Stream.View != nil,
		packer: table.NewPacker(graph.Use{All: true}), router: h.NewRouter(),
	}
	if h.Node.Stream.Join != nil {
		in.key = NewKey(h, side, table)
	}
	return in
}

func (in *versionInlet) PushVersion(v operator.Version, r *row.Row) (failure, err error) {
	if r.Withdrawal {
		return nil, in.send(v, nil, layout.Packed{})
	}
	var foreign []byte
	if in.key != nil {
		// On the right, a key that fails is one that nothing matches.
		if failure := in.key.Read(r); failure != nil && in.side == app.Left {
			return failure, in.send(v, nil, layout.Packed{})
		}
		v.Match = in.key.Match
		foreign = in.key.Identity
	}
	packed, failure := in.packer.Pack(r)
	if failure != nil {
		foreign = nil
	}
	return failure, in.send(v, foreign, packed)
}

func (in *versionInlet) send(v operator.Version, foreign []byte, packed layout.Packed) error {
	in.head = append(in.head[:0], byte(in.side))
	if in.side == app.Left {
		in.head = wire.AppendBytes(in.head, foreign)
	}
	in.head = v.Append(in.head)
	return in.router.Send(v.Key, in.head, packed)
}

func (in *versionInlet) Account(failure error, r *row.Row) error {
	if failure == nil && in.view {
		in.Counts.Used++
	}
	if failure == nil {
		return nil
	}
	return in.AfterUse().Dead(failure, r) // a version is no row of the stream, to be replayed
}

// Rows stores the rows of a join's sides, and pairs them.
type Rows struct {
	*layout.Descriptors
	pairer layout.Pairer
}

// NewRows adds to a step's store.
func NewRows(h *operator.Host, store *state.Store) *Rows {
	return &Rows{Descriptors: layout.NewDescriptors(store), pairer: layout.Pairer{Stream: h.Node.Stream.Name}}
}

// Pair takes stored rows, and returns bytes that are valid until its next call.
func (r *Rows) Pair(left, right []byte) layout.Packed {
	return r.pairer.Pair(r.Load(left), r.Load(right))
}
