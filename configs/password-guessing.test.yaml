app: password-guessing.yaml
tests:
  - name: three failures and then a success are reported, in whatever order they arrive
    input:
      logins:
        - {user: ada, at: "2026-03-02T10:00:00Z", result: fail, ip: 192.0.2.1}
        - {user: ada, at: "2026-03-02T10:00:05Z", result: ok, ip: 192.0.2.2}
        - {user: ada, at: "2026-03-02T10:00:01Z", result: fail, ip: 192.0.2.2}
        - {user: ada, at: "2026-03-02T10:00:02Z", result: captcha, ip: 192.0.2.2}
        - {user: ada, at: "2026-03-02T10:00:03Z", result: fail, ip: 192.0.2.1, _partition: 1}
    expect:
      guessed-passwords:
        - _key: ada
          failures: 3
          tried_from: [192.0.2.1, 192.0.2.2]
          began: "2026-03-02T10:00:00Z"
          entered: "2026-03-02T10:00:05Z"
          entered_from: 192.0.2.2

  - name: a success starts the count again, and another user's failures are no part of it
    input:
      logins:
        - {user: ada, at: "2026-03-02T10:00:00Z", result: fail, ip: 192.0.2.1}
        - {user: ada, at: "2026-03-02T10:00:10Z", result: fail, ip: 192.0.2.1}
        - {user: bob, at: "2026-03-02T10:00:15Z", result: fail, ip: 192.0.2.1}
        - {user: ada, at: "2026-03-02T10:00:20Z", result: ok, ip: 192.0.2.1}
        - {user: ada, at: "2026-03-02T10:00:30Z", result: fail, ip: 192.0.2.1}
        - {user: ada, at: "2026-03-02T10:00:40Z", result: ok, ip: 192.0.2.1}
    expect:
      guessed-passwords: []

  - name: a failure five minutes before the success does not count
    input:
      logins:
        - {user: ada, at: "2026-03-02T10:00:00Z", result: fail, ip: 192.0.2.1}
        - {user: ada, at: "2026-03-02T10:02:00Z", result: fail, ip: 192.0.2.1}
        - {user: ada, at: "2026-03-02T10:03:00Z", result: fail, ip: 192.0.2.1}
        - {user: ada, at: "2026-03-02T10:04:00Z", result: fail, ip: 192.0.2.1}
        - {user: ada, at: "2026-03-02T10:05:00Z", result: ok, ip: 192.0.2.1}
    expect:
      guessed-passwords: [{user: ada, failures: 3, began: "2026-03-02T10:02:00Z"}]
