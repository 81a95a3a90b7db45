app: large-orders.yaml
tests:
  - name: both shops give one shape, and a bad price is set aside
    input:
      web:
        - {id: 1, status: paid, qty: 3, price: 33.335, customer: {email: Ada@example.com}}
        - {id: 2, status: open, qty: 3, price: 50}
      till:
        - {id: 3, status: paid, qty: 1, price: "120.00"}
        - {id: 4, status: paid, qty: 1, price: ask}
    expect:
      large-orders:
        - {_key: ada@example.com, order_id: 1, total: 100.01, shop: web}
        - {_key: null, order_id: 3, customer: null, total: 120, shop: till}
      large-orders.dead: [{reason: expression, topic: till-orders, offset: 1}]
