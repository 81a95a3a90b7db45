app:
  name: t
  sources: {e: {}}
  streams:
    kept: {from: e, where: v <= w, to: kept}
    counted: {from: e, where: v >= w, select: {n: count(*)}, to: counted}
    within: {from: e, select: {n: count(*) filter (where v <= w)}, to: within}
    routed: {from: e, to: [{topic: routed, when: v >= w}]}
    joined: {from: e, join: {with: e, using: [v], on: v <= e.w, after: 1s}, select: [w], to: joined}
tests:
  - name: a comparison that fails is not true
    input:
      e: [{v: 1, w: x}]
    expect:
      {kept: [], counted: [], within: [], routed: [], joined: [],
       t.dead: [{stream: kept}, {stream: counted}, {stream: within}, {stream: routed}, {stream: joined}]}
