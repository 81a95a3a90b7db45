app: card-alerts.yaml
tests:
  - name: three declines within ten minutes, ends included, flag a card
    input:
      auths:
        - {auth_id: a1, card: c1, at: "2026-03-02T10:05:00Z", amount: 1, approved: false, merchant: games}
        - {auth_id: b1, card: c2, at: "2026-03-02T10:05:00Z", amount: 1, approved: false, merchant: games}
        - {auth_id: b2, card: c2, at: "2026-03-02T10:09:00Z", amount: 1, approved: false, merchant: music}
        - {auth_id: a2, card: c1, at: "2026-03-02T10:09:00Z", amount: 1, approved: false, merchant: music, _partition: 1}
        - {auth_id: a3, card: c1, at: "2026-03-02T10:15:00Z", amount: 1, approved: false, merchant: books}
        - {auth_id: b3, card: c2, at: "2026-03-02T10:15:00.001Z", amount: 1, approved: false, merchant: books}
    expect:
      card-alerts:
        - {_key: c1, window_end: "2026-03-02T10:15:00Z", declines: 3, spent: 0, merchants: [games, music, books]}

  - name: an attempt that is sent twice is spent once
    input:
      auths:
        - {auth_id: a1, card: c1, at: "2026-03-02T10:00:00Z", amount: 600.00, approved: true, merchant: flights}
        - {auth_id: a1, card: c1, at: "2026-03-02T10:00:00Z", amount: 600.00, approved: true, merchant: flights, _partition: 1}
        - {auth_id: a2, card: c1, at: "2026-03-02T10:01:00Z", amount: 400.00, approved: true, merchant: hotel}
        - {auth_id: a3, card: c1, at: "2026-03-02T10:02:00Z", amount: 0.01, approved: true, merchant: sweets}
    expect:
      card-alerts: [{window_end: "2026-03-02T10:02:00Z", declines: 0, spent: 1000.01, merchants: [flights, hotel, sweets]}]

  - name: an attempt more than ten seconds behind is late
    input:
      auths:
        - {auth_id: a1, card: c1, at: "2026-03-02T10:00:30Z", amount: 5, approved: true, merchant: cafe}
        - {auth_id: b1, card: c2, at: "2026-03-02T10:00:20Z", amount: 2000, approved: true, merchant: gold}
        - {auth_id: c1, card: c3, at: "2026-03-02T10:00:19Z", amount: 3000, approved: true, merchant: gold}
    expect:
      card-alerts: [{card: c2, spent: 2000}]
      card-alerts.late: [{stream: alerts, row: {auth_id: c1}}]
