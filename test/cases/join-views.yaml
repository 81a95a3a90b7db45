app:
  name: t
  tables:
    staff: {key: [id]}
    teams: {key: [team]}
    stock: {key: [shop, sku], time: {from: t}}
  streams:
    inner: {from: staff, join: {with: teams, using: [team]}, where: teams.closed is null, select: &names {id: id, team: teams.name}, to: inner}
    left: {from: staff, join: {with: teams, using: [team], type: left}, select: *names, to: left}
    bosses: {from: staff, join: {with: staff, using: {boss: id}}, select: {id: id, boss: staff.name}, to: bosses}
    shares: {from: stock, where: n >= 0, select: {share: 12 / n}, to: shares}
tests:
  - name: a row follows its foreign key, also away and back, and to a missing row or null
    latest_by: &by-key {inner: [_key], left: [_key]}
    input:
      teams: [{team: a, name: A}, {team: b, name: B, _partition: 1}]
      staff:
        - {id: 1, team: a}
        - {id: 2, team: a, _partition: 1}
        - {id: 3, team: a}
        - {id: 4, team: a}
        - {id: 5, team: z}
        - {id: 1, team: b}
        - {id: 2, team: b, _partition: 1}
        - {id: 2, team: a, _partition: 1}
        - {id: 3, team: z}
        - {id: 4, team: null}
        - {id: 5, team: b}
    expect:
      inner: [{_key: "1", team: B}, {_key: "2", team: A}, {_key: "5", team: B}]
      left: [{id: 1, team: B}, {id: 2, team: A}, {id: 3, team: null}, {id: 4, team: null}, {id: 5, team: B}]

  - name: where, a delete and a row made again take effect from either side
    latest_by: *by-key
    input:
      teams:
        - {team: a, name: A}
        - {team: b, name: B}
        - {team: c, name: C}
        - {team: a, name: A, closed: true}
        - {_null: true, _key: b}
        - {_null: true, _key: c}
        - {team: c, name: C2}
      staff: [{id: 1, team: a}, {id: 2, team: b}, {id: 3, team: c}, {id: 4, team: c}, {_null: true, _key: "3"}, {_null: true, _key: "4"}, {id: 4, team: c}]
    expect:
      inner: [{id: 4, team: C2}]
      left: [{id: 1, team: A}, {id: 2, team: null}, {id: 4, team: C2}]

  - name: a table joins itself
    latest_by: {bosses: [_key]}
    input:
      staff: [{id: 1, name: Ada, boss: 2}, {id: 2, name: Bo, boss: 2, _partition: 1}, {id: 3, name: Cy}, {id: 2, name: Bob, boss: 3, _partition: 1}]
    expect:
      bosses: [{id: 1, boss: Bob}, {id: 2, boss: Cy}]

  - name: with no join the version with the highest time is current, and where removes a row
    latest_by: {shares: [_key]}
    input:
      stock:
        - {shop: x, sku: 1, n: 2, t: 20}
        - {shop: x, sku: 2, n: 3, t: 10}
        - {shop: x, sku: 1, n: 4, t: 10, _partition: 1}
        - {shop: x, sku: 2, n: -1, t: 20}
    expect:
      shares: [{_key: '["x",1]', share: 6}]

  - name: a row whose select fails is dead, and leaves the view
    latest_by: {shares: [_key]}
    input:
      stock: [{shop: x, sku: 1, n: 2, t: 1}, {shop: x, sku: 2, n: 3, t: 1}, {shop: x, sku: 1, n: 0, t: 2}]
    expect:
      shares: [{_key: '["x",2]', share: 4}]
      t.dead: [{reason: expression, stream: shares}]
