app:
  name: t
  sources:
    e: {time: {from: t, delay: 1m}}
    fast: {time: {from: t, delay: 1m}, partitioned_by: [k]}
    panes: {time: {from: t, delay: 0s}}
  streams:
    all:
      from: e
      over: {per: [k], expire: 10s}
      select: ['* except (k, t)', sum(v) as total, "lag(v, 2, -v) as back", row_number() as n]
      having: 10 / (total - 100) < 0
      to: all
    at_once:
      from: fast
      over: {per: [k], last: 10s, wait: false}
      select: {t: t, times: collect(t), kinds: count(distinct v), most: max(v), before: lag(t)}
      to: at_once
    sums: {from: panes, window: {tumbling: 10s}, group_by: [k], select: {total: sum(v)}}
    tied: {from: sums, over: {rows: 2}, select: {totals: collect(total)}, to: tied}
tests:
  - name: a gap of expire begins a key anew, and null is a key
    input:
      e: [{t: 1, v: 1}, {t: 2, v: null}, {t: 3, v: 3}, {t: 12, v: 4}, {t: 22, v: 5}, {k: a, t: 2, v: 6}]
    expect:
      all:
        - {v: 1, total: 1, back: -1, n: 1}
        - {v: null, total: 1, back: null, n: 2}
        - {v: 3, total: 4, back: 1, n: 3}
        - {v: 4, total: 8, back: null, n: 4}
        - {v: 5, total: 5, back: -5, n: 1}
        - {v: 6, total: 6, back: -6, n: 1}
  - name: a row whose argument fails is in no frame, and one whose result fails or is filtered is
    input:
      e: [{t: 1, v: x}, {t: 2, v: 100}, {t: 3, v: 1}, {t: 4, v: -2}]
    expect:
      all: [{v: -2, total: 99, back: 100, n: 3}]
      t.dead: [{offset: 0, row: {t: 1, v: x}}, {offset: 1, row: {t: 2, v: 100}}]
  - name: an answer at once has the rows read before it that lie in its frame
    flush: false
    input:
      fast:
        - {k: a, t: 20, v: 9}
        - {k: a, t: 5, v: 1}
        - {k: a, t: 15, v: 1}
        - {k: a, t: 25, v: 2}
        - {k: a, t: 16, v: 3}
        - {k: a, t: 100, v: 4}
        - {k: a, t: 39, v: 5}
    expect:
      at_once:
        - {t: 20, times: [20], kinds: 1, most: 9, before: null}
        - {t: 5, times: [5], kinds: 1, most: 1, before: 20}
        - {t: 15, times: [5, 15], kinds: 1, most: 1, before: 5}
        - {t: 25, times: [15, 20, 25], kinds: 3, most: 9, before: 15}
        - {t: 16, times: [15, 16], kinds: 2, most: 3, before: 25}
        - {t: 100, times: [100], kinds: 1, most: 4, before: 16}
      t.late: [{offset: 6}]
  - name: panes of one time go by their columns, also by those that nothing uses
    input:
      panes: [{k: c, t: 1, v: 1}, {k: a, t: 2, v: 3}, {k: b, t: 3, v: 2, _partition: 1}]
    expect:
      tied: [{totals: [3]}, {totals: [3, 2]}, {totals: [2, 1]}]
