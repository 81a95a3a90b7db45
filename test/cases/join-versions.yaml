app:
  name: t
  sources:
    e: &timed {time: {from: t, delay: 0s}}
    sales: *timed
  tables:
    rates: {key: [k], time: {from: t}, keep: 1h}
    prices: {key: [shop, sku], time: {from: t}}
  streams:
    inner: {from: e, join: {with: rates, using: [k]}, select: {id: id, v: rates.v}, to: inner}
    left: {from: e, join: {with: rates, using: [k], type: left}, select: {id: id, v: rates.v}, late: drop, to: left}
    priced: {from: sales, join: {with: prices, using: [currency, sku, shop], type: left}, select: {id: id, v: prices.v}, to: priced}
    tens: {from: priced, window: {tumbling: 10s}, select: {n: count(*)}, to: tens}
tests:
  - name: a version is valid from its own millisecond, in whatever order it was written
    input:
      rates: [{k: a, v: new, t: 20}, {k: a, v: old, t: 10}]
      e: [{id: 1, k: a, t: 9.999}, {id: 2, k: a, t: 10}, {id: 3, k: a, t: 19.999}, {id: 4, k: a, t: 20}, {id: 5, t: 20}]
    expect:
      inner: [{id: 2, v: old}, {id: 3, v: old}, {id: 4, v: new}]
      left: [{id: 1, v: null}, {id: 2, v: old}, {id: 3, v: old}, {id: 4, v: new}, {id: 5, v: null}]
      t.dead: [{reason: no_match, stream: inner, offset: 0}, {reason: no_match, stream: inner, offset: 4}]

  - name: among equal times the last written wins, by Kafka timestamp so far, partition and offset
    input:
      rates:
        - {k: a, v: lost, t: 1, _timestamp: "2026-03-02T10:00:01Z", _partition: 1}
        - {k: a, v: later, t: 1, _timestamp: "2026-03-02T10:00:02Z"}
        - {k: b, v: lost, t: 1, _timestamp: "2026-03-02T10:00:03Z"}
        - {k: b, v: partition, t: 1, _timestamp: "2026-03-02T10:00:03Z", _partition: 1}
        - {k: c, v: lost, t: 1, _timestamp: "2026-03-02T10:00:05Z"}
        - {k: c, v: offset, t: 1, _timestamp: "2026-03-02T10:00:04Z"}
      e: [{k: a, t: 1}, {k: b, t: 1}, {k: c, t: 1}]
    expect:
      inner: [{v: later}, {v: partition}, {v: offset}]

  - name: a delete holds from its Kafka timestamp until the row is made again
    input:
      rates:
        - {k: 7, v: old, t: "2026-03-02T10:00:00Z", _timestamp: "2026-03-02T10:00:00Z"}
        - {_null: true, _key: "7", _timestamp: "2026-03-02T10:10:00Z"}
        - {k: 7, v: new, t: "2026-03-02T10:20:00Z", _timestamp: "2026-03-02T10:20:00Z"}
      e:
        - {id: 1, k: 7, t: "2026-03-02T10:09:59.999Z"}
        - {id: 2, k: 7, t: "2026-03-02T10:10:00Z"}
        - {id: 3, k: 7, t: "2026-03-02T10:20:00Z"}
    expect:
      left: [{id: 1, v: old}, {id: 2, v: null}, {id: 3, v: new}]
      t.dead: [{reason: no_match, stream: inner, offset: 1}]

  - name: a row is late when its time plus keep reaches its stamp, and until then finds its version
    input:
      rates: [{k: a, v: old, t: 0}, {k: a, v: new, t: 100.002}]
      e: [{id: 1, k: a, t: 3700}, {id: 2, k: a, t: 100}, {id: 3, k: a, t: 100.001}]
    expect:
      inner: [{id: 1, v: new}, {id: 3, v: old}]
      left: [{id: 1, v: new}, {id: 3, v: old}]
      t.late: [{stream: inner, offset: 1}]

  - name: 1 and "1" are versions of one row, and only the current spelling matches
    input:
      rates: [{k: 1, v: number, t: 0}, {k: "1", v: text, t: 10}, {v: keyless, t: 0}]
      e: [{id: 1, k: 1, t: 5}, {id: 2, k: 1, t: 10}, {id: 3, k: "1", t: 10}]
    expect:
      left: [{id: 1, v: number}, {id: 2, v: null}, {id: 3, v: text}]
      t.dead: [{reason: no_match, offset: 1}]

  - name: a key of several fields is deleted as a JSON array, and further pairs must be equal too
    input:
      prices:
        - {shop: x, sku: 1, currency: EUR, v: 10, t: 0}
        - {shop: x, sku: 2, currency: EUR, v: 20, t: 0}
        - {shop: y, sku: 1, currency: EUR, v: 30, t: 0}
        - {_null: true, _key: '["x",2]', _timestamp: "2026-03-02T10:00:00Z"}
      sales:
        - {id: 1, shop: x, sku: 2, currency: EUR, t: "2026-03-02T09:00:00Z"}
        - {id: 2, shop: x, sku: 2, currency: EUR, t: "2026-03-02T10:00:00Z"}
        - {id: 3, shop: y, sku: 1, currency: EUR, t: "2026-03-02T10:00:00Z"}
        - {id: 4, shop: y, sku: 1, currency: USD, t: "2026-03-02T10:00:00Z"}
        - {id: 5, sku: 1, currency: EUR, t: "2026-03-02T10:00:00Z"}
    expect:
      priced: [{id: 1, v: 20}, {id: 2, v: null}, {id: 3, v: 30}, {id: 4, v: null}, {id: 5, v: null}]

  - name: a row keeps its stamp, and an empty table holds no window open
    flush: false
    input:
      sales: [{id: 1, t: 1}, {id: 2, t: 10}, {id: 3, t: 2}]
    expect:
      priced: [{id: 1}, {id: 2}, {id: 3}]
      tens: [{window_start: "1970-01-01T00:00:00Z", n: 1}]
      t.late: [{stream: tens, offset: 2}]
