app:
  name: t
  sources:
    clicks: {time: {from: t, delay: 0s}}
    buys: {time: {from: t, delay: 0s}}
  tables:
    users: {key: [id]}
    teams: {key: [id]}
  streams:
    latest: {from: clicks, top: {limit: 1, per: [user], order_by: t desc}, to: latest}
    pages: {from: latest, group_by: [page], select: {n: count(*), users: collect_set(user)}, having: n >= 1, to: pages}
    never: {from: users, join: {with: buys, using: {id: user}, type: anti}, to: never}
    tags:
      from: users
      unnest: tags as tag
      group_by: [tag]
      select: {n: count(*), m: median(age), lo: "min_by(id, age)"}
      to: tags
    both: {from: [users, teams], select: [id], to: both}
    outer:
      from: clicks
      join: {with: buys, using: [user], type: left, before: forever, after: forever, on: buys.t > clicks.t}
      group_by: [user]
      select: {c: count(*), b: count(buys.t)}
      to: outer
    act: {from: clicks, group_by: [user], select: {n: count(*)}, expire: 50s}
    hist: {from: act, group_by: [n as clicks], select: {users: count(*)}, to: hist}
    spend:
      from: buys
      join: {with: users, using: {user: id}, as_of: false}
      group_by: [users.age]
      select: {v: sum(v)}
      top: {limit: 1, order_by: v desc}
      to: spend
tests:
  - name: each kind of step reads another
    input:
      users:
        - {_key: a, id: a, age: 10, tags: [x, y]}
        - {_key: b, id: b, age: 20, tags: [x], _partition: 1}
        - {_key: c, id: c, age: 30, tags: [x, x, z]}
      clicks:
        - {user: a, page: p, t: 1}
        - {user: b, page: p, t: 2}
        - {user: a, page: q, t: 30}
        - {user: c, page: q, t: 60}
        - {user: a, page: r, t: 61}
      buys:
        - {user: a, t: 20, v: 5}
        - {user: c, t: 5, v: 4, _partition: 1}
        - {user: a, t: 40, v: 1}
      teams:
        - {_key: a, id: a}
        - {_key: z, id: z}
        - {_key: z, _null: true}
    latest_by:
      latest: [_key]
      pages: [_key]
      never: [_key]
      tags: [_key]
      both: [_key]
      outer: [_key]
      hist: [_key]
      spend: [_key]
    expect:
      latest: [{user: a, page: r, rank: 1}, {user: b, page: p}, {user: c, page: q}]
      pages: [{page: p, n: 1, users: [b]}, {page: q, n: 1, users: [c]}, {page: r, n: 1}]
      never: [{_key: b, id: b}]
      tags: [{tag: x, n: 4, m: 25, lo: a}, {tag: y, n: 1}, {tag: z, n: 1}]
      both: [{_key: '["a","users"]'}, {_key: '["b","users"]'}, {_key: '["c","users"]'}, {_key: '["a","teams"]'}]
      outer: [{user: a, c: 4, b: 3}, {user: b, c: 1, b: 0}, {user: c, c: 1, b: 0}]
      hist: [{clicks: 3, users: 1}, {clicks: 1, users: 1}]
      spend: [{age: 10, v: 6, rank: 1}]
