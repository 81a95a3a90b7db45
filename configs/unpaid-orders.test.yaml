app: unpaid-orders.yaml
tests:
  - name: an order that is never paid in full gets a reminder, and is then cancelled
    input:
      orders:
        - {order: o1, kind: placed, at: "2026-03-02T10:00:00Z", amount: 30.30}
        - {order: o1, kind: paid, at: "2026-03-02T10:10:00Z", amount: 10.10}
        - {order: o1, kind: paid, at: "2026-03-02T15:00:00Z", amount: 20.00, _partition: 1}
    expect:
      unpaid-orders:
        - {_key: o1, action: remind, owed: 20.20}
        - {_key: o1, action: cancel, owed: 0.20}

  - name: a payment at the deadline is in time, and one after it only prevents the cancelling
    input:
      orders:
        - {order: o1, kind: placed, at: "2026-03-02T10:00:00Z", amount: 5}
        - {order: o2, kind: placed, at: "2026-03-02T10:00:00Z", amount: 7}
        - {order: o1, kind: paid, at: "2026-03-02T10:30:00Z", amount: 5}
        - {order: o2, kind: paid, at: "2026-03-02T10:30:00.001Z", amount: 7}
    expect:
      unpaid-orders: [{order: o2, action: remind, owed: 7}]

  - name: a payment that overtakes its order still counts
    input:
      orders:
        - {order: o1, kind: paid, at: "2026-03-02T10:00:05Z", amount: 5}
        - {order: o1, kind: placed, at: "2026-03-02T10:00:00Z", amount: 5}
    expect:
      unpaid-orders: []
