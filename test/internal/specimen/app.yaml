name: specimen
parallelism: 2
memory: 4KiB # so that a stop leaves images of the pages
functions:
  code: |
    def on_click(row, state, out):
        out.timer(row["_time"] + 9000)
        return {"total": (state or {"total": 0})["total"] + row["v"]}
    def on_timer(time, state, out):
        out.emit(state)
sources:
  events: {time: {from: t, delay: 2s, idle: never}}
  clicks: {time: {from: t, delay: {auto: 99%, min: 2s, max: 4s}, idle: never}, partitioned_by: [_partition]}
  pings: {time: {from: t, delay: 0s, idle: 200ms}}
tables:
  users: {key: [k], time: {from: t}}
  teams: {key: [team], time: {from: t}}
  posts: {format: debezium-json, key: [slug], time: {from: t}}
streams:
  tumbling:
    from: events
    window: {tumbling: 10s}
    group_by: [k]
    select: &all
      rows: count(*)
      values: count(v)
      kinds: count(distinct tag)
      total: sum(v)
      huge: sum(big)
      mean: avg(v)
      least: min(tag)
      most: max(_time)
      spread: round(stddev(v), 6)
      scatter: round(variance(v), 6)
      any: bool_or(v > 20)
      every: bool_and(v > 20)
      oldest: first(doc)
      newest: last(v) filter (where v > 1)
      tags: collect(tag)
      about: approx_count_distinct(id)
      median: approx_percentile(v, 0.5)
    to: {topic: tumbling, provenance: true}
  hopping: {from: events, window: {hopping: 30s, every: 10s}, group_by: [k], select: *all, to: hopping}
  cumulate: {from: events, window: {cumulate: 1m, every: 20s}, group_by: [k], select: {n: count(*), tags: count(distinct tag)}, to: cumulate}
  corrected: {from: events, window: {tumbling: 10s}, late: {do: correct, within: 20s}, group_by: [k], select: {n: count(*)}, to: corrected}
  overlapping: {from: events, window: {hopping: 20s, every: 10s}, late: {do: correct, within: 20s}, select: {tags: count(distinct tag)}, to: overlapping}
  odd: {from: events, group_by: [tag], select: {n: count(*)}, having: n % 2 = 1, to: odd}
  blog: {from: posts, to: blog}
  session: {from: events, where: t % 16 < 11, window: {session: 4s, max: 20s}, group_by: [k], select: *all, to: session}
  sliding: {from: clicks, window: {sliding: 15s}, group_by: [k], select: {n: count(*), most: max(v), tags: count(distinct tag)}, to: sliding}
  counted:
    from: events
    window: {hopping: 20s, every: 10s}
    select:
      cheapest: min_by(tag, v)
      middle: median(v)
      tags: collect_set(tag)
      usual: top_values(tag, 2)
      path: string_agg(tag)
      together: round(corr(v, id), 6)
      bits: bit_xor(id)
    to: counted
  unnested: {from: clicks, unnest: doc.a as a, window: {count: 4}, select: {oldest: first(a), all: collect(a)}, to: unnested}
  filled: {from: clicks, window: {tumbling: 5s, fill: 5s}, group_by: [k], select: {n: count(*)}, to: filled}
  monthly: {from: events, window: {calendar: month}, select: {tags: histogram(tag)}, to: monthly}
  quiet: {from: pings, window: {tumbling: 10s}, select: {n: count(*)}, to: quiet}
  runs: {from: events, window: {count: 5}, group_by: [k], select: {total: sum(v)}, to: runs}
  running: {from: events, group_by: [k], select: {n: count(*), tags: count(distinct tag)}, to: running}
  best: {from: events, window: {tumbling: 20s}, group_by: [k], select: {total: sum(v)}, top: {limit: 2, order_by: total desc}, to: best}
  once: {from: events, dedup: {by: [id], within: 30s}, select: {id: id, tag: tag, trace: "header('trace')"}, to: once}
  pairs:
    from: events
    join: {with: clicks, using: [k], before: 3s, after: 3s, type: full}
    select: {k: k, id: id, click: clicks.id}
    to: {topic: pairs, provenance: true}
  named: {from: events, join: {with: users, using: [k], type: left}, select: {id: id, team: users.team}, to: named}
  slim: {from: clicks, select: {k: k, doc: doc, at: _time}}
  whole: {from: slim, join: {with: users, using: [k]}, dedup: {by: [at], within: 10s}, to: whole}
  staff: {from: users, join: {with: teams, using: [team]}, select: {k: k, team: teams.name}, to: staff}
  by_team: {from: users, group_by: [team], select: {n: count(*), first: min(k)}, to: by_team}
  recent: {from: events, group_by: [k], select: {n: count(*)}, expire: 20s, to: recent}
  framed: {from: events, over: {per: [k], last: 10s}, select: {id: id, tags: count(distinct tag), before: lag(v)}, to: framed}
  at_once: {from: clicks, over: {per: [_partition], last: 10s, wait: false}, select: {id: id, total: sum(v), tags: collect_set(tag)}, to: at_once}
  rising:
    from: events
    match: {per: [k], pattern: start up+, define: {up: v > prev(v) and v > start.v}, within: 30s}
    select: {k: k, ids: collect(id)}
    to: rising
  coded: {from: clicks, process: {per: [k], on_row: on_click, on_timer: on_timer}, to: coded}
