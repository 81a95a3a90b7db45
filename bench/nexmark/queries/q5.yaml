# Every 2 s, the auctions with the most bids in the last 10 s. `top` would drop ties.
name: ${APP_NAME:-nexmark-q5}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  counts:
    from: bid
    window: {hopping: 10s, every: 2s}
    group_by: [auction]
    select: {num: count(*)}

  # A pane's time is its window's last millisecond, so each 2 s holds the panes of one hopping window.
  most:
    from: counts
    window: {tumbling: 2s}
    group_by: [window_start as counted_from]
    select: {num: max(num)}

  hottest:
    from: counts
    join: {with: most, using: {window_start: counted_from, num: num}, before: 0s, after: 0s}
    select: [auction, num]
    to: ${OUTPUT_TOPIC:-nexmark-q5}
