package typing

import (
	"slices"
	"testing"

	"weir/app"
	"weir/internal/lang/expr"
)

const chained = `
name: t
sources:
  orders: {fields: {id: number, shop: string, amount: number, items: json}, key_format: int64}
  lines: {format: csv, columns: [id, shop]}
  open: {}
tables:
  shops: {key: [shop], fields: {shop: string, opened: timestamp}}
streams:
  whole: {from: orders, where: amount > 0}
  priced: {from: whole, select: {shop: shop, price: "cast(amount as decimal(12, 2))"}}
  sums:
    from: priced
    window: {tumbling: 1h}
    group_by: [length(shop) as shop]
    select: {n: count(*), total: sum(price), mean: avg(price), last: max(shop), next: shop + 1, day: window_end}
    to: sums
  joined: {from: orders, join: {with: shops, using: [shop]}, select: [shop, shops.opened, amount], to: joined}
  both: {from: [orders, lines], select: [id, shop], to: both}
  items: {from: orders, unnest: {from: items, as: item, index: i}, select: {item: item, i: i, k: _key}, to: items}
  guessed: {from: open, select: {a: a, b: a > 1, at: _time}, to: guessed}
`

func TestTypesFollowColumnsThroughStreams(t *testing.T) {
	a, err := app.Parse("app.yaml", []byte(chained))
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]map[string]Type{
		"sums": {
			"shop": aWhole, "window_start": aTime, "n": aWhole, "mean": aNumber, "last": aText, "next": aWhole,
			"day": aTime, "total": {Kind: expr.TypeNumber, Precision: 31, Scale: 2},
		},
		"joined":  {"shop": aText, "opened": aTime, "amount": aNumber},
		"both":    {"id": unknown, "shop": aText},
		"items":   {"item": unknown, "i": aWhole, "k": aWhole},
		"guessed": {"a": unknown, "b": aBool, "at": aTime},
	}
	types := New(a)
	for _, s := range a.Streams {
		for column, wanted := range want[s.Name] {
			if got := types.OfColumn(s, column); got != wanted {
				t.Errorf("%s.%s is %+v, want %+v", s.Name, column, got, wanted)
			}
		}
	}
}

const changing = `
name: t
sources:
  hits: {fields: {page: string, n: number}}
tables:
  shops: {key: [shop], fields: {shop: string, opened: timestamp, tags: json}}
  closed: {key: [shop], fields: {shop: string, at: timestamp}}
streams:
  tags: {from: shops, unnest: tags as tag, select: [tag], to: tags}
  all: {from: [shops, closed], select: {one: 1}, to: all}
  days: {from: shops, group_by: [opened], select: {n: count(*)}, to: days}
  best: {from: hits, top: {limit: 1, per: [page], order_by: n}, to: best}
  named: {from: hits, top: {limit: 1, order_by: n}, to: {topic: named, key: [rank, page]}}
  open: {from: shops, join: {with: closed, using: [shop], type: anti}, select: [opened], to: open}
  ends: {from: shops, join: {with: closed, using: [shop], type: full}, select: [closed.at], to: ends}
`

func TestKeysHaveTheTypesOfIdentities(t *testing.T) {
	a, err := app.Parse("app.yaml", []byte(changing))
	if err != nil {
		t.Fatal(err)
	}
	want := map[string][]Type{
		"tags": {aText, aWhole}, "all": {aText, aText}, "days": {aTime}, "best": {aText, aWhole},
		"named": {aWhole, aText}, "open": {aText}, "ends": {aText},
	}
	types := New(a)
	for _, s := range a.Streams {
		var got []Type
		for i := range s.KeyColumns(s.To) {
			got = append(got, types.OfKey(s, s.To, i))
		}
		if !slices.Equal(got, want[s.Name]) {
			t.Errorf("the key of %s is %+v, want %+v", s.Name, got, want[s.Name])
		}
		if s.Join != nil && types.OfColumn(s, s.Columns()[0]) != aTime {
			t.Errorf("the column of %s is %+v", s.Name, types.OfColumn(s, s.Columns()[0]))
		}
	}
}
