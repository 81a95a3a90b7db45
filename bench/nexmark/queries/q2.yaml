# The bids on one auction in 123.
name: ${APP_NAME:-nexmark-q2}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  chosen:
    from: bid
    where: auction % 123 = 0
    select: [auction, price]
    to: ${OUTPUT_TOPIC:-nexmark-q2}
