# The number of bids in each of a bidder's sessions.
name: ${APP_NAME:-nexmark-q11}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  sessions:
    from: bid
    window: {session: 10s}
    group_by: [bidder]
    select: {bid_count: count(*)}
    to: ${OUTPUT_TOPIC:-nexmark-q11}
