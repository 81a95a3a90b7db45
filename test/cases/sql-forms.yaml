app:
  name: t
  sources:
    clicks: {time: {from: at, unit: ms, delay: 1m}}
    buys: {time: {from: at, delay: 1m}}
    logins: {time: {from: at, delay: 1m}}
    orders: {}
  tables:
    people: {key: [name], time: {from: since}}
  streams:
    hops:
      sql: |
        SELECT window_end, count(*) AS n
        FROM HOP(DATA => TABLE buys, TIMECOL => DESCRIPTOR(at), SIZE => INTERVAL '20' SECOND, SLIDE => INTERVAL '10' SECOND)
        GROUP BY window_start, window_end
      to: hops
    copies:
      sql: SELECT id, window_start, window_end FROM CUMULATE(TABLE buys, DESCRIPTOR(at), INTERVAL '10' SECOND, INTERVAL '20' SECOND) WHERE id < 3
      to: copies
    sessions:
      sql: |
        SELECT name, WINDOW_START AS began, count(*) AS n
        FROM TABLE(SESSION(TABLE buys PARTITION BY name, DESCRIPTOR(_time), INTERVAL '5' SECOND))
        GROUP BY name, window_start, window_end
      to: sessions
    best:
      sql: |
        SELECT window_start, name, total FROM (
          SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY total DESC) AS rn
          FROM (
            SELECT window_start, window_end, name, sum(amount) AS total
            FROM TUMBLE(TABLE buys, DESCRIPTOR(at), INTERVAL '10' SECOND) GROUP BY window_start, window_end, name
          )
        ) WHERE rn = 1
      to: best
    months:
      sql: |
        WITH tens AS (
          SELECT window_time, count(*) AS n FROM TUMBLE(TABLE buys, DESCRIPTOR(at), INTERVAL '10' SECOND)
          GROUP BY window_start, window_end, window_time
        )
        SELECT window_end, max(n) AS most FROM TUMBLE(TABLE tens, DESCRIPTOR(window_time), INTERVAL '1' MONTH)
        GROUP BY window_start, window_end
      to: months
    converted:
      sql: |
        SELECT c.page, b.id FROM clicks c LEFT JOIN buys b
        ON c.name = b.name AND b.at > c.at AND b.at <= c.at + INTERVAL '2' SECOND
      to: converted
    near:
      sql: SELECT c.page, b.id FROM clicks c JOIN buys b WITHIN (0 SECONDS, 1 SECOND) ON c.name = b.name
      to: near
    so_far:
      sql: |
        SELECT id, sum(amount) OVER w AS peers, lag(id) OVER w AS previous,
          count(*) OVER (ORDER BY at ROWS UNBOUNDED PRECEDING) AS seen
        FROM buys WINDOW w AS (PARTITION BY name ORDER BY at)
      to: so_far
    latest:
      sql: SELECT name, id FROM buys QUALIFY ROW_NUMBER() OVER (PARTITION BY name ORDER BY at DESC, id) = 1
      to: latest
    guessed:
      sql: |
        SELECT name, tries, ip FROM logins MATCH_RECOGNIZE (
          PARTITION BY name ORDER BY at
          MEASURES count(F.*) AS tries, S.address.ip AS ip
          ONE ROW PER MATCH PATTERN (F{2,} S) WITHIN INTERVAL '1' MINUTE
          DEFINE F AS NOT F.ok, S AS s.ok
        ) m WHERE m.tries < 3
      to: guessed
    lines:
      sql: |
        SELECT o.* EXCEPT (items), t.item.sku, n, p.city
        FROM orders o LEFT JOIN UNNEST(o.items) WITH ORDINALITY AS t (item, n) ON TRUE
        LEFT JOIN people FOR SYSTEM_TIME AS OF o._time AS p ON p.name = o.people
      to: lines
    strangers:
      sql: SELECT id FROM buys WHERE name NOT IN (SELECT friend FROM people)
      to: {topic: strangers, key: [id]}
