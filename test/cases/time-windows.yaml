app:
  name: t
  sources:
    c: {time: {from: t, delay: 0s}}
    n: {time: {from: t, delay: 5s}}
    s: {time: {from: t, delay: 30s}}
    days: {time: {from: t, delay: 0s}}
  streams:
    cumulate: {from: c, window: {cumulate: 10s, every: 4s}, select: {total: sum(v)}, to: cumulate}
    count: {from: n, window: {count: 3}, group_by: [k], select: {vs: collect(v)}, to: count}
    capped: {from: s, window: {session: 10s, max: 20s}, select: {vs: collect(t)}, to: capped}
    midnight: {from: days, window: {tumbling: 1d, zone: Europe/Berlin}, select: {n: count(*)}, to: midnight}
    evening: {from: days, window: {tumbling: 1d, zone: Europe/Berlin, offset: 17h}, select: {n: count(*)}, to: evening}
    night: {from: days, window: {tumbling: 1d, zone: Europe/Berlin, offset: 2h30m}, select: {n: count(*)}, to: night}
    so_far: {from: days, window: {cumulate: 1d, every: 12h, zone: Europe/Berlin}, select: {n: count(*)}, to: so_far}
tests:
  - name: cumulate grows to the period's end, and gives nothing before the first row
    input:
      c: [{t: 0, v: 1}, {t: 4, v: 2}, {t: 9.999, v: 4}, {t: 14, v: 8}]
    expect:
      cumulate:
        - {window_start: "1970-01-01T00:00:00Z", window_end: "1970-01-01T00:00:04Z", total: 1}
        - {window_start: "1970-01-01T00:00:00Z", window_end: "1970-01-01T00:00:08Z", total: 3}
        - {window_start: "1970-01-01T00:00:00Z", window_end: "1970-01-01T00:00:10Z", total: 7}
        - {window_start: "1970-01-01T00:00:10Z", window_end: "1970-01-01T00:00:18Z", total: 8}
        - {window_start: "1970-01-01T00:00:10Z", window_end: "1970-01-01T00:00:20Z", total: 8}

  - name: count goes by time, partition and offset, and a flush gives the short runs
    input:
      n:
        - {k: a, t: 2, v: 4, _partition: 1}
        - {k: a, t: 3, v: 5}
        - {k: a, t: 2, v: 3}
        - {k: b, t: 2, v: 9}
        - {k: a, t: 2, v: 2}
        - {k: a, t: 1, v: 1}
    expect:
      count:
        - {k: a, window_start: "1970-01-01T00:00:01Z", window_end: "1970-01-01T00:00:02Z", vs: [1, 3, 2]}
        - {k: a, window_start: "1970-01-01T00:00:02Z", window_end: "1970-01-01T00:00:03Z", vs: [4, 5]}
        - {k: b, window_start: "1970-01-01T00:00:02Z", window_end: "1970-01-01T00:00:02Z", vs: [9]}

  - name: a row exactly max after the start begins a session, whatever the arrival order
    input:
      s: [{t: 20}, {t: 28}, {t: 19.999}, {t: 8}, {t: 16}, {t: 0}]
    expect:
      capped:
        - {window_start: "1970-01-01T00:00:00Z", window_end: "1970-01-01T00:00:29.999Z", vs: [0, 8, 16, 19.999]}
        - {window_start: "1970-01-01T00:00:20Z", window_end: "1970-01-01T00:00:38Z", vs: [20, 28]}

  - name: the day the clocks go forward lasts 23 hours, and a skipped bound is the jump
    input:
      days:
        - {t: "2025-03-30T00:00:00+01:00"}
        - {t: "2025-03-30T01:59:59.999+01:00"}
        - {t: "2025-03-30T03:00:00+02:00"}
        - {t: "2025-03-30T16:59:59.999+02:00"}
        - {t: "2025-03-30T17:00:00+02:00"}
    expect:
      midnight: [{window_start: "2025-03-29T23:00:00Z", window_end: "2025-03-30T22:00:00Z", n: 5}]
      evening:
        - {window_start: "2025-03-29T16:00:00Z", window_end: "2025-03-30T15:00:00Z", n: 4}
        - {window_start: "2025-03-30T15:00:00Z", window_end: "2025-03-31T15:00:00Z", n: 1}
      night:
        - {window_start: "2025-03-29T01:30:00Z", window_end: "2025-03-30T01:00:00Z", n: 2}
        - {window_start: "2025-03-30T01:00:00Z", window_end: "2025-03-31T00:30:00Z", n: 3}
      so_far:
        - {window_start: "2025-03-29T23:00:00Z", window_end: "2025-03-30T11:00:00Z", n: 3}
        - {window_start: "2025-03-29T23:00:00Z", window_end: "2025-03-30T22:00:00Z", n: 5}

  - name: a bound that the clock shows twice is the first, and 25 hours take a third step
    input:
      days: [{t: "2025-10-26T02:29:59+02:00"}, {t: "2025-10-26T02:15:00+01:00"}]
    expect:
      night:
        - {window_start: "2025-10-25T00:30:00Z", window_end: "2025-10-26T00:30:00Z", n: 1}
        - {window_start: "2025-10-26T00:30:00Z", window_end: "2025-10-27T01:30:00Z", n: 1}
      so_far:
        - {window_end: "2025-10-26T10:00:00Z", n: 2}
        - {window_end: "2025-10-26T22:00:00Z", n: 2}
        - {window_end: "2025-10-26T23:00:00Z", n: 2}
