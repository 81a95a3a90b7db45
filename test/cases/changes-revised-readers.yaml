app:
  name: t
  sources: {sales: {time: {from: t, delay: 0s}}}
  tables: {shops: {key: [id], time: {from: t}}}
  streams:
    m:
      from: sales
      window: {tumbling: 10s}
      group_by: [shop]
      select: {v: sum(v)}
      having: v > 0
      late: {do: correct, within: 1d}
      to: m
    best:
      from: sales
      window: {tumbling: 10s}
      group_by: [shop]
      select: {v: sum(v)}
      late: {do: correct, within: 1d}
      top: {limit: 1, order_by: v desc}
      to: best
    h: {from: m, window: {tumbling: 1m}, select: {v: sum(v), n: count(*)}}
    mo: {from: h, window: {calendar: month}, select: {v: sum(v)}, to: mo}
    reg:
      from: m
      join: {with: shops, using: {shop: id}}
      group_by: [shops.region]
      select: {v: sum(v)}
      to: {topic: reg, cdc: debezium}
    narrow: {from: sales, group_by: [shop, kind], select: {v: sum(v)}, having: v > 0, to: {topic: narrow, key: [shop]}}
tests:
  - name: a correction reaches every reader of its pane
    input:
      shops: [{id: a, region: n, t: 0}, {id: b, region: s, t: 0}, {id: a, region: s, t: 500}]
      sales:
        - {shop: a, kind: k, t: 1, v: 5}
        - {shop: b, kind: k, t: 2, v: 3}
        - {shop: a, kind: l, t: 70, v: 1}
        - {shop: a, kind: k, t: 3, v: -5}
        - {shop: b, kind: k, t: 130, v: 2}
        - {shop: b, kind: k, t: 15, v: 7}
    latest_by: {m: [shop, window_start], best: [_key], mo: [window_start], reg: [_key], narrow: [shop, kind]}
    expect:
      m: [{shop: b, v: 3}, {shop: a, v: 1}, {shop: b, v: 2}, {shop: b, v: 7}]
      best: [{shop: b, v: 3, rank: 1}, {shop: a, v: 1}, {shop: b, v: 2}, {shop: b, v: 7}]
      mo: [{v: 13}]
      reg: [{after: {region: s, v: 13}}]
      narrow: [{shop: a, kind: l, v: 1}, {shop: b, v: 12}]
