# Each auction's 10 highest bids so far.
name: ${APP_NAME:-nexmark-q19}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  highest:
    from: bid
    select: [auction, bidder, price, channel, url, dateTime, extra]
    top: {limit: 10, per: [auction], order_by: price desc}

  ranked:
    from: highest
    select: ["* except (rank)", rank as rank_number]
    to: ${OUTPUT_TOPIC:-nexmark-q19}
