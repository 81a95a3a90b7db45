app: attribution.yaml
tests:
  - name: clicks count in the hour of their search, and a search with none counts too
    input:
      searches:
        - {search_id: s1, query: Boots, ts: "2026-03-02T10:50:00Z"}
        - {search_id: s2, query: boots, ts: "2026-03-02T10:55:00Z", _partition: 1}
      clicks:
        - {search_id: s1, item: red, ts: "2026-03-02T10:50:04.500Z", _partition: 1}
        - {search_id: s1, item: blue, ts: "2026-03-02T11:20:00Z"}
    expect:
      attributed:
        - {_key: s1, item: red, seconds: 4.5}
        - {_key: s1, item: blue, seconds: 1800}
        - {_key: s2, item: null, seconds: null}
      click-through: [{query: boots, window_start: "2026-03-02T10:00:00Z", searches: 2, clicks: 2, click_through: 0.5}]

  - name: a click after 30 minutes, or of an unknown search, earns no credit
    input:
      searches: [{search_id: s1, query: hats, ts: "2026-03-02T10:00:00Z"}]
      clicks:
        - {search_id: s9, item: cap, ts: "2026-03-02T10:01:00Z"}
        - {search_id: s1, item: cap, ts: "2026-03-02T10:30:00.001Z"}
    expect:
      attributed: [{search_id: s1, item: null}]
      click-through: [{query: hats, searches: 1, clicks: 0, click_through: 0}]
