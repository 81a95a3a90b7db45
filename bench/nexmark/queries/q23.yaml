# Each bid with its bidder, once for every auction in which that person sells.
name: ${APP_NAME:-nexmark-q23}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}
  person:
    topic: ${INPUT_PREFIX:-nexmark-}person
    time: {from: dateTime, delay: 4s}
  auction:
    topic: ${INPUT_PREFIX:-nexmark-}auction
    time: {from: dateTime, delay: 4s}

streams:
  # These two are joined first, so that a bid is kept once.
  sellers:
    from: person
    join: {with: auction, using: {id: seller}, before: forever, after: forever}
    select:
      [id, name, emailAddress, creditCard, city, state, extra as person_extra,
       auction.itemName, auction.description, auction.initialBid, auction.reserve,
       auction.dateTime as auction_dateTime, auction.expires, auction.seller, auction.category,
       auction.extra as auction_extra]

  expanded:
    from: bid
    join: {with: sellers, using: {bidder: id}, before: forever, after: forever}
    select:
      [bidder, price, channel, url, extra as bid_extra,
       sellers.id as person_id, sellers.name, sellers.emailAddress, sellers.creditCard,
       sellers.city, sellers.state, sellers.person_extra,
       sellers.itemName, sellers.description, sellers.initialBid, sellers.reserve,
       sellers.auction_dateTime, sellers.expires, sellers.seller, sellers.category, sellers.auction_extra]
    to: ${OUTPUT_TOPIC:-nexmark-q23}
