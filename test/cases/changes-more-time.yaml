app:
  name: t
  sources:
    sales: {time: {from: at, delay: 0s}}
    hits: {time: {from: t, delay: 0s}}
    pings: {time: {from: t, delay: 100s}}
  streams:
    daily:
      from: sales
      window: {tumbling: 1d}
      group_by: [shop]
      select: {total: sum(v)}
      having: total > 0
      late: {do: correct, within: 90d}
    monthly: {from: daily, window: {calendar: month}, group_by: [shop], select: {total: sum(total), days: count(*)}, to: monthly}
    yearly: {from: monthly, window: {calendar: year}, select: {total: sum(total), months: count(*)}, to: yearly}
    ever: {from: daily, group_by: [shop], select: {best: max(total)}, to: ever}

    recent: {from: hits, group_by: [k], select: {n: count(*), high: max(v)}, expire: 10s, to: recent}
    active: {from: recent, select: {keys: count(*)}, to: active}
    patient: {from: pings, group_by: [k], select: {n: count(*)}, expire: 10s, to: patient}
tests:
  - name: a correction passes two roll-ups, and a pane that fails having leaves them
    input:
      sales:
        - {shop: a, at: "2026-01-05T10:00:00Z", v: 50}
        - {shop: a, at: "2026-01-06T10:00:00Z", v: 7}
        - {shop: b, at: "2026-01-31T23:59:59.999Z", v: 3}
        - {shop: a, at: "2026-02-01T00:00:00Z", v: 1}
        - {shop: a, at: "2026-03-01T00:00:00Z", v: 2}
        - {shop: a, at: "2026-01-05T11:00:00Z", v: -50}
        - {shop: b, at: "2026-02-10T11:00:00Z", v: 4}
    latest_by: {monthly: [shop, window_start], yearly: [window_start], ever: [_key]}
    expect:
      monthly:
        - {shop: a, window_start: "2026-01-01T00:00:00Z", total: 7, days: 1}
        - {shop: b, window_start: "2026-01-01T00:00:00Z", total: 3, days: 1}
        - {shop: a, window_start: "2026-02-01T00:00:00Z", total: 1, days: 1}
        - {shop: b, window_start: "2026-02-01T00:00:00Z", total: 4, days: 1}
        - {shop: a, window_start: "2026-03-01T00:00:00Z", total: 2, days: 1}
      yearly: [{window_start: "2026-01-01T00:00:00Z", total: 17, months: 5}]
      ever: [{_key: a, best: 7}, {_key: b, best: 4}]
  - name: a roll-up gives no window that is still open
    flush: false
    input:
      sales: [{shop: a, at: "2026-01-05T10:00:00Z", v: 5}, {shop: a, at: "2026-02-03T10:00:00Z", v: 1}]
    expect:
      monthly: [{shop: a, window_start: "2026-01-01T00:00:00Z", total: 5, _revision: 1, _kind: final}]
      yearly: []
  - name: a gap of exactly expire begins anew, and a group stays until the watermark is past its end
    input:
      hits:
        - {k: gone, t: 9.999, v: 1}
        - {k: gap, t: 10, v: 9}
        - {k: edge, t: 10, v: 1}
        - {k: near, t: 10.001, v: 9}
        - {k: gap, t: 20, v: 2}
        - {k: near, t: 20, v: 2}
    latest_by: {recent: [_key], active: [_key]}
    expect:
      recent: [{k: gap, n: 1, high: 2}, {k: edge, n: 1}, {k: near, n: 2, high: 9}]
      active: [{keys: 3}]
  - name: a row behind its stamp is late for expire
    input:
      hits: [{k: a, t: 5, v: 1}, {k: a, t: 5, v: 2}, {k: a, t: 4, v: 3}]
    latest_by: {recent: [_key]}
    expect:
      recent: [{k: a, n: 2, high: 2}]
      t.late: [{stream: recent, offset: 2}]
  - name: a row that comes out of order closes a gap, or lies before one
    flush: false
    input:
      pings: [{k: a, t: 1}, {k: a, t: 15}, {k: b, t: 30}, {k: a, t: 8}, {k: b, t: 2}]
    latest_by: {patient: [_key]}
    expect:
      patient: [{k: a, n: 3}, {k: b, n: 1}]
