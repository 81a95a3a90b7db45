# Temperatures by minute and by hour, and an alert for each device that is silent for ten minutes.
# Records look like {"device":"d1","measured":"2026-03-02T10:00:10Z","sent":"2026-03-02T10:00:11Z","celsius":20.5}.
name: iot-rollups

sources:
  readings:
    time:
      # A device's clock may be years out, but the age of a reading by that clock is right.
      from: _timestamp - (timestamp(sent) - timestamp(measured))
      delay: 2m
      max_ahead: 1m # a clock that was set back between measuring and sending
      when_quiet: advance # or no alert would come when every device falls silent

streams:
  minutes:
    from: readings
    window: {tumbling: 1m}
    group_by: [device]
    select:
      readings: count(celsius)
      total: sum(celsius)
      highest: max(celsius)
    to: iot-minutes

  hours:
    from: minutes
    window: {tumbling: 1h}
    group_by: [device]
    select:
      mean: round(sum(total) / sum(readings), 2) # a mean of means would favour the sparse minutes
      highest: max(highest)
    to: iot-hours

  # A session closes exactly when its device has been silent for the gap.
  silent:
    from: readings
    window: {session: 10m}
    group_by: [device]
    select:
      last_seen: max(_time)
    late: drop # minutes already routes the readings that matter
    to: iot-silent
