# Every record of these outputs is compared, as each is the answer at one cut.
app:
  name: t
  consistent: 10s
  sources:
    sales: {time: {from: t, delay: 0s}}
    hits: {time: {from: t, delay: 0s}}
  tables:
    orders: {key: [id], time: {from: t}}
    accounts: {key: [id], cdc: debezium}
    stock: {key: [id], cdc: debezium, time: {from: updated}}
  streams:
    stocked: {from: stock, select: {n: count(*)}, to: stocked}
    by_status: {from: orders, group_by: [status], select: {n: count(*)}, to: {topic: by_status, cdc: debezium}}
    counted: {from: by_status, select: {n: sum(n)}, to: counted}
    money: {from: accounts, select: {total: sum(balance)}, to: money}
    panes:
      from: sales
      window: {tumbling: 10s}
      select: {total: sum(v)}
      having: total > 0
      late: {do: correct, within: 1h}
      to: panes
    so_far: {from: panes, select: {total: sum(total)}, to: so_far}
    events: {from: sales, select: [v], to: events}
    recent: {from: hits, group_by: [k], select: {n: count(*)}, expire: 15s}
    active: {from: recent, select: {keys: count(*)}, to: active}
tests:
  - name: each cut has the net changes of a table, and a total that stays is not written again
    input:
      orders:
        - {_key: "1", id: 1, status: new, t: 1}
        - {_key: "2", id: 2, status: new, t: 2, _partition: 1}
        - {_key: "1", id: 1, status: held, t: 10}
        - {_key: "1", id: 1, status: paid, t: 19}
        - {_key: "2", id: 2, status: paid, t: 25, _partition: 1}
        - {_key: "1", _null: true, _timestamp: "1970-01-01T00:00:35Z"}
        - {_key: "3", id: 3, status: paid, t: 55, _partition: 1}
        - {_key: "4", id: 4, status: paid, t: 5, _partition: 1}     # behind its stamp
    expect:
      by_status:
        - {_key: new, op: c, before: null, after: {n: 2, _as_of: "1970-01-01T00:00:10Z"}}
        - {_key: new, op: u, before: {n: 2}, after: {n: 1, _as_of: "1970-01-01T00:00:20Z"}}
        - {_key: paid, op: c, before: null, after: {n: 1, _as_of: "1970-01-01T00:00:20Z"}}
        - {_key: new, op: d, before: {n: 1}, after: null, _headers: {weir-as-of: "1970-01-01T00:00:30Z"}}
        - {_key: paid, op: u, before: {n: 1}, after: {n: 2, _as_of: "1970-01-01T00:00:30Z"}}
        - {_key: paid, op: u, before: {n: 2}, after: {n: 1, _as_of: "1970-01-01T00:00:40Z"}}
        - {_key: paid, op: u, before: {n: 1}, after: {n: 3, _as_of: "1970-01-01T00:01:00Z"}}
      counted:
        - {n: 2, _as_of: "1970-01-01T00:00:10Z", _headers: {weir-as-of: "1970-01-01T00:00:10Z"}}
        - {n: 1, _as_of: "1970-01-01T00:00:40Z"}
        - {n: 3, _as_of: "1970-01-01T00:01:00Z"}
  - name: a cut waits for the watermark of every partition
    flush: false
    input:
      orders:
        - {_key: "1", id: 1, status: new, t: 1}
        - {_key: "2", id: 2, status: new, t: 12}
        - {_key: "3", id: 3, status: new, t: 45}
        - {_key: "4", id: 4, status: new, t: 20, _partition: 1}
    expect:
      counted: [{n: 1, _as_of: "1970-01-01T00:00:10Z"}, {n: 2, _as_of: "1970-01-01T00:00:20Z"}]
  - name: a snapshot row goes by its source time, and a transfer changes no total
    input:
      accounts:
        - {_key: '{"id":1}', op: r, after: {id: 1, balance: 70}, source: {ts_ms: 12000}}
        - {_key: '{"id":2}', op: r, after: {id: 2, balance: 30}, source: {ts_ms: 12000}, _partition: 1}
        - {_key: '{"id":1}', op: u, after: {id: 1, balance: 20}, source: {ts_ms: 31000}}
        - {_key: '{"id":2}', op: u, after: {id: 2, balance: 80}, source: {ts_ms: 31000}, _partition: 1}
        - {_key: '{"id":1}', op: d, before: {id: 1}, source: {ts_ms: 44000}}
      stock:
        - {_key: '{"id":1}', op: r, after: {id: 1, updated: 1}, source: {ts_ms: 50000}}
        - {_key: '{"id":2}', op: r, after: {id: 2, updated: 25}, source: {ts_ms: 50000}}
    expect:
      stocked: [{n: 2, _as_of: "1970-01-01T00:01:00Z"}]
      money: [{total: 100, _as_of: "1970-01-01T00:00:20Z"}, {total: 80, _as_of: "1970-01-01T00:00:50Z"}]
  - name: a pane belongs to the cut at its end, and corrections to their records' cut
    input:
      sales: [{t: 1, v: 1}, {t: 25, v: 10}, {t: 2, v: 100}, {t: 3, v: 1000}]
    expect:
      panes:
        - {window_start: "1970-01-01T00:00:00Z", total: 1, _revision: 1, _kind: final, _as_of: "1970-01-01T00:00:10Z"}
        - {window_start: "1970-01-01T00:00:00Z", total: 1101, _revision: 2, _kind: correction, _as_of: "1970-01-01T00:00:30Z"}
        - {window_start: "1970-01-01T00:00:20Z", total: 10, _revision: 1, _kind: final, _as_of: "1970-01-01T00:00:30Z"}
      so_far: [{total: 1, _as_of: "1970-01-01T00:00:10Z"}, {total: 1111, _as_of: "1970-01-01T00:00:30Z"}]
      events: [{v: 1, _as_of: null}, {v: 10}, {v: 100}, {v: 1000}]
  - name: a pane that fails having is withdrawn by a record
    input:
      sales: [{t: 1, v: 5}, {t: 15, v: 0}, {t: 2, v: -5}]
    expect:
      panes:
        - {total: 5, _revision: 1, _kind: final}
        - {total: null, _revision: 2, _kind: withdrawn, _as_of: "1970-01-01T00:00:20Z"}
  - name: a group expires in the cut of its end, and a flush expires none
    input:
      hits: [{k: a, t: 1}, {k: b, t: 2}, {k: b, t: 16}, {k: c, t: 30}, {k: c, t: 44}, {k: c, t: 58}, {k: d, t: 61}]
    expect:
      active:
        - {keys: 2, _as_of: "1970-01-01T00:00:10Z"}
        - {keys: 1, _as_of: "1970-01-01T00:00:20Z"}
        - {keys: 2, _as_of: "1970-01-01T00:01:10Z"}