tests:
  - name: windows, bounded joins, frames and rankings
    input:
      clicks:
        - {name: a, page: same, at: 1000}
        - {name: b, page: none, at: 9000}
      buys:
        - {id: 1, name: a, amount: 1, at: 1}
        - {id: 2, name: a, amount: 2, at: 3}
        - {id: 3, name: a, amount: 4, at: 3}
        - {id: 4, name: b, amount: 8, at: 4, _partition: 1}
        - {id: 5, name: a, amount: 16, at: 12}
    latest_by: {latest: [_key]}
    expect:
      hops:
        - {window_end: "1970-01-01T00:00:10Z", n: 4}
        - {window_end: "1970-01-01T00:00:20Z", n: 5}
        - {window_end: "1970-01-01T00:00:30Z", n: 1}
      copies:
        - {id: 1, window_start: "1970-01-01T00:00:00Z", window_end: "1970-01-01T00:00:10Z"}
        - {id: 1, window_start: "1970-01-01T00:00:00Z", window_end: "1970-01-01T00:00:20Z"}
        - {id: 2, window_start: "1970-01-01T00:00:00Z", window_end: "1970-01-01T00:00:10Z"}
        - {id: 2, window_start: "1970-01-01T00:00:00Z", window_end: "1970-01-01T00:00:20Z"}
      sessions:
        - {_key: a, began: "1970-01-01T00:00:01Z", n: 3}
        - {_key: a, began: "1970-01-01T00:00:12Z", n: 1}
        - {_key: b, began: "1970-01-01T00:00:04Z", n: 1}
      best:
        - {window_start: "1970-01-01T00:00:00Z", name: b, total: 8}
        - {window_start: "1970-01-01T00:00:10Z", name: a, total: 16}
      months: [{window_end: "1970-02-01T00:00:00Z", most: 4}]
      converted: [{page: same, id: 2}, {page: same, id: 3}, {page: none, id: null}]
      near: [{page: same, id: 1}]
      so_far:
        - {id: 1, peers: 1, previous: null, seen: 1}
        - {id: 2, peers: 7, previous: 1, seen: 2}
        - {id: 3, peers: 7, previous: 2, seen: 3}
        - {id: 4, peers: 8, previous: null, seen: 4}
        - {id: 5, peers: 23, previous: 3, seen: 5}
      latest: [{_key: a, id: 5}, {_key: b, id: 4}]
  - name: a pattern
    input:
      logins:
        - {name: a, ok: false, at: 1}
        - {name: a, ok: false, at: 2}
        - {name: a, ok: true, at: 3, address: {ip: 10.0.0.1}}
        - {name: b, ok: false, at: 1}
        - {name: b, ok: false, at: 2}
        - {name: b, ok: false, at: 3}
        - {name: b, ok: true, at: 4}
    expect:
      guessed: [{name: a, tries: 2, ip: 10.0.0.1}]
  - name: a star keeps a field that is called like the table that it joins
    input:
      people: [{name: a, city: Ulm, since: 0}]
      orders:
        - {id: 1, people: a, items: [{sku: x}, {sku: y}]}
        - {id: 2, people: b}
    expect:
      lines:
        - {id: 1, people: a, sku: x, n: 1, city: Ulm, items: null, _right: null}
        - {id: 1, people: a, sku: y, n: 2, city: Ulm}
        - {id: 2, people: b, sku: null, n: null, city: null}
  - name: NOT IN leaves out a null
    input:
      people: [{name: p, friend: a, since: 0}]
      buys: [{id: 1, name: a, at: 1}, {id: 2, name: b, at: 1}, {id: 3, at: 1}]
    latest_by: {strangers: [_key]}
    expect:
      strangers: [{id: 2}]
  - name: NOT IN a null leaves nothing
    input:
      people: [{name: p, friend: a, since: 0}, {name: q, since: 0}]
      buys: [{id: 2, name: b, at: 1}]
    latest_by: {strangers: [_key]}
    expect:
      strangers: []
