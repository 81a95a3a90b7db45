# Each country's three most read pages of the last hour, every 30 minutes.
# Pages rank by readers before views, so that reloading one does not make it a trend.
name: trending

sources:
  views:
    topic: page-views
    time: {from: ts, delay: 1m}

streams:
  pages:
    from: views
    window: {hopping: 1h, every: 30m}
    group_by: [country, page]
    select:
      readers: count(distinct visitor)
      views: count(*)
    top: {limit: 3, per: [country], order_by: "readers desc, views desc"}
    to: {topic: trending-pages, key: [country]}
