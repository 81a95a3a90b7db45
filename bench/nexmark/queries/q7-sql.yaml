# q7.yaml as a query.
name: ${APP_NAME:-nexmark-q7-sql}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  result:
    sql: |
      SELECT b.auction, b.price, b.bidder, b.dateTime, b.extra
      FROM bid b
      JOIN (
        SELECT window_start, window_end, max(price) AS price
        FROM TABLE(TUMBLE(TABLE bid, DESCRIPTOR(dateTime), INTERVAL '10' SECOND))
        GROUP BY window_start, window_end
      ) highest ON b.price = highest.price
      WHERE b.dateTime >= highest.window_start AND b.dateTime < highest.window_end
    to: ${OUTPUT_TOPIC:-nexmark-q7-sql}
