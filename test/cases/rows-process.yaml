app:
  name: t
  functions:
    code: |
      def beat(row, state, out):
          if state == None:
              out.timer(row["_time"] + 10000)
          return (state or 0) + 1

      def tick(time, state, out):
          out.emit({"second": time // 1000, "rows": state})
          out.timer(time + 10000)
          return state

      def split(row, state, out):
          for part in row["text"].split():
              out.emit({"part": part, "at": row["at"], "nth": state})
          while row["text"] == "for ever":
              pass
          return (state or 0) + 1
  sources:
    beats: {time: {from: t, delay: 30s}}
    texts: {time: {from: at, delay: 1m}, fields: {at: timestamp, text: string, k: json}}
  streams:
    ticks: {from: beats, process: {per: [k], on_row: beat, on_timer: tick}, to: ticks}
    parts: {from: texts, process: {per: [k.id], on_row: split}, having: part != 'skipped', to: parts}
    joined: {from: parts, window: {tumbling: 1m}, select: {text: "string_agg(part, ' ')"}, to: joined}
tests:
  - name: a flush fires the timers between a key's rows, and then those that are set, but no more
    input:
      beats: [{k: a, t: 0}, {k: b, t: 1}, {k: a, t: 20}, {k: a, t: 45}]
    expect:
      ticks:
        - {_key: a, k: a, second: 10, rows: 1}
        - {k: a, second: 20, rows: 2}
        - {k: a, second: 30, rows: 2}
        - {k: a, second: 40, rows: 2}
        - {k: a, second: 50, rows: 3}
        - {k: b, second: 11, rows: 1}
        - {k: b, second: 21, rows: 1}
  - name: a timer waits until the watermark has passed it
    flush: false
    input:
      beats: [{k: a, t: 0}, {k: b, t: 50}]
    expect:
      ticks: [{k: a, second: 10, rows: 1}]
  - name: an endless loop costs one dead record and has no effect, and emitted rows keep their order
    input:
      texts:
        - {k: {id: 1}, at: "1970-01-01T00:00:02Z", text: for ever}
        - {k: {id: 1}, at: "1970-01-01T00:00:01Z", text: z skipped y}
        - {k: {id: 1}, at: "1970-01-01T00:00:03Z", text: x}
    expect:
      parts: [{id: 1, part: z, at: 1000, nth: null}, {id: 1, part: y, at: 1000, nth: null}, {id: 1, part: x, at: 3000, nth: 1}]
      joined: [{text: z y x}]
      t.dead: [{reason: expression, offset: 0, stream: parts}]
