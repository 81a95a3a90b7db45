app:
  name: t
  sources:
    a: {time: {from: t, delay: 0s}}
    b: {time: {from: t, delay: 0s}}
    e: {time: {from: t, delay: 0s}}
  streams:
    once: {from: [a, b], dedup: {by: [shop, id], within: 10s}, where: skip is null, to: once}
    tens: {from: once, window: {tumbling: 10s}, select: {n: count(*)}, to: tens}

    visits: {from: e, window: {session: 5s}, group_by: [k], select: {n: count(*)}}
    ended: {from: visits, window: {tumbling: 10s}, select: {ns: collect(n)}, to: ended}
    pairs: {from: e, window: {count: 2}, group_by: [k], select: {n: count(*)}}
    paired: {from: pairs, window: {tumbling: 10s}, select: {rows: sum(n)}, to: paired}
    recent: {from: paired, window: {sliding: 10s}, select: {rows: sum(rows)}, to: recent}
tests:
  - name: a null in any part of a dedup key passes, and is never late there
    input:
      a: [{shop: x, t: 1}, {shop: x, t: 1}, {id: 1, t: 50}, {id: 1, t: 50}, {id: 1, t: 2}]
    expect:
      once: [{t: 1}, {t: 1}, {t: 50}, {t: 50}, {t: 2}]
      t.late: [{stream: tens, offset: 4}]

  - name: a row is late for dedup when its time plus within reaches its stamp, and keeps the stamp
    input:
      a: [{shop: x, id: 1, t: 20}, {shop: x, id: 2, t: 10}, {shop: x, id: 3, t: 10.001}]
    expect:
      once: [{id: 1}, {id: 3}]
      tens: [{window_start: "1970-01-01T00:00:20Z", n: 1}]
      t.late: [{stream: once, offset: 1}, {stream: tens, offset: 2}]

  - name: a repeat is less than within away, on either side
    input:
      a: [{shop: x, id: 1, t: 10}, {shop: x, id: 1.0, t: 0.001}, {shop: x, id: 1, t: 19.999}, {shop: x, id: 1, t: 20}, {shop: x, id: "1", t: 20}]
    expect:
      once: [{id: 1, t: 10}, {id: 1, t: 20}, {id: "1", t: 20}]

  - name: dedup spans a union, and remembers a row that where then drops
    input:
      a: [{shop: x, id: 1, t: 1}, {shop: x, id: 2, t: 2, skip: 1}, {shop: x, id: 2, t: 3}]
      b: [{shop: x, id: 1, t: 1}, {shop: y, id: 1, t: 1}]
    expect:
      once: [{shop: x, id: 1}, {shop: y, id: 1}]
      tens: [{n: 2}]

  - name: a pane counts downstream at its last millisecond, and is not late after a long wait
    input:
      e: [{k: a, t: 1}, {k: a, t: 5}, {k: b, t: 5.001}, {k: c, t: 9}, {k: c, t: 10}, {k: d, t: 100}]
    expect:
      ended:
        - {window_start: "1970-01-01T00:00:00Z", ns: [2]}
        - {window_start: "1970-01-01T00:00:10Z", ns: [1, 2]}
        - {window_start: "1970-01-01T00:01:40Z", ns: [1]}
      paired:
        - {window_start: "1970-01-01T00:00:00Z", rows: 3}
        - {window_start: "1970-01-01T00:00:10Z", rows: 2}
        - {window_start: "1970-01-01T00:01:40Z", rows: 1}
      recent:
        - {window_end: "1970-01-01T00:00:09.999Z", rows: 3}
        - {window_end: "1970-01-01T00:00:19.999Z", rows: 5}
        - {window_end: "1970-01-01T00:01:49.999Z", rows: 1}

  - name: a chain closes with no flush, but an unfinished run holds back what reads it
    flush: false
    input:
      e: [{k: a, t: 1}, {k: a, t: 2}, {k: b, t: 12}, {k: c, t: 30}]
    expect:
      ended: [{ns: [2]}, {ns: [1]}]
      paired: [{window_start: "1970-01-01T00:00:00Z", rows: 2}]
      recent: [{rows: 2}]
