app:
  name: t
  sources: {logins: {time: {from: t}, key_format: json}}
  streams:
    twice:
      from: logins
      match: {per: [user], pattern: 'a{2}', within: 1m}
      select: {session: _key}
    keyed: {from: twice, select: {session: session, key: _key}, to: out}
tests:
  - name: after a match _key is that of per, also where the source decodes its keys
    input:
      logins: [{user: ann, t: 1, _key: "7"}, {user: ann, t: 2, _key: "7"}]
    expect:
      out: [{key: ann, _key: ann}]
