# For each day, running counts of bids, bidders and auctions in three bands of price.
name: ${APP_NAME:-nexmark-q15}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  daily:
    from: bid
    group_by: ["to_char(_time, 'YYYY-MM-DD') as day"]
    select:
      total_bids: count(*)
      rank1_bids: count(*) filter (where price < 10000)
      rank2_bids: count(*) filter (where price >= 10000 and price < 1000000)
      rank3_bids: count(*) filter (where price >= 1000000)
      total_bidders: count(distinct bidder)
      rank1_bidders: count(distinct bidder) filter (where price < 10000)
      rank2_bidders: count(distinct bidder) filter (where price >= 10000 and price < 1000000)
      rank3_bidders: count(distinct bidder) filter (where price >= 1000000)
      total_auctions: count(distinct auction)
      rank1_auctions: count(distinct auction) filter (where price < 10000)
      rank2_auctions: count(distinct auction) filter (where price >= 10000 and price < 1000000)
      rank3_auctions: count(distinct auction) filter (where price >= 1000000)
    to: ${OUTPUT_TOPIC:-nexmark-q15}
