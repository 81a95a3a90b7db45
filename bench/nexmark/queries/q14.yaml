# The bids in a range of prices, with several computed columns.
name: ${APP_NAME:-nexmark-q14}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  computed:
    from: bid
    where: 0.908 * price > 1000000 and 0.908 * price < 50000000
    select:
      auction: auction
      bidder: bidder
      price: 0.908 * price
      bidTimeType: >-
        case when date_part('hour', _time) between 8 and 18 then 'dayTime'
        when date_part('hour', _time) not between 7 and 19 then 'nightTime'
        else 'otherTime' end
      dateTime: dateTime
      extra: extra
      c_counts: length(extra) - length(replace(extra, 'c', ''))
    to: ${OUTPUT_TOPIC:-nexmark-q14}
