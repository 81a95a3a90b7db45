package registry

import (
	"errors"
	"fmt"
	"slices"

	"weir/app"
	"weir/internal/data/schema"
	"weir/internal/lang/clause"
	"weir/internal/lang/expr"
	"weir/internal/lang/typing"
)

// typedColumn is a column of all the streams that write it to one topic.
type typedColumn struct {
	name string
	typing.Type
}

// generate writes a schema from the columns that the app gives a topic's keys or values.
func generate(a *app.App, p part) (*schema.Schema, error) {
	found, err := columnsOf(a, p)
	if err != nil {
		return nil, err
	}
	var columns []schema.Column
	var faults []error
	for _, c := range found {
		column, err := c.inSchema(p.isKey)
		columns = append(columns, column)
		faults = append(faults, err)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return schema.Generate(p.encoding.Format, p.encoding.Subject, columns)
}

func columnsOf(a *app.App, p part) ([]typedColumn, error) {
	types := typing.New(a)
	var columns []typedColumn
	places := map[string]int{}
	add := func(name string, t typing.Type) {
		if i, has := places[name]; has {
			columns[i].Type = typing.Common(columns[i].Type, t)
			return
		}
		places[name] = len(columns)
		columns = append(columns, typedColumn{name: name, Type: t})
	}
	hasCuts := false
	for _, s := range a.Streams {
		for _, to := range s.Sinks() {
			switch {
			case to.Topic != p.topic:
			case p.isKey:
				for i, name := range s.KeyColumns(to) {
					add(name, types.OfKey(s, to, i))
				}
			case len(s.Columns()) == 0:
				return nil, fmt.Errorf("the rows of %s keep whatever fields they have; list them in select", s.Name)
			default:
				for _, name := range valueColumns(s) {
					add(name, types.OfColumn(s, name))
				}
				hasCuts = hasCuts || s.Flow().Step > 0
			}
		}
	}
	if hasCuts {
		add(clause.AsOfColumn, typing.Type{Kind: expr.TypeTime})
	}
	return columns, nil
}

// valueColumns adds the column that only a withdrawal has.
func valueColumns(s *app.Stream) []string {
	if s.Running() && !s.Flow().Upserts && !s.WithdrawsByNull() {
		return append(slices.Clone(s.Columns()), app.KindColumn)
	}
	return s.Columns()
}

var columnTypes = map[expr.Type]schema.ColumnType{
	expr.TypeBool: schema.BoolColumn, expr.TypeWhole: schema.LongColumn, expr.TypeNumber: schema.DoubleColumn,
	expr.TypeText: schema.TextColumn, expr.TypeTime: schema.TimeColumn,
}

func (c typedColumn) inSchema(isKey bool) (schema.Column, error) {
	column := schema.Column{Name: c.name, Type: columnTypes[c.Kind], Precision: c.Precision, Scale: c.Scale}
	switch {
	case c.Kind == expr.TypeJSON:
		const words = "the column %s is an object or an array; write it as text with to_json(...)"
		return column, fmt.Errorf(words, c.name)
	case column.Type == 0:
		const words = "the type of the column %s is not known; write it as cast(%s as string), " +
			"or as bigint, double, decimal(p, s), boolean or timestamp, or declare it in its source's fields"
		return column, fmt.Errorf(words, c.name, c.name)
	case c.Precision > 0:
		column.Type = schema.DecimalColumn
	case isKey && column.Type == schema.DoubleColumn:
		// As doubles, two large ids could become one key. This way a fraction is refused, and nothing is silent.
		column.Type = schema.LongColumn
	}
	return column, nil
}
