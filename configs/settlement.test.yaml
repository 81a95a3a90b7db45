app: settlement.yaml
tests:
  - name: a captured payment is charged once, at the rate of its own time
    input:
      fees:
        - {merchant_id: m1, rate: 0.02, valid_from: "2026-01-01"}
        - {merchant_id: m1, rate: 0.01, valid_from: "2026-03-02T12:00:00Z"}
      payments:
        - {payment_id: p1, merchant_id: m1, status: captured, amount: 100.00, psp_time: "2026-03-02T11:59:59Z"}
        - {payment_id: p1, merchant_id: m1, status: captured, amount: 100.00, psp_time: "2026-03-02T11:59:59Z", _partition: 1}
        - {payment_id: p2, merchant_id: m1, status: captured, amount: 10.50, psp_time: "2026-03-02T12:00:00Z"}
        - {payment_id: p3, merchant_id: m1, status: declined, amount: 999.00, psp_time: "2026-03-02T12:01:00Z"}
    expect:
      # The fees are 2.00, and 0.105 rounded to 0.11.
      settlements: [{_key: m1, window_end: "2026-03-02T17:00:00+01:00", payments: 2, net: 108.39, _kind: final}]

  - name: a day ends at 17:00 in Berlin, also when the clocks change
    input:
      fees: [{merchant_id: m1, rate: 0.02, valid_from: "2026-01-01"}]
      payments:
        - {payment_id: p1, merchant_id: m1, status: captured, amount: 100, psp_time: "2026-03-29T14:59:59.999Z"}
        - {payment_id: p2, merchant_id: m1, status: captured, amount: 50, psp_time: "2026-03-29T15:00:00Z"}
    expect:
      settlements:
        - {window_start: "2026-03-28T17:00:00+01:00", window_end: "2026-03-29T17:00:00+02:00", net: 98}
        - {window_start: "2026-03-29T17:00:00+02:00", window_end: "2026-03-30T17:00:00+02:00", net: 49}

  - name: a late payment corrects its day for three days, and is then set aside
    latest_by: {settlements: [merchant_id, window_start]}
    input:
      fees: [{merchant_id: m1, rate: 0.02, valid_from: "2026-01-01"}]
      payments:
        - {payment_id: p1, merchant_id: m1, status: captured, amount: 100, psp_time: "2026-03-02T10:00:00Z"}
        - {payment_id: p2, merchant_id: m1, status: captured, amount: 200, psp_time: "2026-03-05T16:04:59Z"}
        - {payment_id: p3, merchant_id: m1, status: captured, amount: 50, psp_time: "2026-03-02T11:00:00Z"}
        - {payment_id: p4, merchant_id: m1, status: captured, amount: 300, psp_time: "2026-03-05T16:05:00Z"}
        - {payment_id: p5, merchant_id: m1, status: captured, amount: 25, psp_time: "2026-03-02T12:00:00Z"}
    expect:
      settlements:
        - {window_end: "2026-03-02T16:00:00Z", payments: 2, net: 147}
        - {window_end: "2026-03-06T16:00:00Z", payments: 2, net: 490}
      settlement.late: [{stream: daily, offset: 4, row: {amount: 25}}]

  - name: a payment from before the merchant's first fee plan is dead
    input:
      fees: [{merchant_id: m1, rate: 0.02, valid_from: "2026-03-03"}]
      payments: [{payment_id: p1, merchant_id: m1, status: captured, amount: 100, psp_time: "2026-03-02T10:00:00Z"}]
    expect:
      settlements: []
      settlement.dead: [{reason: no_match, stream: priced, row: {payment_id: p1}}]
