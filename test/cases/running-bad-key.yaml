app:
  name: t
  consistent: 1s
  sources: {e: {time: {from: t, delay: 0s}}}
  streams:
    sizes: {from: e, group_by: [k], select: {size: max(v)}, to: {topic: sizes, key: [size], key_format: int32}}
tests:
  - name: a row whose result can be no key is withdrawn under a null one
    input:
      e: [{k: a, t: 0, v: 1}, {k: a, t: 1, v: 1.5}]
    expect:
      sizes: [{_key: "1", k: a, size: 1}, {_key: null, k: a, size: null, _kind: withdrawn}]
      t.dead: [{reason: bad_key}]
