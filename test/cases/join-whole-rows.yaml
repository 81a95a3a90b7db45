app:
  name: t
  sources:
    orders: &timed {time: {from: t, delay: 0s}}
    pays: *timed
    ships: *timed
  tables:
    banks: {key: [bank], time: {from: t}}
  streams:
    paid: {from: orders, join: {with: pays, using: [id], type: full, after: 5s}, to: paid}
    named: {from: paid, select: {id: id, bare: v, left: orders.v, right: pays.v}, to: named}
    shipped: {from: paid, join: {with: ships, using: [id], after: 10s}, select: {v: v, pay: pays.v, ship: ships.v}, to: shipped}
    banked: {from: paid, join: {with: banks, using: {pays.bank: bank}, type: left}, to: banked}
    once: {from: paid, dedup: {by: [pays.v], within: 1m}, select: {id: id, pay: pays.v}, to: once}
tests:
  - name: a whole joined row keeps its names in a later stream, join and dedup
    input:
      banks: [{bank: b1, city: Bern, t: 0}]
      orders: [{id: 1, v: o1, t: 1}, {id: 2, v: o2, t: 2}]
      pays: [{id: 1, v: p1, bank: b1, t: 2}, {id: 1, v: p1, bank: b1, t: 3}, {id: 3, v: p3, bank: b9, t: 4}]
      ships: [{id: 1, v: s1, t: 11}, {id: 2, v: s2, t: 12.001}, {id: 3, v: s3, t: 14}]
    expect:
      paid:
        - {id: 1, v: o1, t: 1, pays: {id: 1, v: p1, t: 2}}
        - {id: 1, v: o1, t: 1, pays: {id: 1, v: p1, t: 3}}
        - {id: 2, v: o2, pays: null}
        - {id: 3, pays: {v: p3}}
      named:
        - {id: 1, bare: o1, left: o1, right: p1}
        - {id: 1, bare: o1, left: o1, right: p1}
        - {id: 2, bare: o2, left: o2, right: null}
        - {id: 3, bare: null, left: null, right: p3}
      shipped: [{v: o1, pay: p1, ship: s1}, {v: o1, pay: p1, ship: s1}, {v: null, pay: p3, ship: s3}]
      banked:
        - {id: 1, pays: {t: 2}, banks: {city: Bern}}
        - {id: 1, pays: {t: 3}, banks: {city: Bern}}
        - {id: 2, pays: null, banks: null}
        - {id: 3, pays: {bank: b9}, banks: null}
      once: [{id: 1, pay: p1}, {id: 2, pay: null}, {id: 3, pay: p3}]
