# Each kind of window keeps its aggregates in its own way, so each gets the same rows.
app:
  name: t
  sources:
    e: {time: {from: t, delay: 10s}}
  streams:
    tumbling:
      from: e
      window: {tumbling: 10s}
      select: &all
        rows: count(*)
        kept: count(*) filter (where keep)
        n: count(v) filter (where keep)
        kinds: count(distinct v) filter (where keep)
        total: sum(v) filter (where keep)
        mean: avg(v) filter (where keep)
        low: min(v) filter (where keep)
        high: max(v) filter (where keep)
        var: variance(v) filter (where keep)
        dev: stddev(v) filter (where keep)
        some: bool_or(v > 8) filter (where keep)
        every: bool_and(v > 0) filter (where keep)
        head: first(v) filter (where keep)
        tail: last(v) filter (where keep)
        vs: collect(v) filter (where keep)
        about_kinds: approx_count_distinct(v) filter (where keep)
        median: approx_percentile(v, 0.5) filter (where keep)
      to: tumbling
    cumulate: {from: e, window: {cumulate: 10s, every: 2s}, select: *all, having: rows = 8 and window_end = timestamp(10), to: cumulate}
    session: {from: e, window: {session: 10s}, select: *all, to: session}
    sliding: {from: e, window: {sliding: 10s}, select: *all, having: rows = 8, to: sliding}
    count: {from: e, window: {count: 8}, select: *all, to: count}
    running: {from: e, select: *all, to: running}
tests:
  - name: aggregates skip nulls and filtered rows, and ties go by partition, then offset
    input:
      e:
        - {t: 5, v: 3, keep: true, _partition: 1}
        - {t: 5, v: 7, keep: true}
        - {t: 1, v: 3.0, keep: true}
        - {t: 1, v: 1, keep: true}
        - {t: 0, v: null, keep: true}
        - {t: 0, v: -100, keep: false}
        - {t: 6, v: 100}
        - {t: 3, v: 6, keep: true, _partition: 1}
    latest_by: {running: [_key]}
    expect:
      tumbling: &some
        - {rows: 8, kept: 6, n: 5, kinds: 4, total: 20, mean: 4, low: 1, high: 7, var: 6, dev: {about: 2.449489742783178, within: 1e-15},
           some: false, every: true, head: 3, tail: 3, vs: [3, 1, 6, 7, 3], about_kinds: 4, median: {about: 3, within: 0.03}}
      cumulate: *some
      session: *some
      sliding: *some
      count: *some
      running: *some

  - name: with no value the counts are 0 and the others null
    input:
      e: [{t: 1, keep: true}, {t: 2, v: 1, keep: false}]
    latest_by: {running: [_key]}
    expect:
      tumbling: &none
        - {rows: 2, kept: 1, n: 0, kinds: 0, total: null, mean: null, low: null, high: null, var: null, dev: null,
           some: null, every: null, head: null, tail: null, vs: null, about_kinds: 0, median: null}
      session: *none
      count: *none
      running: *none

  - name: one value has no variance, and a row that fails changes no aggregate
    input:
      e: [{t: 2, v: 9, keep: true}, {t: 1, v: lots, keep: true}]
    latest_by: {running: [_key]}
    expect:
      tumbling: &one [{rows: 1, n: 1, var: null, dev: null, some: true, head: 9, high: 9, vs: [9]}]
      session: *one
      count: *one
      running: *one
      t.dead: [{stream: tumbling}, {stream: cumulate}, {stream: session}, {stream: sliding}, {stream: count}, {stream: running}]
