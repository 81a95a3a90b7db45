# Each visit to a site, and each landing page's visits by Berlin day. A visit ends after 30 minutes
# with no click; `max` also ends that of a robot which never pauses.
name: click-sessions

sources:
  clicks:
    time: {from: ts, delay: 1m}

streams:
  visits:
    from: clicks
    window: {session: 30m, max: 2h}
    group_by: [visitor]
    select:
      clicks: count(*)
      seconds: (max(_time) - min(_time)) / 1000
      landing: first(page)
      exit: last(page)
      bought: bool_or(page = '/thanks')
    to: visits

  # A visit counts on the day in which its session ends.
  landings:
    from: visits
    window: {tumbling: 1d, zone: Europe/Berlin}
    group_by: [landing]
    select:
      visits: count(*)
      bounces: count(*) filter (where clicks = 1)
      sales: count(*) filter (where bought)
    to: landing-pages
