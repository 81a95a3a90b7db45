# Credits each click to the search that showed it, for 30 minutes, and gives each query's hourly click-through rate.
name: attribution

sources:
  searches:
    time: {from: ts, delay: 30s}
  clicks:
    time: {from: ts, delay: 30s}

streams:
  attributed:
    from: searches
    join: {with: clicks, using: [search_id], type: left, before: 0s, after: 30m}
    select:
      search_id: search_id
      query: lower(query)
      item: clicks.item
      seconds: (timestamp(clicks.ts) - _time) / 1000
    to: {topic: attributed, key: [search_id]}

  # A search has a row for each of its clicks, all at the search's time, so searches are counted by id.
  hourly:
    from: attributed
    window: {tumbling: 1h}
    group_by: [query]
    select:
      searches: count(distinct search_id)
      clicks: count(item)
      click_through: count(distinct search_id) filter (where item is not null) / count(distinct search_id)
    to: click-through
