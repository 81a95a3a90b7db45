app:
  name: t
  sources:
    a: {time: {from: t, delay: 0s}}
    b: {time: {from: t, delay: 0s}}
  streams:
    uneven:
      from: a
      window: {hopping: 10s, every: 4s}
      select: {n: count(*), users: count(distinct u)}
      to: uneven
    shifted:
      from: [a, b]
      where: v is not null
      window: {tumbling: 10s, offset: 3s}
      group_by: [u, v % 2 = 0 as even]
      select: {least: min(v), most: max(v), mean: avg(v), ratio: 1 / sum(v)}
      having: most != 100
      late: drop
      to: shifted
tests:
  - name: every need not divide the size, and times before the epoch align too
    input:
      a: [{t: -1, u: 1}, {t: 1, u: 1.0}, {t: 1, u: "1"}]
    expect:
      uneven:
        - {window_start: "1969-12-31T23:59:52Z", window_end: "1970-01-01T00:00:02Z", n: 3, users: 2, _key: null}
        - {window_start: "1969-12-31T23:59:56Z", n: 3, users: 2}
        - {window_start: "1970-01-01T00:00:00Z", n: 2, users: 2}

  - name: a record misses a closed window even while a slower partition keeps it open
    input:
      a: [{t: 6}, {t: 5}, {t: 0, _partition: 1}]
    expect:
      uneven:
        - {window_end: "1970-01-01T00:00:02Z", n: 1}
        - {window_end: "1970-01-01T00:00:06Z", n: 1}
        - {window_end: "1970-01-01T00:00:10Z", n: 3}
        - {window_end: "1970-01-01T00:00:14Z", n: 2}
      t.late: [{stream: uneven, partition: 0, offset: 1, row: {t: 5}}]

  - name: a union waits for its slower source
    flush: false
    input:
      a: [{t: 4, u: x, v: 2}, {t: 13, u: x, v: 2}]
      b: [{t: 12, u: x, v: 4}]
    expect:
      shifted: []

  - name: a union is one group, a failing pane is dead, and a dropped record goes nowhere
    input:
      b:
        - {t: 3, u: x, v: 2}
        - {t: 12, u: x, v: "8"}
        - {t: 12, u: y, v: 0}
        - {t: 12, u: z, v: 100}
        - {t: 13, u: x, v: 1}
        - {t: 12, u: x, v: 6}
      a: [{t: 4, u: x, v: 10}]
    expect:
      shifted:
        - {_key: '["x",true]', window_start: "1970-01-01T00:00:03Z", least: 2, most: "8", mean: {about: 6.6667, within: 0.0001}, ratio: 0.05}
        - {_key: '["x",false]', window_start: "1970-01-01T00:00:13Z", ratio: 1}
      t.dead: [{reason: expression, stream: shifted, offset: null, row: {u: y}}]
