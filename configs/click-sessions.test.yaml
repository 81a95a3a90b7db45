app: click-sessions.yaml
tests:
  - name: a pause of 30 minutes ends a visit, and clicks count in the order of their times
    input:
      clicks:
        - {visitor: ada, ts: "2026-03-02T10:00:30Z", page: /cart}
        - {visitor: ada, ts: "2026-03-02T10:00:00Z", page: /}
        - {visitor: bo, ts: "2026-03-02T10:05:00Z", page: /}
        - {visitor: ada, ts: "2026-03-02T10:30:00Z", page: /thanks, _partition: 1}
        - {visitor: ada, ts: "2026-03-02T11:00:00Z", page: /help}
    expect:
      visits:
        - {_key: ada, window_start: "2026-03-02T10:00:00Z", window_end: "2026-03-02T11:00:00Z", clicks: 3, seconds: 1800, landing: /, exit: /thanks, bought: true}
        - {_key: bo, clicks: 1, seconds: 0, bought: false}
        - {_key: ada, window_start: "2026-03-02T11:00:00Z", clicks: 1, landing: /help}
      landing-pages:
        - {landing: /, window_start: "2026-03-02T00:00:00+01:00", visits: 2, bounces: 1, sales: 1}
        - {landing: /help, window_start: "2026-03-02T00:00:00+01:00", visits: 1, bounces: 1, sales: 0}

  - name: a robot's visit is cut after two hours, and its second ends on the next day
    input:
      clicks:
        - {visitor: bot, ts: "2026-03-02T21:40:00+01:00", page: /1}
        - {visitor: bot, ts: "2026-03-02T22:04:00+01:00", page: /2}
        - {visitor: bot, ts: "2026-03-02T22:28:00+01:00", page: /3}
        - {visitor: bot, ts: "2026-03-02T22:52:00+01:00", page: /4}
        - {visitor: bot, ts: "2026-03-02T23:16:00+01:00", page: /5}
        - {visitor: bot, ts: "2026-03-02T23:40:00+01:00", page: /6}
    expect:
      visits: [{landing: /1, exit: /5, clicks: 5, seconds: 5760}, {landing: /6, clicks: 1}]
      landing-pages:
        - {landing: /1, window_start: "2026-03-02T00:00:00+01:00"}
        - {landing: /6, window_start: "2026-03-03T00:00:00+01:00"}
