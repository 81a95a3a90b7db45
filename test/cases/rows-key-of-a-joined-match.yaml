app:
  name: t
  sources: {logins: {time: {from: t}}}
  tables: {users: {key: [user], time: {from: t}}}
  streams:
    twice:
      from: logins
      join: {with: users, using: user}
      match: {per: [user], pattern: 'a{2}', within: 1m}
    counted:
      from: twice
      over: {per: [user]}
      select: {key: _key, city: users.city, n: count(*)}
      to: out
tests:
  - name: a joined row keeps the key of its match through a step that stores it
    input:
      users: [{user: ann, city: Oslo, t: 0}]
      logins: [{user: ann, t: 1, _key: "7"}, {user: ann, t: 2, _key: "7"}]
    expect:
      out: [{key: ann, city: Oslo, n: 1, _key: ann}]
