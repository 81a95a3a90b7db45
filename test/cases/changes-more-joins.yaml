app:
  name: t
  sources:
    sales: {time: {from: t, delay: 0s}}
    asks: {time: {from: t, delay: 0s}}
    bids: {time: {from: t, delay: 0s}}
  tables:
    staff: {key: [id]}
    teams: {key: [team]}
    prices: {key: [sku], time: {from: t}}
  streams:
    # using covers the right side's identity, so these keep the left row's.
    placed:
      from: staff
      join: {with: teams, using: [team], type: left, on: level >= teams.least}
      select: {person: id, room: teams.room}
      to: placed
    with_team: {from: staff, join: {with: teams, using: [team], type: semi}, select: [id], to: with_team}
    empty: {from: teams, join: {with: staff, using: [team], type: anti}, select: [team], to: empty}
    heads: {from: staff, group_by: [team], select: {n: count(*)}}
    rooms:
      from: heads
      join: {with: teams, using: [team], type: right}
      select: {room: teams.room, n: n}
      to: rooms

    then: {from: sales, join: {with: prices, using: [sku], type: left}, select: {id: id, price: prices.price}, to: then}
    now:
      from: sales
      join: {with: prices, using: [sku], as_of: false}
      select: {id: id, price: prices.price}
      to: {topic: now, key: [id]}
    unpriced: {from: sales, join: {with: prices, using: [sku], type: anti}, select: [id], to: unpriced}

    ever:
      from: asks
      join: {with: bids, using: [item], before: forever, after: forever, on: bids.price >= price}
      select: {ask: id, bid: bids.id}
      to: ever
    waiting:
      from: asks
      join: {with: bids, using: [item], type: left, before: 0s, after: forever}
      select: {ask: id, bid: bids.id}
      to: {topic: waiting, key: [ask, bid]}
    soon: {from: asks, join: {with: bids, using: [item], type: semi, after: 10s}, select: [id], to: soon, late: drop}
    missed:
      from: asks
      join: {with: bids, using: [item], type: anti, after: 10s, on: bids.price >= price}
      select: [id]
      late: drop
      to: missed
tests:
  - name: padding, semi and anti follow both sides
    input:
      staff:
        - {_key: p, id: p, team: red, level: 1}
        - {_key: q, id: q, team: red, level: 5, _partition: 1}
        - {_key: r, id: r, team: blue, level: 5}
        - {_key: s, id: s, team: gone, level: 5, _partition: 1}
        - {_key: u, id: u, team: null, level: 5}
        - {_key: r, id: r, team: red, level: 3}
      teams:
        - {_key: red, team: red, room: 1, least: 0}
        - {_key: blue, team: blue, room: 2, least: 0}
        - {_key: gone, team: gone, room: 3, least: 0}
        - {_key: red, team: red, room: 4, least: 3}
        - {_key: gone, _null: true}
    latest_by: {placed: [_key], with_team: [_key], empty: [_key], rooms: [_key]}
    expect:
      placed: [{_key: p, room: null}, {_key: q, room: 4}, {_key: r, room: 4}, {_key: s, room: null}, {_key: u, room: null}]
      with_team: [{_key: p}, {_key: q}, {_key: r}]
      empty: [{_key: blue, team: blue}]
      rooms: [{_key: red, room: 4, n: 3}, {_key: blue, room: 2, n: null}]
  - name: a pair on which on fails is dead, and no match
    input:
      staff: [{_key: p, id: p, team: red, level: 1}]
      teams: [{_key: red, team: red, room: 1, least: high}]
    latest_by: {placed: [_key]}
    expect:
      placed: [{_key: p, room: null}]
      t.dead: [{reason: expression, stream: placed}]
  - name: events meet a table as of their time, unless as_of is false
    input:
      prices:
        - {_key: a, sku: a, t: 10, price: 1}
        - {_key: a, sku: a, t: 20, price: 2}
        - {_key: b, sku: b, t: 10, price: 7}
        - {_key: b, _null: true}
      sales: [{id: 1, sku: a, t: 5}, {id: 2, sku: a, t: 15}, {id: 3, sku: b, t: 15}, {id: 4, sku: c, t: 15}]
    latest_by: {now: [_key]}
    expect:
      then: [{id: 1, price: null}, {id: 2, price: 1}, {id: 3, price: 7}, {id: 4, price: null}]
      now: [{id: 1, price: 2}, {id: 2, price: 2}]
      unpriced: [{id: 1}, {id: 4}]
  - name: forever has no bound and no lateness, and equal events are two rows
    input:
      asks: [{id: 1, item: a, price: 5, t: 1000}, {id: 2, item: b, price: 5, t: 1000}, {id: 3, item: a, price: 9, t: 1}]
      bids:
        - {id: 10, item: a, price: 6, t: 900000}
        - {id: 11, item: b, price: 6, t: 2}
        - {id: 11, item: b, price: 6, t: 2}
    latest_by: {waiting: [_key]}
    expect:
      ever: [{ask: 1, bid: 10}, {ask: 2, bid: 11}, {ask: 2, bid: 11}]
      waiting: [{ask: 1, bid: 10}, {ask: 3, bid: 10}, {ask: 2, bid: null}]
  - name: within an interval, semi gives a row once, and on is part of the match
    input:
      asks: [{id: 1, item: a, price: 5, t: 1}, {id: 2, item: b, price: 5, t: 2}, {id: 3, item: c, price: 5, t: 3}]
      bids:
        - {id: 10, item: a, price: 6, t: 4}
        - {id: 11, item: a, price: 7, t: 5}
        - {id: 12, item: b, price: 4, t: 6}
        - {id: 13, item: c, price: 9, t: 14}
    expect:
      soon: [{id: 1}, {id: 2}]
      missed: [{id: 2}, {id: 3}]
