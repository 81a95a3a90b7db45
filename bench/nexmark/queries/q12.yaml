# Each bidder's number of bids in each 10 s of Kafka's timestamps.
name: ${APP_NAME:-nexmark-q12}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {delay: 4s}

streams:
  result:
    sql: |
      SELECT bidder, count(*) AS bid_count, window_start AS starttime, window_end AS endtime
      FROM TABLE(TUMBLE(TABLE bid, DESCRIPTOR(_time), INTERVAL '10' SECOND))
      GROUP BY bidder, window_start, window_end
    to: ${OUTPUT_TOPIC:-nexmark-q12}
