app: balances.yaml
tests:
  - name: each second's transfers are published together, and the total never moves
    input:
      transfers:
        - {payer: cash, payee: ada, amount: 100.00, at: "2026-03-02T10:00:00.100Z"}
        - {payer: bo, payee: cy, amount: 10.50, at: "2026-03-02T10:00:01.600Z"} # read before the money that covers it
        - {payer: ada, payee: bo, amount: 30.00, at: "2026-03-02T10:00:01.200Z", _partition: 1}
    expect:
      balances:
        - {_key: cash, balance: -100, _as_of: "2026-03-02T10:00:01Z"}
        - {_key: ada, balance: 100, _as_of: "2026-03-02T10:00:01Z"}
        - {_key: ada, balance: 70, _as_of: "2026-03-02T10:00:02Z"}
        - {_key: bo, balance: 19.50, _as_of: "2026-03-02T10:00:02Z"}
        - {_key: cy, balance: 10.50, _as_of: "2026-03-02T10:00:02Z"}
      overdrawn: []
      balances-total: [{total: 0, _as_of: "2026-03-02T10:00:01Z"}]

  - name: an account is overdrawn until it is paid
    latest_by: {overdrawn: [_key]}
    input:
      transfers:
        - {payer: ada, payee: cy, amount: 20, at: "2026-03-02T10:00:00Z"}
        - {payer: bo, payee: cy, amount: 5, at: "2026-03-02T10:00:00Z"}
        - {payer: cash, payee: ada, amount: 20, at: "2026-03-02T10:05:00Z"}
    expect:
      overdrawn: [{_key: bo, balance: -5}]

  - name: a second is published only when no more of its transfers are expected
    flush: false
    input:
      transfers:
        - {payer: cash, payee: ada, amount: 1, at: "2026-03-02T10:00:00.500Z"}
        - {payer: cash, payee: ada, amount: 2, at: "2026-03-02T10:00:01.500Z"}
        - {payer: cash, payee: ada, amount: 4, at: "2026-03-02T10:00:03.500Z"} # the watermark is 2 s behind this
    expect:
      balances:
        - {_key: cash, balance: -1, _as_of: "2026-03-02T10:00:01Z"}
        - {_key: ada, balance: 1, _as_of: "2026-03-02T10:00:01Z"}
