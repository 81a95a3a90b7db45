app: reconciliation.yaml
tests:
  - name: a charge that was booked is no break, and each kind of break is named
    input:
      provider:
        - {charge_id: c1, amount: "10.50", charged_at: "2026-03-02T10:00:00Z"}
        - {charge_id: c2, amount: "20.00", charged_at: "2026-03-02T10:01:00Z", _partition: 1}
        - {charge_id: c3, amount: "30.00", charged_at: "2026-03-02T10:02:00Z"}
      ledger:
        - {reference: c1, amount: 10.5, booked_at: "2026-03-02T09:55:00Z", _partition: 2}
        - {reference: c2, amount: 19.99, booked_at: "2026-03-02T11:01:00Z"}
        - {reference: c4, amount: 40, booked_at: "2026-03-02T11:02:00Z"}
    expect:
      breaks:
        - {_key: c2, problem: amounts_differ, difference: 0.01}
        - {_key: c3, problem: not_booked, difference: 30}
        - {_key: c4, problem: not_charged, difference: -40}

  - name: a booking after more than an hour is a break on both sides
    input:
      provider: [{charge_id: c1, amount: "10.00", charged_at: "2026-03-02T10:00:00Z"}]
      ledger: [{reference: c1, amount: 10, booked_at: "2026-03-02T11:00:01Z"}]
    expect:
      breaks: [{charge_id: c1, problem: not_booked}, {charge_id: c1, problem: not_charged}]

  - name: a ledger that is behind raises no false alarm
    flush: false
    input:
      provider:
        - {charge_id: c1, amount: "10.00", charged_at: "2026-03-02T10:00:00Z"}
        - {charge_id: c2, amount: "20.00", charged_at: "2026-03-02T11:30:00Z"}
        - {charge_id: c3, amount: "30.00", charged_at: "2026-03-02T12:00:00Z"}
        - {charge_id: c4, amount: "40.00", charged_at: "2026-03-02T15:00:00Z"}
      ledger: [{reference: c2, amount: 20, booked_at: "2026-03-02T11:31:00Z"}]
    expect:
      breaks: [{charge_id: c1, problem: not_booked}]
