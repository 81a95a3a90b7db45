app:
  name: t
  sources: {e: {time: {from: t}}}
  streams:
    one: {from: e, window: {tumbling: 1s}, select: {v: collect(v)}}
    two: {from: one, window: {tumbling: 1s}, select: {v: collect(v)}}
    three: {from: two, window: {tumbling: 1s}, select: {v: collect(v)}}
    kinds: {from: three, window: {tumbling: 1s}, select: {n: count(distinct v)}, to: out}
tests:
  - name: each collect nests a value deeper, also past what a record may
    input:
      e:
        - _raw: '{"t":1,"v":[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]}'
    expect:
      out: [{n: 1}]
