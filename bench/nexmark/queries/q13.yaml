# Every bid, with a value from a fixed table.
name: ${APP_NAME:-nexmark-q13}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

tables:
  side:
    topic: ${INPUT_PREFIX:-nexmark-}side
    key: [key]
    time: {from: dateTime}

streams:
  enriched:
    from: bid
    join: {with: side, using: {auction % 10000: key}}
    select: [auction, bidder, price, dateTime, side.value as value]
    to: ${OUTPUT_TOPIC:-nexmark-q13}
