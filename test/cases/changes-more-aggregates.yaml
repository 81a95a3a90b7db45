# Each row is the SQL answer over the current rows, through any number of steps.
app:
  name: t
  sources: {moves: {}, tips: {}}
  tables:
    orders: {key: [id]}
    drafts: {key: [id]}
    carts: {key: [id]}
    marks: {key: [id], time: {from: t}}
    shares: {key: [id]}
  streams:
    open: {from: orders, where: "status != 'paid'", select: {id: id, shop: shop, amount: amount}, to: open}
    shops: {from: open, group_by: [shop], select: {n: count(*), low: min(amount), mean: avg(amount)}, to: shops}
    busy: {from: open, group_by: [shop], select: {n: count(*)}, having: n > 1, to: busy}
    sizes: {from: shops, group_by: [n], select: {shops: count(*)}, to: sizes}
    all: {from: [orders, drafts], select: {id: id, amount: amount}, to: all}
    worth: {from: all, select: {n: count(*), total: sum(amount)}, to: worth}

    lines: {from: carts, unnest: {from: items, as: item, index: i}, select: {cart: id, item: item}, to: lines}
    wanted: {from: lines, group_by: [item], select: {n: count(*)}, to: wanted}

    stats:
      from: marks
      select:
        earliest: first(v)
        newest: last(v)
        list: collect(v)
        set: collect_set(v)
        kinds: count(distinct v)
        middle: median(v)
        best: max_by(id, v)
        all_small: bool_and(v < 9)
        bits: bit_or(v)
        spread: var_pop(v)
        large: count(*) filter (where v > 2)
      to: stats

    ratios: {from: shares, select: {id: id, r: 6 / v}, to: ratios}
    ratio_sum: {from: ratios, select: {n: count(*), total: sum(r)}, to: ratio_sum}

    balances: {from: moves, group_by: [account], select: {amount: sum(amount)}, having: amount > 0}
    funded: {from: [balances, tips], select: {n: count(*), total: sum(amount)}, to: funded}
tests:
  - name: a row that stops passing leaves every step after it
    input:
      orders:
        - {_key: "1", id: 1, shop: a, status: new, amount: 1}
        - {_key: "2", id: 2, shop: a, status: new, amount: 4, _partition: 1}
        - {_key: "3", id: 3, shop: b, status: new, amount: 7}
        - {_key: "4", id: 4, shop: c, status: new, amount: 9, _partition: 1}
        - {_key: "5", id: 5, shop: b, status: new, amount: 2}
        - {_key: "1", id: 1, shop: a, status: paid, amount: 1}
        - {_key: "4", id: 4, shop: b, status: new, amount: 9, _partition: 1}
        - {_key: "4", id: 4, shop: b, status: new, amount: 9, _partition: 1}
        - {_key: "99", _null: true}
      drafts: [{_key: "1", id: 1, amount: 100}, {_key: "2", id: 2, amount: 200}, {_key: "2", _null: true}]
    latest_by: {open: [_key], shops: [_key], busy: [_key], sizes: [_key], all: [_key], worth: [_key]}
    expect:
      open: [{_key: "2"}, {_key: "3"}, {_key: "4", shop: b}, {_key: "5"}]
      shops: [{_key: a, n: 1, low: 4, mean: 4}, {_key: b, n: 3, low: 2, mean: 6}]
      busy: [{_key: b, n: 3}]
      sizes: [{_key: "1", shops: 1}, {_key: "3", shops: 1}]
      all:
        - {_key: '[1,"orders"]', amount: 1}
        - {_key: '[2,"orders"]'}
        - {_key: '[3,"orders"]'}
        - {_key: '[4,"orders"]'}
        - {_key: '[5,"orders"]'}
        - {_key: '[1,"drafts"]', amount: 100}
      worth: [{n: 6, total: 123}]
  - name: a delete of an unknown row and a repeated version write nothing
    input:
      orders:
        - {_key: "7", _null: true}
        - {_key: "1", id: 1, shop: a, status: new, amount: 1}
        - {_key: "1", id: 1, shop: a, status: new, amount: 1}
        - {_key: "1", id: 1, shop: a, status: held, amount: 1}
        - {_key: "8", _null: true}
    expect:
      open: [{_key: "1", amount: 1}]
      shops: [{_key: a, n: 1}]
      worth: [{n: 1, total: 1}]
      busy: []
  - name: an element that goes is withdrawn, and equal elements are two rows
    input:
      carts:
        - {_key: "1", id: 1, items: [tea, jam, oil]}
        - {_key: "2", id: 2, items: [jam]}
        - {_key: "3", id: 3, items: [oil]}
        - {_key: "1", id: 1, items: [jam, jam]}
        - {_key: "3", id: 3, items: []}
    latest_by: {lines: [_key], wanted: [_key]}
    expect:
      lines: [{_key: "[1,0]", item: jam}, {_key: "[1,1]", item: jam}, {_key: "[2,0]", item: jam}]
      wanted: [{_key: jam, n: 3}]
  - name: each kind of aggregate takes a row back
    input:
      marks:
        - {_key: a, id: a, t: 1, v: 16}
        - {_key: b, id: b, t: 2, v: 2}
        - {_key: c, id: c, t: 3, v: 1, _partition: 1}
        - {_key: d, id: d, t: 4, v: 1}
        - {_key: e, id: e, t: 9, v: 8, _partition: 1}
        - {_key: f, id: f, t: 5, v: 2}
        - {_key: b, id: b, t: 6, v: 4}
        - {_key: a, _null: true}
        - {_key: e, _null: true, _partition: 1}
    latest_by: {stats: [_key]}
    expect:
      stats:
        - {earliest: 1, newest: 4, list: [1, 1, 2, 4], set: [1, 2, 4], kinds: 3, middle: 1.5, best: b, all_small: true,
           bits: 7, spread: 1.5, large: 1}
  - name: a row that fails is dead once, and takes no part until it is replaced
    input:
      shares:
        - {_key: "1", id: 1, v: 0}
        - {_key: "2", id: 2, v: 3}
        - {_key: "3", id: 3, v: 6}
        - {_key: "1", id: 1, v: 1}
        - {_key: "2", id: 2, v: 0}
    latest_by: {ratios: [_key], ratio_sum: [_key]}
    expect:
      ratios: [{id: 1, r: 6}, {id: 3, r: 1}]
      ratio_sum: [{n: 2, total: 7}]
      t.dead: [{reason: expression, stream: ratios, offset: 0}, {reason: expression, stream: ratios, offset: 4}]
  - name: a running aggregate's rows go with having, and events in a union stay
    input:
      moves: [{account: a, amount: 5}, {account: b, amount: 2}, {account: a, amount: -5}, {account: b, amount: 1}]
      tips: [{amount: 10}, {amount: 10}]
    latest_by: {funded: [_key]}
    expect: {funded: [{n: 3, total: 23}]}
