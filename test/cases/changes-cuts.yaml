# Which cut a row belongs to. Every record of these outputs is compared.
app:
  name: t
  consistent: 10s
  sources:
    orders: {time: {from: t, delay: 0s}}
    payments: {time: {from: t, delay: 0s}}
  tables:
    items: {key: [id], time: {from: t}}
  streams:
    ever: {from: orders, join: {with: payments, using: [id], before: forever, after: forever}, select: {paid: count(*)}, to: ever}
    pairs: {from: orders, join: {with: payments, using: [id], before: 0s, after: 1h}, select: [id]}
    soon: {from: pairs, select: {paid: count(*)}, to: soon}
    latest: {from: pairs, top: {limit: 1, order_by: id desc}, to: latest}
    stocked: {from: items, select: {n: count(*)}, to: stocked}
    copied: {from: items, where: id = 7, to: copied}
tests:
  - name: a pair is in no cut before its later record
    input:
      orders: [{id: 1, t: 1}]
      payments: [{id: 1, t: 45}]
    expect:
      ever: [{paid: 1, _as_of: "1970-01-01T00:00:50Z"}]
      soon: [{paid: 1, _as_of: "1970-01-01T00:00:50Z"}]
      latest: [{id: 1, _as_of: "1970-01-01T00:00:50Z"}]
  - name: the Kafka timestamp of a null value moves no watermark
    input:
      items:
        - {_key: "1", id: 1, t: 1}
        - {_key: "9", _null: true}
        - {_key: "2", id: 2, t: 11}
        - {_key: "3", id: 3, t: 21}
    expect:
      stocked:
        - {n: 1, _as_of: "1970-01-01T00:00:10Z"}
        - {n: 2, _as_of: "1970-01-01T00:00:20Z"}
        - {n: 3, _as_of: "1970-01-01T00:00:30Z"}
  - name: the cut replaces that of the app which wrote the row
    input:
      items: [{id: 7, _as_of: "2020-01-01T00:00:00Z", t: 1}]
    expect:
      copied: [{id: 7, t: 1, _as_of: "1970-01-01T00:00:10Z"}]
