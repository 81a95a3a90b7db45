# For each auction and day, running counts of bids and statistics of their prices.
name: ${APP_NAME:-nexmark-q17}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  by_auction:
    from: bid
    group_by: [auction, "to_char(_time, 'YYYY-MM-DD') as day"]
    select:
      total_bids: count(*)
      rank1_bids: count(*) filter (where price < 10000)
      rank2_bids: count(*) filter (where price >= 10000 and price < 1000000)
      rank3_bids: count(*) filter (where price >= 1000000)
      min_price: min(price)
      max_price: max(price)
      avg_price: floor(avg(price))
      sum_price: sum(price)
    to: ${OUTPUT_TOPIC:-nexmark-q17}
