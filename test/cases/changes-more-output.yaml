app:
  name: t
  sources:
    moves: {time: {from: t, delay: 0s}}
    parts: {time: {from: t}}
  tables:
    users: {key: [id]}
    codes: {key: [code]}
    orders: {key: [id]}
  streams:
    coded: {from: codes, to: [{topic: coded_text, cdc: debezium}, {topic: coded_json, key_format: json}]}
    sums: {from: parts, group_by: [k], select: {v: sum(v)}, expire: 1h, to: {topic: sums, key_format: int32}}
    sum: {from: sums, select: {v: sum(v)}, to: sum}
    by_email: {from: users, select: [email, name], to: {topic: by_email, key: [email], key_format: json, compact: true}}
    sized:
      from: orders
      select: [id, amount]
      to: [{topic: large, when: amount > 10}, {topic: small, otherwise: true}]
    noted: {from: orders, select: [id], to: {topic: noted, headers: {offset: _offset}}}
    routed: {from: orders, select: [id], to: {topic: routed, when: id > 0, headers: {offset: _offset}}}
    total: {from: orders, select: {total: sum(amount)}, to: {topic: total, cdc: debezium}}
    panes:
      from: moves
      window: {tumbling: 10s}
      group_by: [k]
      select: {total: sum(v)}
      having: total > 0
      late: {do: correct, within: 1h}
      to: panes
    plain: {from: panes, select: [k, total], to: plain}
tests:
  - name: of the rows with one key the first is written, and the next when it goes
    input:
      users:
        - {_key: "1", id: 1, email: a, name: zoe}
        - {_key: "2", id: 2, email: a, name: bob, _partition: 1}
        - {_key: "3", id: 3, email: b, name: ada}
        - {_key: "4", id: 4, email: b, name: kim, _partition: 1}
        - {_key: "5", id: 5, email: c, name: max}
        - {_key: "3", _null: true}
        - {_key: "5", id: 5, email: d, name: max}
    latest_by: {by_email: [_key]}
    expect:
      by_email: [{_key: {email: a}, name: bob}, {_key: {email: b}, name: kim}, {_key: {email: d}, name: max}]
  - name: a JSON key tells a number from its text
    input:
      users: [{_key: "1", id: 1, email: 7, name: ada}, {_key: "2", id: 2, email: "7", name: bob}]
    expect:
      by_email: [{_key: {email: 7}, name: ada}, {_key: {email: "7"}, name: bob}]
  - name: a key that changes its type is withdrawn where that shows
    input:
      codes: [{code: 7, v: 1}, {code: "7", v: 2}]
    latest_by: {coded_text: [_key], coded_json: [_key]}
    expect:
      coded_text: [{_key: "7", after: {v: 2}}]
      coded_json: [{_key: {code: "7"}, v: 2}]
  - name: a row that its topic does not take still reaches the streams that read it
    input:
      parts: [{k: 1, t: 1, v: 2}, {k: x, t: 1, v: 3}]
    latest_by: {sum: [_key]}
    expect:
      sums: [{k: 1, v: 2}]
      sum: [{v: 5}]
      t.dead: [{reason: bad_key, stream: sums}]
  - name: a row that leaves a route is withdrawn there
    input:
      orders:
        - {_key: "1", id: 1, amount: 5}
        - {_key: "2", id: 2, amount: 50}
        - {_key: "1", id: 1, amount: 20}
        - {_key: "2", id: 2, amount: 2}
    latest_by: {large: [_key], small: [_key]}
    expect:
      large: [{id: 1, amount: 20}]
      small: [{id: 2, amount: 2}]
  - name: a row is written again if only its headers change
    input:
      orders: [{_key: "1", id: 1, amount: 5}, {_key: "1", id: 1, amount: 5}]
    latest_by: {noted: [_key], routed: [_key]}
    expect:
      noted: [{id: 1, _headers: {offset: "1"}}]
      routed: [{id: 1, _headers: {offset: "1"}}]
  - name: a new row is a change event with no before
    input:
      orders: [{_key: "1", id: 1, amount: 5}]
    expect:
      total: [{_key: null, op: c, before: null, after: {total: 5}}]
  - name: a revised pane that fails having is withdrawn by a null value in a stream that reads it
    input:
      moves: [{k: a, t: 1, v: 5}, {k: b, t: 2, v: 1}, {k: a, t: 15, v: 3}, {k: a, t: 3, v: -5}]
    latest_by: {plain: [_key]}
    expect:
      plain:
        - {_key: '["b","1970-01-01T00:00:00Z","1970-01-01T00:00:10Z"]', total: 1}
        - {_key: '["a","1970-01-01T00:00:10Z","1970-01-01T00:00:20Z"]', total: 3}
