# Faults that TestQueriesOfDuckDB has found.
app:
  name: t
  sources:
    a: {time: {from: at, delay: 1h}}
    b: {time: {from: at, delay: 1h}}
  streams:
    nested:
      sql: |
        SELECT a.k, c.v
        FROM a JOIN ((SELECT k FROM b) AS x JOIN ((SELECT k, v FROM b) UNION ALL (SELECT k, 0 FROM b)) c ON x.k = c.k)
          ON a.k = x.k
      to: nested
    filtered:
      sql: SELECT k AS n, count(*) AS k FROM a GROUP BY a.k HAVING coalesce(a.k, 0) > 5
      to: filtered
    swapped:
      sql: SELECT a.v AS k, a.k AS v, count(*) + a.k AS total FROM a GROUP BY a.v, a.k
      to: swapped
    whole:
      sql: |
        SELECT a.*, a.v AS own FROM a JOIN b ON a.k = b.v
        WHERE NOT EXISTS (SELECT 1 FROM b AS c WHERE c.k = a.v)
      to: {topic: whole, key: [k]}
tests:
  - name: a join in parentheses begins with a subquery
    input:
      a: [{k: 1, at: 1}, {k: 2, at: 2}]
      b: [{k: 1, v: 5, at: 3}]
    expect:
      nested: [{k: 1, v: 5}, {k: 1, v: 0}]
  - name: an alias hides no key of a group from HAVING or from another column
    input:
      a: [{k: 1, v: 10, at: 1}, {k: 7, v: 20, at: 2}]
    latest_by: {filtered: [_key], swapped: [_key]}
    expect:
      filtered: [{n: 7, k: 1}]
      swapped: [{k: 10, v: 1, total: 2}, {k: 20, v: 7, total: 8}]
  - name: beside a star, a field that the left side lacks is not the right side's key of that name
    input:
      a: [{k: 1, at: 1}]
      b: [{k: 1, v: 1, at: 2}]
    latest_by: {whole: [_key]}
    expect:
      whole: [{k: 1, at: 1, own: null}]
