# Reports a login that succeeds straight after three or more failures, all in less than five minutes.
name: password-guessing

sources:
  logins:
    fields: {user: string, at: timestamp, result: string, ip: string}
    time: {from: at, delay: 5s}

streams:
  guessed:
    from: logins
    where: result in ('fail', 'ok') # any other row between two failures would end their run
    match:
      per: [user]
      pattern: fail{3,} ok
      define: {fail: result = 'fail', ok: result = 'ok'}
      within: 5m
    select:
      user: user
      failures: count(fail.*)
      tried_from: collect_set(fail.ip)
      began: first(fail.at)
      entered: ok.at
      entered_from: ok.ip
    to: guessed-passwords
