app:
  name: t
  sources:
    l: {time: {from: t, delay: 0s}}
    r: {time: {from: t, delay: 0s}}
  streams:
    inner: {from: l, join: {with: r, using: [k], before: 2s, after: 5s}, select: &pair {k: k, l: t, r: r.t, at: _time}, to: inner}
    left: {from: l, join: {with: r, using: [k], before: 2s, after: 5s, type: left}, select: *pair, to: left}
    right: {from: l, join: {with: r, using: [k], before: 2s, after: 5s, type: right}, select: *pair, to: right, late: drop}
    full: {from: l, join: {with: r, using: [k], before: 2s, after: 5s, type: full}, select: *pair, to: full, late: drop}
tests:
  - name: both ends of the interval match, and a millisecond beyond does not
    input:
      l: [{k: a, t: 10}, {k: b, t: 10, _partition: 1}]
      r: [{k: a, t: 7.999}, {k: a, t: 8, _partition: 2}, {k: a, t: 15}, {k: a, t: 15.001}]
    expect:
      inner: [&first {k: a, l: 10, r: 8, at: "1970-01-01T00:00:10Z"}, &last {k: a, l: 10, r: 15, at: "1970-01-01T00:00:10Z"}]
      left: [*first, *last, &lone {k: b, l: 10, r: null}]
      right: [*first, *last, &early {k: a, l: null, r: 7.999, at: "1970-01-01T00:00:07.999Z"}, &beyond {k: a, l: null, r: 15.001}]
      full: [*first, *last, *lone, *early, *beyond]

  - name: equal rows each match, 1 matches 1.0, and neither text nor null matches
    input:
      l: [{k: 1, t: 1}, {k: 1, t: 1}, {k: null, t: 2}, {t: 3}]
      r: [{k: 1.0, t: 1}, {k: "1", t: 2}, {k: null, t: 3}]
    expect:
      inner: [{l: 1, r: 1}, {l: 1, r: 1}]
      left: [{l: 1, r: 1}, {l: 1, r: 1}, {l: 2, r: null}, {l: 3, r: null}]
      right: [{l: 1, r: 1}, {l: 1, r: 1}, {k: "1", l: null, r: 2}, {k: null, l: null, r: 3}]
      full: [{l: 1, r: 1}, {l: 1, r: 1}, {l: 2, r: null}, {l: 3, r: null}, {l: null, r: 2}, {l: null, r: 3}]

  - name: a row before its stamp is late on either side, even with a null key, and matches nothing
    input:
      l: [{k: a, t: 10}, {k: b, t: 10}, {k: c, t: 9.999}, {t: 9}]
      r: [{k: b, t: 11}, {k: c, t: 11}, {k: a, t: 10.999}]
    expect:
      inner: [{k: b}]
      full: [{k: a, r: null}, {k: b, l: 10, r: 11}, {k: c, l: null}]
      t.late:
        - {stream: inner, topic: l, offset: 2}
        - {stream: inner, topic: l, offset: 3}
        - {stream: inner, topic: r, offset: 2}
        - {stream: left, topic: l, offset: 2}
        - {stream: left, topic: l, offset: 3}
        - {stream: left, topic: r, offset: 2}

  - name: a miss waits while the lower watermark is at the end of its interval
    flush: false
    input:
      l: [{k: a, t: 10}, {k: x, t: 100}]
      r: [{k: b, t: 13}, {k: y, t: 15}]
    expect: {inner: [], left: [], right: [], full: []}

  - name: a miss goes out a millisecond later
    flush: false
    input:
      l: [{k: a, t: 10}, {k: x, t: 100}]
      r: [{k: b, t: 13}, {k: y, t: 15.001}]
    expect: {inner: [], left: [{k: a}], right: [{k: b}], full: [{k: a}, {k: b}]}

  - name: a match does not wait for the watermark, which an empty partition holds
    flush: false
    partitions: {r: 2}
    input:
      l: [{k: a, t: 10}, {k: b, t: 10}, {k: x, t: 100}]
      r: [{k: a, t: 11}, {k: y, t: 100}]
    expect: {inner: [{k: a}], left: [{k: a}], right: [{k: a}], full: [{k: a}]}
