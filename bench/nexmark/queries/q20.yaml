# The bids on the auctions of one category, each with its auction.
name: ${APP_NAME:-nexmark-q20}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}
  auction:
    topic: ${INPUT_PREFIX:-nexmark-}auction
    time: {from: dateTime, delay: 4s}

streams:
  offered:
    from: auction
    where: category = 10

  expanded:
    from: bid
    join: {with: offered, using: {auction: id}, before: forever, after: forever}
    select:
      [auction, bidder, price, channel, url, dateTime as bid_dateTime, extra as bid_extra,
       offered.itemName, offered.description, offered.initialBid, offered.reserve,
       offered.dateTime as auction_dateTime, offered.expires, offered.seller, offered.category,
       offered.extra as auction_extra]
    to: ${OUTPUT_TOPIC:-nexmark-q20}
