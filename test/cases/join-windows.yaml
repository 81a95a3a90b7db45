app:
  name: t
  sources:
    l: {time: {from: t, delay: 0s}}
    r: {time: {from: t, delay: 0s}}
  streams:
    left: {from: l, join: {with: r, using: [k], before: 7s, after: 5s, type: left}}
    lefts: {from: left, window: {tumbling: 10s}, select: {n: count(*), matched: count(r.t)}, to: lefts}
    fulls: {from: l, join: {with: r, using: [k], before: 7s, after: 5s, type: full}, window: {tumbling: 10s}, select: {n: count(*)}, to: fulls}

    ls: {from: l, window: {tumbling: 10s}, select: {n: count(*)}}
    rs: {from: r, window: {tumbling: 10s}, select: {n: count(*)}}
    both: {from: ls, join: {with: rs, using: [window_start], type: full}, select: {start: window_start, l: n, r: rs.n}, to: both}
tests:
  - name: a window stays open until the watermark is after past its end
    flush: false
    input:
      l: [{k: a, t: 1}, {k: b, t: 9.999}, {k: x, t: 100}]
      r: [{k: a, t: 2}, {k: y, t: 14.999}]
    expect: {lefts: [], fulls: []}

  - name: it then closes, with the miss of its last millisecond
    flush: false
    input:
      l: [{k: a, t: 1}, {k: b, t: 9.999}, {k: x, t: 100}]
      r: [{k: a, t: 2}, {k: y, t: 15}]
    expect: {lefts: [{n: 2, matched: 1}], fulls: []}

  - name: after a full join it stays open for the larger bound
    flush: false
    input:
      l: [{k: a, t: 1}, {k: x, t: 16.999}]
      r: [{k: b, t: 9.999}, {k: y, t: 100}]
    expect: {lefts: [{n: 1, matched: 0}], fulls: []}

  - name: it then closes, with the right side's miss
    flush: false
    input:
      l: [{k: a, t: 1}, {k: x, t: 17}]
      r: [{k: b, t: 9.999}, {k: y, t: 100}]
    expect: {fulls: [{window_start: "1970-01-01T00:00:00Z", n: 2}]}

  - name: a pair counts at its left time, and two windowed streams join on window_start
    input:
      l: [{k: a, t: 9}, {k: b, t: 9}, {k: c, t: 12}]
      r: [{k: a, t: 13}, {k: d, t: 25}]
    expect:
      lefts: [{window_start: "1970-01-01T00:00:00Z", n: 2, matched: 1}, {window_start: "1970-01-01T00:00:10Z", n: 1, matched: 0}]
      both:
        - {start: "1970-01-01T00:00:00Z", l: 2, r: null}
        - {start: "1970-01-01T00:00:10Z", l: 1, r: 1}
        - {start: "1970-01-01T00:00:20Z", l: null, r: 1}
