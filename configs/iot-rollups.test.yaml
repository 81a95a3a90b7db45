# No partition goes idle in a test, so here other devices move the watermark.
app: iot-rollups.yaml
tests:
  - name: readings land in the right minute whatever the device's clock says
    input:
      readings:
        - {device: reset, measured: "1970-01-01T00:00:05Z", sent: "1970-01-01T00:00:06Z", celsius: 10, _timestamp: "2026-03-02T10:00:11Z"}
        - {device: fast, measured: "2036-01-01T00:00:00Z", sent: "2036-01-01T00:00:00Z", celsius: 30, _timestamp: "2026-03-02T10:00:20Z"}
        - {device: reset, measured: "1970-01-01T00:00:35Z", sent: "1970-01-01T00:01:25Z", celsius: 11, _timestamp: "2026-03-02T10:01:30Z"}
        - {device: reset, measured: "1970-01-01T00:01:05Z", sent: "1970-01-01T00:01:25Z", celsius: 20, _timestamp: "2026-03-02T10:01:30Z"}
    expect:
      iot-minutes:
        - {device: reset, window_start: "2026-03-02T10:00:00Z", readings: 2, total: 21, highest: 11}
        - {device: reset, window_start: "2026-03-02T10:01:00Z", readings: 1, total: 20, highest: 20}
        - {device: fast, window_start: "2026-03-02T10:00:00Z", readings: 1, total: 30, highest: 30}
      iot-hours:
        - {device: reset, window_start: "2026-03-02T10:00:00Z", mean: 13.67, highest: 20}
        - {device: fast, window_start: "2026-03-02T10:00:00Z", mean: 30, highest: 30}

  - name: a reading from the future or with no time is dead, and makes no other late
    input:
      readings:
        - {device: a, measured: "2026-03-02T10:30:00Z", sent: "2026-03-02T10:00:00Z", celsius: 1, _timestamp: "2026-03-02T10:00:00Z"}
        - {device: a, sent: "2026-03-02T10:00:01Z", celsius: 2, _timestamp: "2026-03-02T10:00:01Z"}
        - {device: b, measured: "2026-03-02T10:00:02Z", sent: "2026-03-02T10:00:02Z", celsius: 3, _timestamp: "2026-03-02T10:00:02Z"}
    expect:
      iot-minutes: [{device: b, total: 3}]
      iot-rollups.dead: [{reason: future, offset: 0}, {reason: bad_time, offset: 1}]

  - name: a device is reported after ten silent minutes and the delay
    flush: false
    input:
      readings:
        - {device: a, measured: 0, sent: 0, celsius: 1, _timestamp: "2026-03-02T10:00:00Z"}
        - {device: b, measured: 0, sent: 0, celsius: 1, _timestamp: "2026-03-02T10:00:01Z"}
        - {device: c, measured: 0, sent: 0, celsius: 1, _timestamp: "2026-03-02T10:12:00Z"}
    expect:
      iot-silent: [{_key: a, last_seen: "2026-03-02T10:00:00Z"}]
