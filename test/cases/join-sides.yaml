app:
  name: t
  sources:
    e: &timed {time: {from: t, delay: 0s}}
    web: *timed
    shop: *timed
    paid: *timed
  streams:
    next: {from: e, join: {with: e, using: [card], after: 5s}, where: e.id != id, select: {first: id, second: e.id}, to: next}
    orders:
      from: [web, shop]
      join: {with: paid, using: {lower(code): ref.code, n + 1: seq}, type: left, after: 5s}
      select: {id: id, via: _topic, sum: paid.sum}
      to: orders
tests:
  - name: in a self-join the input's name is the right side
    input:
      e: [{id: 1, card: a, t: 1}, {id: 2, card: a, t: 6, _partition: 1}, {id: 3, card: a, t: 6}, {id: 4, card: b, t: 7}]
    expect:
      next: [{first: 1, second: 2}, {first: 1, second: 3}, {first: 2, second: 3}, {first: 3, second: 2}]

  - name: a union joins by mapped expressions, all of which must be equal
    input:
      web: [{id: w1, code: AB, n: 1, t: 1}, {id: w2, code: AB, n: 2, t: 1}, {id: w3, code: AB, t: 1}]
      shop: [{id: s1, code: Ab, n: 1, t: 2}]
      paid: [{ref: {code: ab}, seq: 2, sum: 9, t: 3}, {ref: {code: AB}, seq: 3, sum: 8, t: 3}, {ref: {code: ab}, sum: 7, t: 3}]
    expect:
      orders: [{id: w1, via: web, sum: 9}, {id: w2, sum: null}, {id: w3, sum: null}, {id: s1, via: shop, sum: 9}]

  - name: a row whose key fails is dead, and no miss
    input:
      web: [{id: w1, code: AB, n: one, t: 1}]
    expect:
      orders: []
      t.dead: [{reason: expression, stream: orders, topic: web, offset: 0}]
  - name: a late row of a self-join is routed once
    input: {e: [{id: 1, card: a, t: 5}, {id: 2, card: a, t: 4}]}
    expect: {next: [], t.late: [{stream: next, offset: 1}]}
