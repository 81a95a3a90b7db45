app: card-velocity.yaml
tests:
  - name: the payment that takes a card past 1,000 is marked at once
    flush: false
    input:
      payments:
        - {id: a1, card: a, at: "2026-03-02T10:00:00Z", amount: 600.00}
        - {id: b1, card: b, at: "2026-03-02T10:00:00Z", amount: 900.00, _partition: 1}
        - {id: a2, card: a, at: "2026-03-02T10:01:00Z", amount: 400.00}
        - {id: a3, card: a, at: "2026-03-02T10:02:00Z", amount: 0.01}
    expect:
      payment-verdicts:
        - {id: a1, spent: 600, verdict: pass}
        - {id: b1, spent: 900, verdict: pass}
        - {id: a2, spent: 1000, verdict: pass}
        - {id: a3, spent: 1000.01, verdict: review}

  - name: a payment counts for ten minutes, ends included
    input:
      payments:
        - {id: a1, card: a, at: "2026-03-02T10:00:00Z", amount: 1}
        - {id: a2, card: a, at: "2026-03-02T10:00:00Z", amount: 1}
        - {id: a3, card: a, at: "2026-03-02T10:05:00Z", amount: 1}
        - {id: a4, card: a, at: "2026-03-02T10:10:00Z", amount: 1}
        - {id: a5, card: a, at: "2026-03-02T10:10:00.001Z", amount: 1}
    expect:
      payment-verdicts:
        - {id: a1, tries: 1, verdict: pass}
        - {id: a2, tries: 2, verdict: pass}
        - {id: a3, tries: 3, verdict: pass}
        - {id: a4, tries: 4, verdict: review}
        - {id: a5, tries: 3, verdict: pass}

  - name: a payment that was held up changes no verdict already given, and past ten seconds it is late
    input:
      payments:
        - {id: a2, card: a, at: "2026-03-02T10:00:30Z", amount: 600}
        - {id: a1, card: a, at: "2026-03-02T10:00:20Z", amount: 500}
        - {id: a0, card: a, at: "2026-03-02T10:00:19Z", amount: 70}
        - {id: a3, card: a, at: "2026-03-02T10:00:40Z", amount: 5}
    expect:
      payment-verdicts:
        - {id: a2, spent: 600, verdict: pass}
        - {id: a1, spent: 500, verdict: pass}
        - {id: a3, spent: 1105, verdict: review}
      card-velocity.late: [{stream: verdicts, row: {id: a0}}]
