app:
  name: t
  sources:
    r: {time: {from: t, delay: 0s}}
    e: {time: {from: t, delay: 0s}}
    h: {time: {from: t, delay: 0s}}
  streams:
    running: {from: r, group_by: [k], select: {total: sum(v), newest: last(v)}, to: running}
    early: {from: e, window: {tumbling: 10s, early: 1ms}, group_by: [k], select: {total: sum(v)}, to: early}
    corrected:
      from: h
      window: {hopping: 20s, every: 10s}
      select: {total: sum(v)}
      late: {do: correct, within: 10s}
      to: corrected
tests:
  - name: a running aggregate needs no flush, takes any old row, and has a null group
    flush: false
    input:
      r: [{k: a, t: 1000, v: 1}, {t: 1000, v: 2}, {k: a, t: 1, v: 4}, {k: null, t: 1001, v: 8, _partition: 1}]
    latest_by: {running: [k]}
    expect:
      running: [{_key: a, total: 5, newest: 1}, {_key: null, total: 10, newest: 8}]

  - name: the last revision of an early pane is the final one
    input:
      e: [{k: a, t: 1, v: 1}, {k: b, t: 2, v: 2}, {k: a, t: 3, v: 4}, {k: a, t: 10, v: 8}, {k: a, t: 9, v: 16}]
    latest_by: {early: [k, window_start]}
    expect:
      early: [{k: a, total: 5, _kind: final}, {k: b, total: 2, _kind: final}, {k: a, total: 8, _kind: final}]
      t.late: [{stream: early, offset: 4}]

  - name: a correction reaches each hopping window until its end plus within, and a miss is routed
    input:
      h: [{t: 5, v: 1}, {t: 19.999, v: 2}, {t: 5, v: 4}, {t: 20, v: 8}, {t: 5, v: 16}, {t: 30, v: 32}, {t: 5, v: 64}]
    latest_by: {corrected: [window_start]}
    expect:
      corrected:
        - {window_end: "1970-01-01T00:00:10Z", total: 5}
        - {window_end: "1970-01-01T00:00:20Z", total: 23}
        - {window_end: "1970-01-01T00:00:30Z", total: 10}
        - {window_end: "1970-01-01T00:00:40Z", total: 40}
        - {window_end: "1970-01-01T00:00:50Z", total: 32}
      t.late: [{offset: 4}, {offset: 6}]

  - name: a correction gives a closed window its first pane, with no flush
    flush: false
    input:
      h: [{t: 15, v: 1}, {t: 5, v: 2}]
    expect:
      corrected: [{window_end: "1970-01-01T00:00:10Z", total: 2, _revision: 1}]
