app:
  name: t
  sources:
    prices: {time: {from: t, delay: 0s}}
    letters: {time: {from: t, delay: 0s}}
    words: {time: {from: t, delay: 0s}}
  streams:
    dips:
      from: prices
      match:
        per: [k]
        pattern: start down+ up+
        define: {down: p < prev(p), up: p > prev(p) and p <= start.p}
        within: 1m
      select: {from: start.p, low: last(down.p), above: "last(down.p, 1)", ups: collect(up.p), rows: count(*), at: start._time}
      to: dips
    greedy:
      from: letters
      match: {pattern: a any* b, define: {a: c = 'a', b: c = 'b'}, within: 10s}
      select: {text: "string_agg(c, '')"}
      to: greedy
    reluctant:
      from: letters
      match: {pattern: 'a any*? b', define: {a: c = 'a', b: c = 'b'}, within: 10s}
      select: {text: "string_agg(c, '')"}
      to: reluctant
    overlapping:
      from: words
      match: {pattern: a any* z | b b, define: {a: c = 'a', b: c = 'b', z: c = 'z'}, within: 1m, after: next_row}
      select: {first: first(t), last: t}
      to: overlapping
tests:
  - name: conditions see the row before and the rows of other names
    input:
      prices: [{k: a, t: 1, p: 9}, {k: a, t: 2, p: 7}, {k: a, t: 3, p: 5}, {k: a, t: 4, p: 6}, {k: a, t: 5, p: 8}, {k: a, t: 6, p: 10}]
    expect:
      dips: [{_key: a, from: 9, low: 5, above: 7, ups: [6, 8], rows: 5, at: "1970-01-01T00:00:01Z"}]
  - name: a row on which a plain condition fails is dead, and its neighbours meet
    input:
      prices: [{t: 1, p: 9}, {t: 2, p: 7}, {t: 3, p: [1]}, {t: 4, p: 8}]
    expect:
      dips: [{from: 9, low: 7, above: null, ups: [8], rows: 3}]
      t.dead: [{offset: 2, reason: expression}]
  - name: a greedy quantifier gives rows back, and takes none at within
    input:
      letters: [{t: 0, c: a}, {t: 1, c: b}, {t: 2, c: a}, {t: 3, c: b}, {t: 9, c: x}, {t: 10, c: b}]
    expect:
      greedy: [{text: abab}]
      reluctant: [{text: ab}, {text: ab}]
  - name: a match waits only while a preferred one can form
    flush: false
    input:
      letters: [{t: 0, c: a}, {t: 1, c: b}, {t: 9, c: x}]
    expect:
      greedy: []
      reluctant: [{text: ab}]
  - name: the watermark ends that wait at within
    flush: false
    input:
      letters: [{t: 0, c: a}, {t: 1, c: b}, {t: 10, c: x}]
    expect:
      greedy: [{text: ab}]
  - name: with next_row a match does not wait for one that began before it
    flush: false
    input:
      words: [{t: 1, c: a}, {t: 2, c: b}, {t: 3, c: b}, {t: 4, c: b}, {t: 5, c: x}]
    expect:
      overlapping: [{first: 2, last: 3}, {first: 3, last: 4}]
