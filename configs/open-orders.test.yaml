app: open-orders.yaml
tests:
  - name: an order counts once, under its current status and with its current amount
    latest_by: {open-orders: [_key]}
    input:
      orders:
        - {op: r, after: {id: 1, status: new, amount: 10.00}}
        - {op: r, after: {id: 2, status: new, amount: 25.50}, _partition: 1}
        - {op: c, after: {id: 3, status: new, amount: 90.00}}
        - {op: u, after: {id: 3, status: paid, amount: 90.00}}
        - {op: u, after: {id: 3, status: paid, amount: 90.00}} # the connector restarted, and sent it again
        - {op: u, after: {id: 1, status: new, amount: 12.00}}
    expect:
      open-orders:
        - {_key: new, orders: 2, value: 37.50, largest: 25.50}
        - {_key: paid, orders: 1, value: 90, largest: 90}

  - name: an order leaves when it is delivered or deleted, and a status goes with its last order
    latest_by: {open-orders: [_key]}
    input:
      orders:
        - {op: c, after: {id: 1, status: shipped, amount: 10}, _key: '{"id":1}'}
        - {op: c, after: {id: 2, status: new, amount: 500}, _key: '{"id":2}'}
        - {op: c, after: {id: 3, status: new, amount: 30}, _key: '{"id":3}'}
        - {op: u, after: {id: 1, status: delivered, amount: 10}, _key: '{"id":1}'}
        - {op: d, before: {id: 2}, after: null, _key: '{"id":2}'}
        - {_null: true, _key: '{"id":2}'}
        - {op: d, before: {id: 99}, after: null, _key: '{"id":99}'} # was never seen
    expect:
      open-orders: [{_key: new, orders: 1, value: 30, largest: 30}]
