# What each phone sent over the last minute, every 20 seconds, and the busiest such minute
# of every ten. Records look like {"device":"dev_12","event_ms":1415626194442,"received_ms":1415626195390,"bytes":1363}.
name: phone-traffic

sources:
  events:
    time: {from: event_ms, delay: 6s}

streams:
  minutes:
    from: events
    window: {hopping: 1m, every: 20s}
    group_by: [device]
    select:
      events: count(*)
      bytes: sum(bytes)
      slow: count(*) filter (where received_ms - event_ms > 1000)
      mean_delay_ms: round(avg(received_ms - event_ms), 1)
    to: phone-minutes

  peaks:
    from: minutes
    window: {tumbling: 10m}
    select:
      phones: count(distinct device)
      most_bytes: max(bytes)
    to: phone-peaks
