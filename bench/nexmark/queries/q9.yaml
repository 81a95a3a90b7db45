# Each auction with its highest bid so far. Of equal bids the earlier leads.
name: ${APP_NAME:-nexmark-q9}

sources:
  auction:
    topic: ${INPUT_PREFIX:-nexmark-}auction
    time: {from: dateTime, delay: 4s}
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  leading:
    from: auction
    join:
      with: bid
      using: {id: auction}
      on: bid.dateTime between dateTime and expires
      before: forever
      after: forever
    select:
      [id, itemName, description, initialBid, reserve, dateTime, expires, seller, category, extra,
       bid.auction, bid.bidder, bid.price, bid.dateTime as bid_dateTime, bid.extra as bid_extra]
    top: {limit: 1, per: [id], order_by: "price desc, bid_dateTime"}

  winners:
    from: leading
    select: ["* except (rank)"]
    to: {topic: "${OUTPUT_TOPIC:-nexmark-q9}", key: [id]}
