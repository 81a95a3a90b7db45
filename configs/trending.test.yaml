app: trending.yaml
tests:
  - name: readers rank before views, a tie goes by the page's name, and each country has its own list
    flush: false
    input:
      views:
        - {country: de, page: /reloaded, visitor: ada, ts: "2026-03-02T10:01:00Z"}
        - {country: de, page: /reloaded, visitor: ada, ts: "2026-03-02T10:02:00Z"}
        - {country: de, page: /reloaded, visitor: ada, ts: "2026-03-02T10:03:00Z"}
        - {country: de, page: /news, visitor: ada, ts: "2026-03-02T10:04:00Z"}
        - {country: de, page: /news, visitor: bo, ts: "2026-03-02T10:05:00Z"}
        - {country: de, page: /zoo, visitor: bo, ts: "2026-03-02T10:06:00Z"}
        - {country: de, page: /art, visitor: bo, ts: "2026-03-02T10:07:00Z"}
        - {country: fr, page: /zoo, visitor: cy, ts: "2026-03-02T10:08:00Z"}
        - {country: fr, page: /art, visitor: cy, ts: "2026-03-02T10:31:00Z"} # closes only the hour to 10:30
    expect:
      trending-pages:
        - {_key: de, rank: 1, page: /news, readers: 2, views: 2}
        - {_key: de, rank: 2, page: /reloaded, readers: 1, views: 3}
        - {_key: de, rank: 3, page: /art, readers: 1, views: 1}
        - {_key: fr, rank: 1, page: /zoo, readers: 1, views: 1}

  - name: a page trends for an hour
    input:
      views:
        - {country: de, page: /old, visitor: ada, ts: "2026-03-02T10:10:00Z"}
        - {country: de, page: /old, visitor: bo, ts: "2026-03-02T10:20:00Z", _partition: 1}
        - {country: de, page: /new, visitor: ada, ts: "2026-03-02T10:40:00Z"}
    expect:
      trending-pages:
        - {window_end: "2026-03-02T10:30:00Z", rank: 1, page: /old}
        - {window_end: "2026-03-02T11:00:00Z", rank: 1, page: /old}
        - {window_end: "2026-03-02T11:00:00Z", rank: 2, page: /new}
        - {window_end: "2026-03-02T11:30:00Z", rank: 1, page: /new}
