app:
  name: t
  functions:
    code: |
      def on_row(row, state, out):
          out.emit({})
  sources: {orders: {cdc: debezium, time: {from: t}}}
  streams:
    seen: {from: orders, process: {per: [id], on_row: on_row}, select: {id: id, op: _change.op}, to: out}
tests:
  - name: an emitted row has the _change of its row
    input:
      orders: [{before: null, after: {id: 1, t: 1}, op: c, source: {ts_ms: 1000}}]
    expect:
      out: [{id: 1, op: c}]
