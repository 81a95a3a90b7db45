# A tick moves the watermark to its time, and is in no window.
app:
  name: t
  sources:
    e: {time: {from: t, delay: 0s}}
  streams:
    rows: {from: e, where: tick is null}
    tumbling: {from: rows, window: {tumbling: 10s}, select: &ts {ts: collect(t)}, to: tumbling}
    hopping: {from: rows, window: {hopping: 20s, every: 10s}, select: *ts, to: hopping}
    cumulate: {from: rows, window: {cumulate: 20s, every: 10s}, select: *ts, to: cumulate}
    session: {from: rows, window: {session: 5s}, select: *ts, to: session}
    sliding: {from: rows, window: {sliding: 5s}, select: *ts, to: sliding}
    count: {from: rows, window: {count: 1}, select: *ts, to: count}
tests:
  - name: a watermark at a row's time closes nothing
    flush: false
    input:
      e: [{t: 5}, {t: 5, tick: 1}]
    expect: {tumbling: [], hopping: [], cumulate: [], session: [], sliding: [], count: []}

  - name: a millisecond later it closes sliding and count windows
    flush: false
    input:
      e: [{t: 5}, {t: 5.001, tick: 1}]
    expect: &passed {tumbling: [], hopping: [], cumulate: [], session: [], sliding: &five [{ts: [5]}], count: *five}

  - name: the others are open a millisecond before their end
    flush: false
    input:
      e: [{t: 5}, {t: 10, tick: 1}, {t: 9.999, tick: 1, _partition: 1}]
    expect: *passed

  - name: and close at their end
    flush: false
    input:
      e: [{t: 5}, {t: 10, tick: 1}]
    expect: {tumbling: *five, hopping: *five, cumulate: *five, session: *five, sliding: *five, count: *five}

  - name: an empty partition holds every kind open
    flush: false
    partitions: {e: 2}
    input:
      e: [{t: 5}, {t: 100, tick: 1}]
    expect: {tumbling: [], hopping: [], cumulate: [], session: [], sliding: [], count: []}

  - name: a row at its stamp is on time, and one just behind is late only off the grid
    input:
      e: [{t: 9.999, tick: 1}, {t: 9.999}, {t: 9.998}]
    expect:
      tumbling: [&both {ts: [9.998, 9.999]}]
      hopping: [*both, *both]
      cumulate: [*both, *both]
      session: &one [{ts: [9.999]}]
      sliding: *one
      count: *one
      t.late: [{stream: session, offset: 2}, {stream: sliding, offset: 2}, {stream: count, offset: 2}]

  - name: a row misses the windows that end at its stamp, and counts in the later ones
    input:
      e: [{t: 10, tick: 1}, {t: 9.999}]
    expect:
      tumbling: []
      hopping: &later [{window_start: "1970-01-01T00:00:00Z", window_end: "1970-01-01T00:00:20Z", ts: [9.999]}]
      cumulate: *later
      session: []
      sliding: []
      count: []
      t.late: [{stream: tumbling}, {stream: hopping}, {stream: cumulate}, {stream: session}, {stream: sliding}, {stream: count}]
