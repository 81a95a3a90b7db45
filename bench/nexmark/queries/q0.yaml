# Every bid, unchanged: the cost of reading and writing.
name: ${APP_NAME:-nexmark-q0}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  passed:
    from: bid
    select: [auction, bidder, price, dateTime, extra]
    to: ${OUTPUT_TOPIC:-nexmark-q0}
