# q22.yaml as a query.
name: ${APP_NAME:-nexmark-q22-sql}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  result:
    sql: |
      SELECT auction, bidder, price, channel,
        split_part(url, '/', 4) AS dir1, split_part(url, '/', 5) AS dir2, split_part(url, '/', 6) AS dir3
      FROM bid
    to: ${OUTPUT_TOPIC:-nexmark-q22-sql}
