# Each case also runs with a commit after every record, and through Kafka with one half way.
app:
  name: t
  sources: {moves: {}, ratios: {}, pairs: {}, shares: {}}
  streams:
    total: {from: moves, select: {balance: sum(amount)}, having: balance > 0, to: total}
    named: {from: moves, select: {name: "'all'", balance: sum(amount)}, having: balance > 0, to: {topic: named, key: [name]}}
    inverse: {from: pairs, group_by: [a, b], select: {n: sum(v)}, having: n > 0, to: {topic: inverse, key: [b, a]}}
    ratio: {from: ratios, group_by: [k], select: {r: 6 / sum(v)}, where: v != 0, to: ratio}
    share: {from: shares, select: {r: 6 / sum(v)}, to: share}
tests:
  - name: the one row of no group_by is withdrawn under its own key
    input: {moves: [{amount: 5}, {amount: -9}]}
    latest_by: {total: [_key], named: [_key]}
    expect: {total: [], named: []}
  - name: a withdrawn row comes back
    input: {moves: [{amount: 5}, {amount: -9}, {amount: -1}, {amount: 7}]}
    latest_by: {total: [_key], named: [_key]}
    expect: {total: [{balance: 2}], named: [{_key: all, balance: 2}]}
  - name: the key is that of to.key
    input: {pairs: [{a: 1, b: 2, v: 1}, {a: 2, b: 1, v: 1}, {a: 1, b: 2, v: -1}, {a: 2, b: 1, v: 1}]}
    latest_by: {inverse: [_key]}
    expect: {inverse: [{_key: "[1,2]", n: 2}]}
  - name: a row that fails leaves no earlier one behind
    input: {ratios: [{k: a, v: 2}, {k: a, v: -2}]}
    latest_by: {ratio: [_key]}
    expect: {ratio: [], t.dead: [{reason: expression, stream: ratio}]}
  - name: the dead row of no group_by has no columns
    input: {shares: [{v: 0}]}
    expect: {share: [], t.dead: [{reason: expression, stream: share, row: {}}]}
