app:
  name: t
  sources:
    readings: {time: {from: at, delay: 1h}}
    alarms: {time: {from: at, delay: 1h}}
  streams:
    latest:
      sql: SELECT ALL k, id FROM readings QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY at DESC) = 1
      to: latest
    spans:
      sql: SELECT k, min(at) AS began, max(at) AS ended, sum(v) AS v FROM readings GROUP BY k HAVING v > 2
      to: spans
    morning:
      sql: SELECT id FROM readings WHERE at BETWEEN '2020-04-15 08:00:00' AND '2020-04-15 08:05:00'
      to: morning
    firsts:
      sql: |
        WITH once AS (SELECT * FROM readings QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY at) = 1)
        SELECT sum(v) AS v FROM TUMBLE(TABLE once, DESCRIPTOR(at), INTERVAL '1' HOUR) GROUP BY window_start, window_end
      to: firsts
    calm:
      sql: |
        SELECT id FROM TUMBLE(TABLE readings, DESCRIPTOR(at), INTERVAL '1' MINUTE) r
        WHERE r.v NOT IN (
          SELECT v FROM TUMBLE(TABLE alarms, DESCRIPTOR(at), INTERVAL '1' MINUTE) a
          WHERE a.window_start = r.window_start AND a.window_end = r.window_end
        )
      to: calm
tests:
  - name: a time column goes by its time, and not by its text
    input:
      readings:
        - {k: a, id: old, v: 1, at: "2020-04-15T08:05:00Z"}
        - {k: a, id: new, v: 2, at: "2020-04-15T08:05:00.250Z"}
      alarms:
        - {v: 1, at: "2020-04-15T08:05:30Z"}
        - {v: null, at: "2020-04-15T08:06:00Z"}
    latest_by: {latest: [_key], spans: [_key]}
    expect:
      latest: [{id: new}]
      spans: [{began: "2020-04-15T08:05:00Z", ended: "2020-04-15T08:05:00.250Z", v: 3}]
      morning: [{id: old}]
      calm: [{id: new}]
      firsts: [{v: 1}]
