app:
  name: t
  consistent: 10s
  tables:
    orders: {key: [id], format: json, cdc: debezium}
    lines: {key: [id], format: json, cdc: debezium}
  streams:
    sums: {from: lines, group_by: [order_id], select: {total: sum(v)}}
    off:
      from: orders
      join: {with: sums, using: {id: order_id}, type: left}
      where: "coalesce(sums.total, 0) != orders.total"
      select: {id: id}
      to: off
    copy: {from: orders, to: {topic: copy, cdc: debezium}}
    n: {from: orders, select: {n: count(*), total: sum(total)}, to: n}
tests:
  - name: a transaction over two tables
    input:
      orders:
        - {_key: '{"id":1}', op: r, before: null, after: {id: 1, total: 5}, source: {ts_ms: 1000}}
        - {_key: '{"id":1}', op: u, before: null, after: {id: 1, total: 8}, source: {ts_ms: 15000}}
        - {_key: '{"id":2}', op: c, before: null, after: {id: 2, total: 1}, source: {ts_ms: 25000}}
        - {_key: '{"id":1}', op: d, before: {id: 1}, after: null, source: {ts_ms: 35000}}
        - {_key: '{"id":1}', _null: true}
        - {_key: '{"id":3}', op: c, before: null, after: {id: 3, total: 0}, source: {ts_ms: 45000}}
      lines:
        - {_key: '{"id":1}', op: r, before: null, after: {id: 1, order_id: 1, v: 5}, source: {ts_ms: 1000}}
        - {_key: '{"id":2}', op: c, before: null, after: {id: 2, order_id: 1, v: 3}, source: {ts_ms: 15000}}
        - {_key: '{"id":1}', op: d, before: {id: 1}, after: null, source: {ts_ms: 35000}}
        - {_key: '{"id":1}', _null: true}
        - {_key: '{"id":2}', op: u, before: null, after: {id: 2, order_id: 2, v: 1}, source: {ts_ms: 35000}}
    expect:
      off:
        - {id: 2, _as_of: "1970-01-01T00:00:30Z"}
        - {_key: "2", _null: true, _as_of: "1970-01-01T00:00:40Z"}
      n:
        - {n: 1, total: 5, _as_of: "1970-01-01T00:00:10Z"}
        - {n: 1, total: 8, _as_of: "1970-01-01T00:00:20Z"}
        - {n: 2, total: 9, _as_of: "1970-01-01T00:00:30Z"}
        - {n: 1, total: 1, _as_of: "1970-01-01T00:00:40Z"}
        - {n: 2, total: 1, _as_of: "1970-01-01T00:00:50Z"}
