app: phone-traffic.yaml
tests:
  - name: an event counts in three overlapping minutes, which feed one peak
    input:
      events:
        - {device: a, event_ms: 1767225605000, received_ms: 1767225605100, bytes: 100}
        - {device: a, event_ms: 1767225625000, received_ms: 1767225627000, bytes: 50}
    expect:
      phone-minutes:
        - {window_end: "2026-01-01T00:00:20Z", events: 1, bytes: 100, slow: 0, mean_delay_ms: 100}
        - {window_end: "2026-01-01T00:00:40Z", events: 2, bytes: 150, slow: 1, mean_delay_ms: 1050}
        - {window_end: "2026-01-01T00:01:00Z", events: 2, bytes: 150, slow: 1, mean_delay_ms: 1050}
        - {window_end: "2026-01-01T00:01:20Z", events: 1, bytes: 50, slow: 1, mean_delay_ms: 2000}
      phone-peaks:
        - {window_start: "2026-01-01T00:00:00Z", phones: 1, most_bytes: 150}
