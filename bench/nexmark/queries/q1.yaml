# Every bid, with its price in euros.
name: ${APP_NAME:-nexmark-q1}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  converted:
    from: bid
    select: [auction, bidder, 0.908 * price as price, dateTime, extra]
    to: ${OUTPUT_TOPIC:-nexmark-q1}
