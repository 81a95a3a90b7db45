app: user-activity.yaml
tests:
  - name: each user gets one pane per window, whichever partition the events are on
    input:
      events:
        - {user_id: ada, ts: "2026-01-01T00:00:01Z", value: 10}
        - {user_id: bo, ts: "2026-01-01T00:00:02Z", value: 1.5}
        - {user_id: ada, ts: "2026-01-01T00:00:29.999Z", value: 15, _partition: 1}
        - {user_id: ada, ts: "2026-01-01T00:00:30Z", value: 7}
    expect:
      user-activity:
        - {_key: ada, window_start: "2026-01-01T00:00:00Z", count: 2, avg_value: 12.5}
        - {_key: bo, window_start: "2026-01-01T00:00:00Z", count: 1, avg_value: 1.5}
        - {_key: ada, window_start: "2026-01-01T00:00:30Z", count: 1, avg_value: 7}

  - name: an event may be five seconds behind, and after that it is late
    input:
      events:
        - {user_id: ada, ts: "2026-01-01T00:00:34.999Z", value: 1}
        - {user_id: bo, ts: "2026-01-01T00:00:29Z", value: 2}
        - {user_id: ada, ts: "2026-01-01T00:00:35Z", value: 3}
        - {user_id: bo, ts: "2026-01-01T00:00:28Z", value: 4}
    expect:
      user-activity: [{user_id: bo, count: 1, avg_value: 2}, {user_id: ada, count: 2}]
      user-activity.late: [{reason: late, stream: activity, offset: 3, row: {value: 4}}]
