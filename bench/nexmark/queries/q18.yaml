# Each bidder's latest bid on each auction.
name: ${APP_NAME:-nexmark-q18}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  latest:
    from: bid
    select: [auction, bidder, price, channel, url, dateTime, extra]
    top: {limit: 1, per: [bidder, auction], order_by: dateTime desc}

  last_bids:
    from: latest
    select: ["* except (rank)"]
    to: {topic: "${OUTPUT_TOPIC:-nexmark-q18}", key: [bidder, auction]}
