app:
  name: t
  sources:
    typed:
      fields: {s: string, n: number, b: bool, at: timestamp, j: json}
      time: {from: at}
    recent:
      start: 2026-03-02T10:00:00Z
      time: {from: t, delay: 0s}
  streams:
    typed_rows:
      from: typed
      select: {s: upper(s), n: n + 1, b: not b, at: at + 1000, j: "j.items[0]"}
      to: typed_rows
    sums: {from: recent, window: {tumbling: 10s}, select: {total: sum(v)}, to: sums}
tests:
  - name: each declared type is read, and a missing field is null
    input:
      typed:
        - {s: a, n: 1.5, b: true, at: "2026-03-02 11:00+01", j: {items: [{sku: 7}]}, other: 1}
        - {at: 1772445600}
    expect:
      typed_rows:
        - {s: A, n: 2.5, b: false, at: "2026-03-02T10:00:01Z", j: {sku: 7}}
        - {s: null, n: null, b: null, at: "2026-03-02T10:00:01Z", j: null}

  - name: start finds each partition's first record by Kafka timestamp, and reads all that follow
    input:
      recent:
        - {t: 100, v: 1, _timestamp: "2026-03-02T09:59:59.999Z"}
        - {t: 1, v: 2, _timestamp: "2026-03-02T09:00:00Z", _partition: 1}
        - {t: 1, v: 4, _timestamp: "2026-03-02T10:00:00Z"}
        - {t: 2, v: 8, _timestamp: "2026-03-02T09:00:00Z"}
        - {t: 2, v: 16, _timestamp: "2026-03-02T11:00:00Z", _partition: 1}
    expect:
      sums: [{window_start: "1970-01-01T00:00:00Z", total: 28}]
