app:
  name: t
  sources:
    logs: {time: {from: at, layout: "%d/%m/%Y %H:%M", zone: Europe/Berlin}}
    again: {topic: logs}
  streams:
    whole:
      from: logs
      where: level != 'debug'
      to: whole
    facts:
      from: whole
      select: {at: _time, place: _topic || '/' || _partition || '/' || _offset, half: n / 2}
      having: half is distinct from 1
      to: {topic: facts, key: [half, place]}
    tally:
      from: again
      window: {tumbling: 1d}
      select: {n: count(*)}
      to: tally
tests:
  - name: rows go on whole with their key, and facts follow them down a chain
    input:
      logs:
        - {at: "03/04/2025 12:00", level: info, n: 1.0, extra: [1, {deep: 123456789012345678901234567890}], _key: k}
        - {at: "03/04/2025 12:00", level: debug}
        - {_raw: "\ufeff {\"at\": \"03/04/2025 12:01\",\n \"level\": \"warn\", \"n\": 2}\n"}
    expect:
      whole:
        - {_key: k, extra: [1, {deep: 123456789012345678901234567890}]}
        - {_key: null, level: warn}
      facts: [{at: "2025-04-03T10:00:00Z", place: logs/0/0, half: 0.5}]

  - name: a record is dead once for each source that refuses it, and for each stream that fails on it
    input:
      logs:
        - {at: "30/02/2025 12:00", level: info, _timestamp: "2025-01-01T00:00:00Z"}
        - {_raw: "[1]"}
        - {_raw: ""}
        - {at: "01/01/2025 00:00", level: info, n: many, _timestamp: "2025-01-01T00:00:01Z"}
        - {at: "01/01/2025 02:01", level: info, _timestamp: "2025-01-01T00:00:02Z"}
    expect:
      whole: [{n: many}]
      facts: []
      tally: [{n: 3}]
      t.dead:
        - {reason: bad_time, source: logs, offset: 0}
        - {reason: malformed, source: logs, offset: 1, raw: "[1]"}
        - {reason: malformed, source: again, offset: 1}
        - {reason: malformed, source: logs, offset: 2, raw: ""}
        - {reason: malformed, source: again, offset: 2}
        - {reason: expression, stream: facts, offset: 3, row: {n: many}}
        - {reason: future, source: logs, offset: 4}
